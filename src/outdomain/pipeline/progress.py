"""What `outdomain run` shows while it works, in place of Snakemake's lines about each job."""

import logging
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from outdomain.pipeline.estimate import TimeEstimate
from outdomain.pipeline.script import clear_line
from outdomain.wording import counted

_DOWNLOADING = "Downloading"
# A rule has the stage of its own name, or else that of its file. Those that only name targets have none.
_STAGES = {
    "fetch": _DOWNLOADING,
    "corpora": "Reading the data",
    "features": "Computing features",
    "models": "Training and testing",
    "train_final": "Training the final model",
    **dict.fromkeys(("audit", "optimism", "probe"), "Auditing the data"),
    "stories": "Measuring the stories",
    "report": "Writing the report",
    "tidy": "Tidying",
    **dict.fromkeys(("all", "targets"), ""),
}
_PREAMBLE = ("Assuming unrestricted", "Building DAG", "Using shell", "Conda environments", "Cannot restore")
# The run's own ending says which jobs failed, and why.
_FAILURE = ("RuleException:\nCalledProcessError", "WorkflowError:\nAt least one job", "Exiting because a job")
_FIRST_PAUSE, _LONGEST_PAUSE = 30, 600  # seconds of silence before a line, where there is no terminal


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


class Progress:
    """A line for each stage as it ends. On a terminal, a line below them says what is going on."""

    def __init__(self, estimate: TimeEstimate, file_of: Callable[[str], str]) -> None:
        """`file_of` gives the file in which a rule is defined."""
        self._estimate, self._file_of = estimate, file_of
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._running: dict[int, str] = {}  # the stage of each job, under Snakemake's number
        self._total, self._done = Counter[str](), Counter[str]()
        self._began = self._spoke = time.monotonic()
        self._pause = _FIRST_PAUSE

    def take_over(self, logger: logging.Logger) -> None:
        """Speak in place of Snakemake's handler for the terminal. Its log still gets every line."""
        self._estimate.tell = self.say
        for handler in logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(self.follow)
        threading.Thread(target=self._keep_ticking, daemon=True).start()

    def _stage(self, rule: str) -> str:
        return _STAGES.get(rule, _STAGES.get(Path(self._file_of(rule)).stem, "Running your own rules"))

    def stop(self) -> None:
        with self._lock:
            self._ended.set()
            self._erase()

    def _erase(self) -> None:
        if self._total:
            print(end=clear_line(sys.stderr), file=sys.stderr, flush=True)

    def say(self, line: str) -> None:
        with self._lock:
            self._spoke = time.monotonic()
            print(f"{clear_line(sys.stderr)}{line}", file=sys.stderr, flush=True)

    def _timed(self, line: str) -> str:
        return f"{_clock(time.monotonic() - self._began):>5}  {line}"

    def _status(self) -> str:
        left, stages = self._estimate.left(), dict.fromkeys(filter(None, self._running.values()))
        counts = ", ".join(f"{stage} {self._done[stage]}/{self._total[stage]}" for stage in stages)
        return self._timed(f"{left} {counts}".strip())

    def tick(self) -> None:
        with self._lock:
            # A download draws a bar of its own.
            if self._ended.is_set() or _DOWNLOADING in self._running.values() or not self._running:
                return
            if erase := clear_line(sys.stderr):
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                print(end=f"{erase}{self._status()[: width - 1]}", file=sys.stderr, flush=True)
            elif time.monotonic() - self._spoke >= self._pause:
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
                self.say(self._status())

    def _keep_ticking(self) -> None:
        with suppress(OSError):  # the terminal has gone
            while not self._ended.wait(0.5):
                self.tick()

    def follow(self, record: logging.LogRecord) -> bool:
        """A logging filter. It lets through warnings, listings, and errors that the ending cannot explain."""
        facts, message = vars(record), str(record.msg)
        event = facts.get("event")
        with self._lock:
            if event == "run_info":
                for rule in facts["stats"].keys() - {"total"}:
                    self._total[self._stage(rule)] += facts["stats"][rule]
            elif event == "job_info":
                self._running[facts["jobid"]] = self._stage(facts["rule_name"])
            elif event == "job_error":
                self._running.pop(facts["jobid"], None)
            elif event == "job_finished" and (stage := self._running.pop(facts["job_id"], "")):
                self._done[stage] += 1
                if self._done[stage] == self._total[stage]:
                    self.say(self._timed(f"{stage}: {counted(self._total[stage], 'job')} done"))
            is_routine = record.levelno < logging.WARNING and bool(event or self._total)
            if (
                is_routine
                or event in ("job_error", "group_error")
                or message.startswith(_PREAMBLE + _FAILURE)
            ):
                return False
            self._erase()
            return True
