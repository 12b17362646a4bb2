"""Which outputs are out of date.

Snakemake reruns a job whose params have changed, so each rule has a digest of its settings, data and code
among them. But it keeps the old params in .snakemake/, which may be lost or belong to other results, and it
trusts timestamps. The ledger depends on neither. Its verdict reaches Snakemake in the two ways that
Snakemake understands: an outdated job's params change, and its outputs become older than its inputs.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import distributions
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from outdomain.errors import OutdomainError
from outdomain.features.settings import Parses
from outdomain.files import digest
from outdomain.pipeline.code import fingerprint
from outdomain.pipeline.ledger import Ledger, Record
from outdomain.settings import Download, PathName
from outdomain.tables.names import companions

_LONG_AGO = 0.5  # Snakemake takes a time of 0 for none


@dataclass(frozen=True)
class Untracked:
    """A setting that cannot change the result."""

    value: Any


@dataclass(frozen=True)
class Stage:
    """A rule's script, and functions of its wildcards, which raise LookupError if a job is not asked for."""

    script: Path
    settings: Callable[[Any], Mapping[str, Any]]
    origin: Callable[[Any], Iterable[Path | Download]]  # the data of a saved model


@dataclass
class Described:
    """What decides one job's result."""

    settings: dict[str, Any] = field(default_factory=dict)  # as JSON values
    sources: dict[str, str] = field(default_factory=dict)  # the user's files among them, with their digests
    digest: str = ""


def _installed(pipeline: str) -> list[str]:
    """The version of a spaCy pipeline that is a package. A saved model refuses any other."""
    return [] if isinstance(pipeline, PathName) else [found.version for found in distributions(name=pipeline)]


def job_name(rule: str, wildcards: Mapping[str, str]) -> str:
    return json.dumps([rule, wildcards], sort_keys=True)


