"""What is said when a run ends: the verdict, or what failed and why."""

import json
import logging
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from outdomain.pipeline.run import Invocation
from outdomain.pipeline.runner import DONE, ERROR
from outdomain.pipeline.tracking import Tracker
from outdomain.report.settings import DETAILS
from outdomain.wording import series

# The jobs that can make do with what has finished: each one's call and its first output.
_PARTIAL = {
    "evaluate": ("outdomain.classifiers.evaluation.exports:write_tables", "metrics.parquet"),
    "evaluate_stories": ("outdomain.stories.evaluation.export:write_tables", "stories/scores.parquet"),
    "report": ("outdomain.pipeline.report:write_report", "report.html"),
}
_FINAL = ("outdomain.classifiers.final:train_final", "final/{task}/model.json")


def _is_done(tracker: Tracker, output: str) -> bool:
    return tracker.is_current(output) and (tracker.ledger.results / output).exists()


def _show_summary(run: Invocation) -> None:
    verdicts = (run.results / "summary.txt").read_text(encoding="utf-8").partition(DETAILS)[0]
    print(f"\n{verdicts.rstrip()}\n", flush=True)
    print(f"Results are in {run.results.resolve()}: open report.html.", flush=True)


def _stop_polling() -> None:
    """Python would wait for the timers of Snakemake's rate limit before it exits."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


def succeed(run: Invocation) -> None:
    _stop_polling()
    if _is_done(run.tracker.afresh(), "report.html"):
        _show_summary(run)


def succeed_if_idle(run: Invocation, record: logging.LogRecord) -> bool:
    """A logging filter. With nothing to do, Snakemake says so and skips `onsuccess`."""
    if is_idle := str(record.msg).startswith("Nothing to be done"):
        print("Nothing to be done: everything is up to date.", file=sys.stderr)
        succeed(run)
    return not is_idle


def _failures(run: Invocation) -> Iterator[tuple[str, Path, str]]:
    """The name, the log and the cause of each job that this run began and did not finish."""
    for log in sorted(run.results.glob("logs/**/*.log")):
        if run.ledger.is_own_log(log) and log.stat().st_mtime >= run.started - 1:
            text = log.read_text(encoding="utf-8", errors="replace")
            _, found, cause = text.rpartition(f"\n{ERROR}")
            about = text.partition(run.ledger.signature(log))[0] or run.ledger.name(log)
            if f"\n{about}{DONE}" not in text:
                yield (
                    about,
                    log,
                    cause.strip() if found else "it was stopped, perhaps for want of memory, time or disk.",
                )


def _without_outdated(value: Any, tracker: Tracker) -> Any:
    """What a failed job's successors wrote under earlier settings must count as missing."""
    if isinstance(value, Mapping):
        return {key: _without_outdated(item, tracker) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_outdated(item, tracker) for item in value]
    is_result = isinstance(value, str) and Path(value).is_relative_to(tracker.ledger.results)
    if is_result and (name := tracker.ledger.name(value)) in tracker.records and not tracker.is_current(name):
        return f"{value}.missing"
    return value


def _write_partial(
    run: Invocation, tracker: Tracker, rule: str, shipped: Collection[str] = (), **wildcards: str
) -> bool:
    """Snakemake runs no job whose inputs failed. With no digest, this one runs again next time."""
    call, name = _FINAL if rule == "train_final" else _PARTIAL[rule]
    output, job = str(run.results / name.format(**wildcards)), run.job(rule, wildcards)
    settings = _without_outdated(tracker.describe(rule, wildcards).settings, tracker)
    for task, files in settings["study"]["tasks"].items() if rule == "report" else ():
        files["final"] = files["final"] if task in shipped else None
    log = run.results / "logs" / f"{'/'.join([rule, *wildcards.values()])}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    job |= {"call": call, "arguments": {"output": output, **settings}, "inputs": [], "outputs": [output]}
    job |= {"log": str(log), "threads": run.threads if wildcards else 1, "gpu": False}
    job["record"] |= {"digest": ""}
    command = [sys.executable, "-P", "-m", "outdomain.pipeline.runner"]
    return subprocess.run(command, input=json.dumps(job), text=True, check=False).returncode == 0


def _ships(run: Invocation, tracker: Tracker, task: str, failed: set[str]) -> bool:
    """Whether the task has a final model, once one is trained from the models that were tested."""
    if _is_done(tracker, _FINAL[1].format(task=task)):
        return True
    tested = any(
        record.rule.startswith("predict") and record.wildcards["task"] == task and _is_done(tracker, name)
        for name, record in tracker.records.items()
    )
    # A cluster's submit host is no place to train.
    may_train = tested and not run.remembered["cluster"] and f"train_final {task}" not in failed
    return may_train and _write_partial(run, tracker, "train_final", task=task)


def fail(run: Invocation, logs: Sequence[str]) -> None:
    """Report on what did finish, then say what did not, and why."""
    _stop_polling()
    if run.interrupted:
        print("Interrupted. Run the same command again to go on.", file=sys.stderr)
        return
    causes: dict[str, list[tuple[str, Path]]] = {}
    for about, log, cause in _failures(run):
        causes.setdefault(cause, []).append((about, log))
    tracker, failed = run.tracker.afresh(), {about for jobs in causes.values() for about, _ in jobs}
    results = (
        name for name, record in tracker.records.items() if record.rule in ("split", "measure_stories")
    )
    if any(_is_done(tracker, name) for name in results) and failed and failed.isdisjoint(_PARTIAL):
        print("Some jobs failed. Writing a report on those that finished.", file=sys.stderr)
        shipped = [task for task in run.config.tasks if _ships(run, tracker, task, failed)]
        due = [
            r
            for r, (_, first) in _PARTIAL.items()
            if tracker.is_asked_for(r, {}) and not _is_done(tracker, first)
        ]
        if [_write_partial(run, tracker, rule, shipped) and rule for rule in due][-1:] == ["report"]:
            _show_summary(run)
    for cause, ((about, log), *more) in causes.items():
        shown = log.resolve() if run.results.is_symlink() else log
        print(
            f"{ERROR}{about}" + f" (and {len(more)} more)" * bool(more) + f": {cause}\n  Log: {shown}",
            file=sys.stderr,
        )
    if not causes:  # as when a cluster refuses a job
        print(f"{ERROR}the run stopped, and no job says why. See {series(logs)}.", file=sys.stderr)
    print("Once that is mended, run it again. What has finished is kept.", file=sys.stderr)
