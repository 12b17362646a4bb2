"""Collects jobs, and gives each the key that decides whether it must run."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from outdomain.errors import OutdomainError
from outdomain.files import digest, files_under
from outdomain.plan.code import fingerprint
from outdomain.plan.job import Job
from outdomain.settings import Checkpoint, Download, PathName


@dataclass(frozen=True)
class Unkeyed:
    """An argument that cannot change the result."""

    value: Any


@dataclass(frozen=True)
class Cost:
    """A first attempt's needs. A retry asks for more."""

    mem_mb: float = 1000
    minutes: float = 10
    threads: int = 1
    gpu: bool = False


def megabytes(sources: Iterable[Path | Download]) -> float:
    """The size of some data, to scale requests by. A download's is unknown until it arrives."""
    files = [file for source in sources if isinstance(source, Path) for file in files_under(source)]
    packed = (".gz", ".xlsx", ".parquet")
    return sum(file.stat().st_size * (4 if file.suffix.lower() in packed else 1) for file in files) / 1e6


class Planner:
    def __init__(self, results: Path, threads: int) -> None:
        self.results = results
        self.threads = threads  # of a job that runs a transformer
        self.jobs: dict[str, Job] = {}
        self.digest = cache(self._digest)

    @staticmethod
    def _digest(path: Path) -> str:
        try:
            return digest(path)
        except OSError as error:
            raise OutdomainError(f"Cannot read {error.filename or path}: {error.strerror}.") from error

    def _unpack(self, value: Any, inputs: list[str], sources: dict[str, str]) -> tuple[Any, Any]:
        """An argument as the job gets it, and as its key counts it. Notes the jobs and files within."""
        if isinstance(value, Unkeyed):
            return self._unpack(value.value, inputs, sources)[0], None
        if isinstance(value, Job):
            inputs.append(value.output)
            return value.output, value.key
        if isinstance(value, Path | PathName):
            sources[str(value)] = self.digest(Path(value))
            # Data may move with the project, but a saved model remembers where its parser or vectors are.
            return str(value), [value.name if isinstance(value, Path) else value, sources[str(value)]]
        if isinstance(value, BaseModel | Mapping):
            pairs = {str(name): self._unpack(item, inputs, sources) for name, item in dict(value).items()}
            return {name: pair[0] for name, pair in pairs.items()}, {
                name: pair[1] for name, pair in pairs.items()
            }
        if isinstance(value, list | tuple):
            items = [self._unpack(item, inputs, sources) for item in value]
            return [item[0] for item in items], [item[1] for item in items]
        return value, value

    def add(
        self,
        rule: str,
        call: str,
        about: str,
        arguments: Mapping[str, Any],
        *,
        suffix: str = ".parquet",
        folder: str | None = None,
        after: Iterable[Job] = (),
        code: Iterable[str] = (),
        cost: Cost = Cost(),
    ) -> Job:
        """Plan a job, or return the equal one that is already planned.

        `call` is "module:function" under outdomain.jobs. A `Job` among the arguments becomes an input and is
        passed as its path; a `Path` counts by its contents. `after` lists inputs that do not enter the key,
        and `code` the modules that the job imports by name. The output is work/RULE/KEY + `suffix`, or, for a
        `folder` of the results that users know by name, the marker .RULE-KEY in it.
        """
        inputs = [job.output for job in after]
        sources: dict[str, str] = {}
        passed, counted = self._unpack(arguments, inputs, sources)
        call = f"outdomain.jobs.{call}"
        identity = [rule, call, folder, counted, fingerprint(call.split(":")[0], *sorted(set(code)))]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
        output = self.results / (f"{folder}/.{rule}-{key}" if folder else f"work/{rule}/{key}{suffix}")
        needs = cost.threads, round(cost.mem_mb), round(cost.minutes), cost.gpu
        job = Job(key, rule, about, call, passed, str(output), list(dict.fromkeys(inputs)), sources, *needs)
        return self.jobs.setdefault(key, job)

    def _fetch(self, function: str, name: str, what: Any, mem_mb: int = 1000) -> list[Job]:
        arguments = {"wanted": what}
        return [
            self.add(
                "fetch", f"fetching:{function}", f"fetch {name}", arguments, suffix="", cost=Cost(mem_mb, 60)
            )
        ]

    def downloads(self, sources: Iterable[Path | Download]) -> list[Job]:
        wanted = (source for source in sources if isinstance(source, Download))
        return [job for source in wanted for job in self._fetch("file", source.url, source)]

    def pipeline(self, name: str) -> list[Job]:
        return (
            [] if isinstance(name, PathName) else self._fetch("pipeline", f"the spaCy pipeline {name}", name)
        )

    def checkpoint(self, checkpoint: Checkpoint) -> list[Job]:
        if isinstance(checkpoint.name, PathName):
            return []
        return self._fetch("checkpoint", f"the checkpoint {checkpoint.name}", checkpoint)