class Tracker:
    def __init__(self, ledger: Ledger, remembered: dict[str, Any]) -> None:
        """`remembered` holds what this run has decided so far, and gains what is decided here."""
        self.ledger, self._remembered = ledger, remembered
        self.stages: dict[str, Stage] = {}
        self._describe, self._stamp = cache(self._describe_afresh), cache(self._stamp_afresh)

    def afresh(self) -> "Tracker":
        """With what jobs have entered in the ledger since."""
        tracker = Tracker(self.ledger, self._remembered)
        tracker.stages = self.stages
        return tracker

    @cached_property
    def records(self) -> dict[str, Record]:
        return self.ledger.records()

    @cached_property
    def _by_job(self) -> dict[str, Record]:
        return {job_name(record.rule, record.wildcards): record for record in self.records.values()}

    def source_digest(self, path: Path) -> str:
        known = self._remembered.setdefault("sources", {})
        if str(path) not in known:
            try:
                known[str(path)] = digest(path)
            except OSError as error:
                raise OutdomainError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
        return str(known[str(path)])

    def note_sources(self, settings: Mapping[str, Any]) -> None:
        self._unpack(settings, {})

    @property
    def sources(self) -> dict[str, str]:
        """Each of the user's files that has been noted, with its digest."""
        return dict(self._remembered.get("sources", {}))

    def _unpack(self, value: Any, sources: dict[str, str]) -> tuple[Any, Any]:
        """A setting as the job gets it, and as the digest counts it."""
        if isinstance(value, Untracked):
            return self._unpack(value.value, {})[0], None
        if isinstance(value, Path | PathName):
            sources[str(value)] = self.source_digest(Path(value))
            beside = {str(path): self.source_digest(path) for path in companions(Path(value))}
            sources |= beside
            # Data may move with the project, but a saved model remembers where its parser or vectors are.
            name = value.name if isinstance(value, Path) else value
            return str(value), [name, sources[str(value)], *beside.values()]
        if isinstance(value, BaseModel | Mapping):
            pairs = {str(name): self._unpack(item, sources) for name, item in dict(value).items()}
            return {name: pair[0] for name, pair in pairs.items()}, {n: pair[1] for n, pair in pairs.items()}
        if isinstance(value, list | tuple):
            items = [self._unpack(item, sources) for item in value]
            return [item[0] for item in items], [item[1] for item in items]
        return value, value

    def described(self, script: Path, settings: Mapping[str, Any]) -> Described:
        """A learner or a feature among the settings names its `module`, whose code then counts too."""
        found = Described()
        found.settings, counted = self._unpack(settings, found.sources)
        code = fingerprint(script, *(value.module for value in settings.values() if hasattr(value, "module")))
        parsers = [_installed(value.spacy) for value in settings.values() if isinstance(value, Parses)]
        identity = json.dumps([counted, code, parsers], sort_keys=True)
        found.digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        return found

    def _describe_afresh(self, job: str) -> Described:
        rule, wildcards = json.loads(job)
        stage = self.stages[rule]
        return self.described(stage.script, stage.settings(SimpleNamespace(**wildcards)))

    def describe(self, rule: str, wildcards: Mapping[str, str]) -> Described:
        return self._describe(job_name(rule, wildcards))

    def origin(self, rule: str, wildcards: Mapping[str, str]) -> dict[str, str]:
        sources = list(self.stages[rule].origin(SimpleNamespace(**wildcards)))
        files = {
            os.path.relpath(s, self.ledger.results): self.source_digest(s)
            for s in sources
            if isinstance(s, Path)
        }
        return files | {source.url: source.sha256 for source in sources if isinstance(source, Download)}

    def is_asked_for(self, rule: str, wildcards: Mapping[str, str]) -> bool:
        """Whether the config has such a job."""
        try:
            self.describe(rule, wildcards)
        except LookupError:
            return False
        return True

    def _stamp_afresh(self, output: str) -> float | None:
        """A time for the output that is no earlier than its inputs' times, or None if it is out of date."""
        record = self.records[output]
        if not self.is_asked_for(record.rule, record.wildcards):
            return None
        if record.digest != self.describe(record.rule, record.wildcards).digest:
            return None
        # Snakemake sees to a missing output, but knows nothing of the tables or weights that came with it.
        present = [name for name in record.files if (self.ledger.results / name).exists()]
        if output in present and len(present) < len(record.files):
            return None
        times = [record.time]
        for name, content in record.inputs.items():
            same = name in self.records and self.records[name].content == content
            if not same or (time := self._stamp(name)) is None:
                return None
            times.append(time)
        return max(times)

    def is_current(self, output: str) -> bool:
        return output in self.records and self._stamp(output) is not None

    def since(self, rule: str, wildcards: Mapping[str, str]) -> str:
        """When the job last fell out of date: at the start of this run, unless it is current."""
        known, job = self._remembered.setdefault("since", {}), job_name(rule, wildcards)
        if job not in known:
            record = self._by_job.get(job)
            known[job] = (
                record.since if record and self.is_current(record.outputs[0]) else self._remembered["start"]
            )
        return str(known[job])

    def is_outdated(self, rule: str, wildcards: Mapping[str, str]) -> bool:
        return self.since(rule, wildcards) == self._remembered["start"]

    def is_own(self, record: Record, name: str) -> bool:
        """`Ledger.wrote`, without reading a file that still has the time that `restamp` gave it."""
        path = self.ledger.results / name
        stamps = (record.time, _LONG_AGO, self._stamp(record.outputs[0]))
        return (path.is_file() and path.lstat().st_mtime in stamps) or self.ledger.wrote(record, name)

    def restamp(self) -> None:
        """Set each output's timestamp to say whether it is current."""
        for output, record in self.records.items():
            if self.is_asked_for(record.rule, record.wildcards):
                self.since(record.rule, record.wildcards)
                time = self._stamp(output) or _LONG_AGO
                for name in record.outputs:
                    path = self.ledger.results / name
                    with suppress(OSError):  # it is missing, or the results are read-only
                        if path.stat().st_mtime != time and self.is_own(record, name):
                            os.utime(path, (time, time))
