"""A job as the plan records it. This is all that a running job or a cluster node reads of the config."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LOCK = "work/lock"  # under the results, held by the process that runs the workflow
OWNER = "OUTDOMAIN_OWNER"  # the variable that names that process's host
ERROR = "Error: "


@dataclass(frozen=True)
class Job:
    key: str  # a hash of all that decides the result: settings, data, code, and the keys of its inputs
    rule: str
    about: str
    call: str  # "module:function", which gets `output` and the arguments
    arguments: dict[str, Any]
    output: str  # its name holds the key, so it is current if and only if it exists
    inputs: list[str]
    sources: dict[str, str]  # the user's files that it reads, with their digests when it was planned
    threads: int
    mem_mb: int
    minutes: int
    gpu: bool
    also_writes: list[str] = field(default_factory=list)

    @property
    def done(self) -> bool:
        return Path(self.output).exists()


def read_job(snapshot: str, key: str) -> Job:
    """One job of a snapshot, which has a line a job after its first."""
    with Path(snapshot).open(encoding="utf-8") as lines:
        return next(Job(**json.loads(line)) for line in lines if line.startswith(f'{{"key": "{key}"'))


def log_path(results: str, job: Job) -> Path:
    """As the rules declare it."""
    folder = Path(job.output).relative_to(results).parent
    return Path(results, "logs", folder if "models" in folder.parts[:2] else job.rule, f"{job.key}.log")
