"""The judge behind `transformers serve`, on loopback."""

import socket
import subprocess
import sys
import time

import polars as pl
import pytest
from workflow.project import Project

from outdomain.home import bundle
from outdomain.neural.checkpoints import fetch
from outdomain.settings import Checkpoint
from outdomain.stories.judge.cache import UNREADABLE

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model, log = str(fetch(Checkpoint(name=MODEL))), tmp_path / "server.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model, "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--log-level", "info"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            while "Uvicorn running" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.5)
            yield {"server": f"http://127.0.0.1:{port}/v1", "model": model}, log
        finally:
            process.terminate()


def test_the_workflow_asks_a_real_server_once(server, tmp_path, monkeypatch):
    served, log = server
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path / "cache"))
    judge = served | {"max_tokens": 12, "concurrency": 1, "screen": False}
    tales = str(bundle() / "resources" / "example" / "stories" / "careful.csv")
    project = Project(tmp_path / "project", {"stories": {"collections": {"mine": tales}, "judge": judge}})
    project.run("results/stories/judged.parquet")
    judged = pl.read_parquet(project.results / "stories" / "judged.parquet")
    assert judged["judge"].drop_nulls().is_between(1, 5).all()
    assert set(judged.filter(pl.col("judge").is_null())["unanswered"]) <= {UNREADABLE}
    assert (asked := log.read_text().count("POST /v1/chat/completions")) > len(judged)
    project.run("results/stories/judged.parquet", "--forcerun", "judge")
    assert log.read_text().count("POST /v1/chat/completions") == asked
