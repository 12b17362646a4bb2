"""What a run shows of its stages, from Snakemake's log records. No workflow is run here."""

import logging
import os
import pty
import sys
from types import SimpleNamespace

import pytest

from outdomain.pipeline import progress

FILES = {"read": "corpora.smk", "train": "models.smk", "count": "mine.smk", "all": "Snakefile"}


@pytest.fixture
def run(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    shown = progress.Progress(SimpleNamespace(left=lambda: "About 2 minutes left."), FILES.get)

    def log(message="", level=logging.INFO, **facts):
        return shown.follow(logging.makeLogRecord({"msg": message, "levelno": level, **facts}))

    assert log("a listing that was asked for") and not log("Building DAG of jobs...")
    assert not log(event="run_info", stats={"read": 1, "train": 2, "count": 1, "all": 1, "total": 5})
    return SimpleNamespace(log=log, clock=clock, shown=shown)


def test_piped_it_says_each_stage_once_and_ever_less_often_what_is_left(run, capsys):
    for number, rule in enumerate(["read", "train", "count", "train", "all"]):
        run.log(event="job_info", jobid=number, rule_name=rule)
        for _ in range(400 if number == 3 else 1):
            run.clock.now += 1
            run.shown.tick()
        assert not run.log(event="job_finished", job_id=number)
    assert capsys.readouterr().err.splitlines() == [
        " 0:01  Reading the data: 1 job done",
        " 0:03  Running your own rules: 1 job done",
        *(f" {at}  About 2 minutes left. Training and testing 1/2" for at in ("0:33", "1:33", "3:33")),
        " 6:43  Training and testing: 2 jobs done",
    ]


def test_a_failed_stage_is_not_done_and_other_errors_get_through(run, capsys):
    run.log(event="job_info", jobid=0, rule_name="read")
    assert not run.log("Error in rule read", logging.ERROR, event="job_error", jobid=0)
    assert run.log("MissingOutputException", logging.ERROR) and not run.log("Select jobs to execute...")
    assert not capsys.readouterr().err


def test_on_a_terminal_one_line_is_drawn_over_and_then_erased(run, monkeypatch):
    screen, device = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(device, "w") as terminal, monkeypatch.context() as patched:
        patched.setattr(sys, "stderr", terminal)
        run.log(event="job_info", jobid=0, rule_name="train")
        run.shown.tick()
        run.shown.stop()
        run.shown.tick()
        terminal.write("\n")
        terminal.flush()
        with os.fdopen(screen, newline="\n") as seen:
            assert (
                seen.readline() == "\r\x1b[K 0:00  About 2 minutes left. Training and testing 0/2\r\x1b[K\r\n"
            )
