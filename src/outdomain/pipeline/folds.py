"""The number of folds that each task's data allows.

The rules need that number to plan their jobs. A Snakemake checkpoint would hide those jobs from a dry run, so
the data is read as the Snakefile loads: in a process of its own, and once for each state of data and code.
"""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from outdomain.config import Config
from outdomain.errors import OutdomainError
from outdomain.files import write_text
from outdomain.pipeline.tracking import Tracker

_COUNTER = "outdomain.corpora.fold_count"
_KEPT = Path(".snakemake", "outdomain-folds")


class _Question(dict[str, object]):
    module = _COUNTER  # whose code then counts in the digest


def _count(tracker: Tracker, script: Path, task: str, question: _Question) -> int:
    described = tracker.described(script, {"question": question})
    kept = _KEPT / described.digest
    with suppress(OSError, ValueError):
        return int(kept.read_bytes())
    command, asked = [sys.executable, "-P", "-m", _COUNTER], json.dumps(described.settings["question"])
    done = subprocess.run(command, input=asked, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or "it was stopped, perhaps for want of memory"
        raise OutdomainError(f"cannot read the data of '{task}' to count its folds: {cause}.")
    with suppress(OSError, OutdomainError):
        write_text(kept, done.stdout)
    return int(done.stdout)


def fold_counts(config: Config, tracker: Tracker, script: Path) -> dict[str, int]:
    """Of the tasks that leave it to their data. Predictions made elsewhere are for a single test set."""
    answered = {task for model in config.models.values() for task in model.given_predictions()}
    return {
        name: _count(tracker, script, name, _Question(corpus=task.corpus, split=task.splitting))
        for name, task in config.tasks.items()
        if task.leaves_folds_open and name not in answered
    }
