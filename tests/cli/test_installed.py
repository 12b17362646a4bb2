"""The wheel, built from the sdist, in a fresh environment outside the checkout: `pytest -m installed`.

It needs the network, for the dependencies and for the story measures' models. With OUTDOMAIN_INSTALL set to
a requirement, such as git+file:///path/to/outdomain, that is installed instead.
"""

import csv
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest
from docs.pages import blocks, commands
from toy import notes, write_csv

pytestmark = pytest.mark.installed

CHECKOUT = Path(__file__).parents[2]


def files_of(folder):
    return {
        path: path.stat().st_mtime_ns
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


def test_from_installation_to_labels(tmp_path):
    (folder := tmp_path / "mes données").mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*command, cwd=folder):
        subprocess.run(command, cwd=cwd, env=environment, check=True)

    if not (requirement := os.environ.get("OUTDOMAIN_INSTALL")):
        call(
            sys.executable, "-m", "build", "--outdir", tmp_path / "dist", CHECKOUT
        )  # the sdist, then its wheel
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    call(sys.executable, "-m", "venv", venv := tmp_path / "my env")
    pip = [venv / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
    # The torch that is being tested with: the newest may be a CUDA build of several GB.
    call(*pip, f"torch=={version('torch').partition('+')[0]}", requirement)
    (package,) = venv.glob("lib/python*/site-packages/outdomain")
    before, outdomain = files_of(package), venv / "bin" / "outdomain"

    (empty := tmp_path / "tutorial").mkdir()
    for arguments in commands("".join(blocks("sh", (CHECKOUT / "docs" / "tutorial.md").read_text("utf-8")))):
        call(outdomain, *arguments, cwd=empty)
    labelled = pl.read_csv(empty / "labelled.csv").filter(~pl.col("review"))
    assert (labelled["predicted"] == labelled["filed_as"]).mean() > 0.85

    write_csv(folder / "notes.csv", notes(150), ("body", "fault"))
    call(outdomain, "init", "notes.csv")
    with (folder / "config.yaml").open("a") as config:
        config.write("models: [majority, tfidf]\n")
    call(outdomain, "run")
    assert (folder / "results" / "report.html").stat().st_size > 0
    assert set(pl.read_parquet(folder / "results" / "metrics.parquet")["model"]) == {"majority", "tfidf"}

    write_csv(folder / "next month.csv", later := notes(9, seed=1), ("body", "fault"))
    call(outdomain, "predict", "results/models/notes/tfidf/seed-0", "next month.csv", "-o", "labels.csv")
    with (folder / "labels.csv").open(encoding="utf-8-sig") as file:
        assert [row["predicted"] for row in csv.DictReader(file)] == [label for _, label in later]

    call(outdomain, "init", "-o", "example.yaml")
    call(outdomain, "run", "example.yaml", "--dry-run")
    call(outdomain, "init", "--study", "darknet", "-o", "darknet.yaml")
    call(outdomain, "run", "darknet.yaml", "--dry-run")

    stories = ["The owl slept. A fox crossed the field and found the gate. It took the hen home.", ""]
    write_csv(folder / "tales.csv", list(enumerate(stories)), ("id", "story"))
    small = [
        "--language-model",
        "distilbert/distilgpt2",
        "--encoder",
        "sentence-transformers/all-MiniLM-L6-v2",
    ]
    call(outdomain, "score", "tales.csv", "-o", "scores.csv", *small)
    assert pl.read_csv(folder / "scores.csv")["perplexity"].is_null().to_list() == [False, True]

    assert files_of(package) == before
