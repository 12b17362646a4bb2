import os
import random
import resource
import shutil
import signal
import time

import polars as pl
import psutil
import pytest

from outdomain import load_model
from outdomain.pipeline.runner import claim_gpu

pytestmark = pytest.mark.slow

WAITS = """
import pathlib, time
from outdomain.classifiers.learners.majority import load, fit as count

def fit(settings, training, seed, folder):
    pathlib.Path("started").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    return count(settings, training, seed, folder)
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def as_in_a_terminal():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell starts background commands with it ignored


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_a_run_that_is_killed_again_and_again_ends_as_a_clean_one(project):
    clean, rng = project.metrics(), random.Random(0)
    shutil.rmtree(project.results)
    for stop, how in [(os.killpg, signal.SIGKILL), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)]:
        process, jobs = project.start(start_new_session=True, preexec_fn=as_in_a_terminal), rng.randint(2, 3)
        for line in process.stdout:
            jobs -= ": done in " in line
            if not jobs:
                break
        time.sleep(rng.uniform(0.05, 0.3))
        stop(process.pid, how)
        assert process.wait() == -how or how == signal.SIGINT
        assert not (project.results / "metrics.parquet").exists()
    project.run("--cores", "1")
    assert project.metrics().equals(clean)
    assert not list(project.results.glob(".outdomain/partial/*/*"))


def test_a_second_run_is_refused_and_jobs_do_not_outlive_snakemake(project):
    (project.folder / "waits.py").write_text(WAITS)
    project.config["models"]["slow"] = {"learner": "waits", "uses_seed": False}
    first = project.start()
    try:
        wait_for((project.folder / "started").exists)
        assert "another run is writing to" in project.run(fails=True)
        assert "train notes/slow/seed-0" in project.pending()
        jobs = psutil.Process(first.pid).children(recursive=True)
        assert alive(jobs)
        first.kill()
        wait_for(lambda: not alive(jobs), seconds=20)
    finally:
        (project.folder / "go").touch()
        first.kill()
    project.run()
    assert ("notes", "notes", "slow", 0) in project.accuracy()


def test_writes_that_fail_leave_nothing_half_done(project):
    clean, limit = project.metrics(), (10**6, 10**6)
    project.config["models"]["wide"] = {
        **project.config["models"]["kermit"],
        "preset": "kermit",
        "hidden": [9000],
    }
    # Everything fits but these weights: as when the disk fills.
    full = project.run(fails=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert "Error: train notes/wide/seed-0" in full
    assert not list(project.results.glob("models/notes/wide/*/*"))
    project.run()
    assert project.metrics().filter(pl.col("model") != "wide").equals(clean)
    assert ("notes", "notes", "wide", 1) in project.accuracy()


def test_one_failing_model_leaves_the_others_and_a_report(project):
    (project.folder / "broken.py").write_text(
        "def load(*_): ...\ndef fit(*_): raise KeyError('no such layer')"
    )
    project.config["models"] |= {
        "mine": {"learner": "broken"},
        "absent": {"checkpoint": "nobody/nothing"},
        "majority": {},
    }
    project.environment |= {"HF_HUB_OFFLINE": "1", "OUTDOMAIN_BRIEF": "1"}
    output = project.run(fails=True)
    assert "(and 1 more): KeyError: 'no such layer'" in output
    assert "WorkflowError" not in output
    assert "Cannot get the checkpoint 'nobody/nothing'" in output
    assert set(project.metrics()["model"]) == {"tfidf", "bleach", "kermit", "ensemble", "majority"}
    assert "missing" in (project.results / "report.html").read_text()
    assert load_model(project.results / "final/notes").card.train_rows == 150

    del (
        project.config["models"]["mine"],
        project.config["models"]["absent"],
        project.environment["OUTDOMAIN_BRIEF"],
    )
    assert project.jobs() == ["evaluate", "report", "train_final notes"]


def test_a_model_that_fails_under_new_settings_keeps_its_files_and_is_not_reported(project):
    project.config["models"]["bleach"] = {"preset": "minilm", "checkpoint": "nobody/nothing"}
    project.environment["HF_HUB_OFFLINE"] = "1"
    assert "Cannot get the checkpoint" in project.run(fails=True)
    assert set(project.metrics()["model"]) == {"tfidf", "kermit", "ensemble"}
    with pytest.warns(UserWarning, match="out of date"):
        assert load_model(project.results / "models/notes/bleach/seed-0").predict(["a"])
    project.config["models"]["bleach"] = {}
    assert {"evaluate", "report"} <= set(project.pending())


def test_a_mistake_in_the_config_stops_the_run_before_any_job(project):
    project.config["models"]["kermitt"] = {}
    output = project.run(fails=True)
    assert "Did you mean 'kermit'" in output and "done in" not in output


@pytest.mark.parametrize("cards", ["0,1", "GPU-a,GPU-b,GPU-c"])
def test_concurrent_jobs_get_different_cards(tmp_path, monkeypatch, cards):
    def claim():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", cards)
        return claim_gpu(tmp_path), os.environ["CUDA_VISIBLE_DEVICES"]

    claims = [claim() for _ in cards.split(",")]
    assert [card for _, card in claims] == cards.split(",")
    claims[1][0].clear()
    assert claim()[1] == claims[1][1]
