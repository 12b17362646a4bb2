"""The record of every file that outdomain has written into a results folder. No other file is touched."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from outdomain.errors import OutdomainError
from outdomain.files import LEDGER, digest, remove, sha256, write_text

Files = dict[str, str]  # a path under the results -> the SHA-256 of what was written there


@dataclass(frozen=True)
class Record:
    """What one job wrote, and from what. Paths are relative to the results folder."""

    rule: str
    wildcards: dict[str, str]
    outputs: list[str]  # those that the rule declares; the first names the record
    files: Files = field(default_factory=dict)  # they and all that came with them, such as a model's weights
    digest: str = ""  # of the settings, data and code; empty if the job has to run again in any case
    since: str = ""  # the start of the run that last found it out of date
    time: float = 0
    content: str = ""  # a digest of the files
    inputs: dict[str, str] = field(default_factory=dict)  # each input's `content` at the time
    origin: dict[str, str] = field(default_factory=dict)  # a saved model's data files, with their digests
    former: Files = field(default_factory=dict)  # what is being replaced, in case that is cut short
    log: str = ""


def foreign(path: Path) -> OutdomainError:
    return OutdomainError(
        f"{path} is in the way: outdomain did not write it, or it has been changed since. "
        "Move it, or set `results` to another folder."
    )


class Ledger:
    def __init__(self, results: Path | str) -> None:
        self.results = Path(results)
        self.folder = self.results / LEDGER
        self.lock = self.folder / "lock"  # held by the process that runs the workflow
        self.scratch = self.folder / "partial"  # where jobs write, each under a name of 32 hex digits

    def scratch_for(self, name: str) -> Path:
        return self.scratch / hashlib.sha256(name.encode()).hexdigest()[:32]

    def clear_scratch(self) -> None:
        """Delete what the jobs of earlier runs left, and those runs' snapshots."""
        for path in self.scratch.glob("[0-9a-f]" * 32):
            remove(path)

    def name(self, path: Path | str) -> str:
        return Path(path).relative_to(self.results).as_posix()

    def _file(self, output: str) -> Path:
        return self.folder / "records" / f"{hashlib.sha256(output.encode()).hexdigest()[:24]}.json"

    @staticmethod
    def _read(file: Path) -> Record:
        try:
            return Record(**json.loads(file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise OutdomainError(
                f"{file} is damaged, or from a newer outdomain. Set `results` to another folder."
            ) from error

    def get(self, output: str) -> Record | None:
        return self._read(file) if (file := self._file(output)).exists() else None

    def records(self) -> dict[str, Record]:
        found = map(self._read, sorted(self.folder.glob("records/" + "[0-9a-f]" * 24 + ".json")))
        return {record.outputs[0]: record for record in found}

    def save(self, record: Record) -> None:
        write_text(self._file(record.outputs[0]), json.dumps(vars(record)))

    def wrote(self, record: Record, name: str) -> bool:
        """Whether the file is there, and holds what the record's job put in it."""
        path, known = self.results / name, {record.files.get(name), record.former.get(name)} - {None}
        return bool(known) and path.is_file() and not path.is_symlink() and digest(path) in known

    def own(self, record: Record | None) -> list[str]:
        return [name for name in record.former | record.files if self.wrote(record, name)] if record else []

    def is_own_log(self, path: Path) -> bool:
        """A job may die before it has a record, so its log vouches for itself: it opens with its own name."""
        with suppress(OSError), path.open("rb") as log:
            first = log.readline(10_000).decode(errors="replace")
            return not path.is_symlink() and (not first or first.endswith(self.signature(path)))
        return False

    def signature(self, log: Path) -> str:
        return f" ({self.name(log)})\n"

    def publish(self, record: Record, staged: Path) -> None:
        """Move the files under `staged` to their places, instead of those that the job wrote before."""
        found = (path for path in sorted(staged.rglob("*")) if path.is_file())
        files = {path.relative_to(staged).as_posix(): sha256(path) for path in found}
        if missing := [name for name in record.outputs if name not in files]:
            raise OutdomainError(f"The job did not write its output {missing[0]}.")
        old = {name: digest(self.results / name) for name in self.own(self.get(record.outputs[0]))}
        for name in files.keys() - old.keys():
            if (path := self.results / name).exists() or path.is_symlink():
                raise foreign(path)
            path.parent.mkdir(parents=True, exist_ok=True)
        self.save(replace(record, digest="", files=files, former=old))
        # The declared outputs go last: once they are there, so is all that belongs to them.
        for name in sorted(files, key=record.outputs.__contains__):
            shutil.move(staged / name, self.results / name)
        self.remove(old.keys() - files.keys())
        time = max((self.results / name).stat().st_mtime for name in record.outputs)
        content = hashlib.sha256(json.dumps(files).encode()).hexdigest()
        self.save(replace(record, files=files, time=time, content=content))

    def amend(self, record: Record, texts: Mapping[str, str | None]) -> None:
        """Add small files to a record's own, or with None take them away. What the user has there stays."""
        for name, text in texts.items():
            ours = self.wrote(record, name)
            if text is None and name in record.files:
                self.remove([name] * ours)
                self.save(
                    record := replace(record, files={n: h for n, h in record.files.items() if n != name})
                )
            elif text is not None and (ours or not (self.results / name).exists()):
                added = {name: hashlib.sha256(text.encode()).hexdigest()}
                former = record.former | ({name: record.files[name]} if ours else {})
                self.save(record := replace(record, files=record.files | added, former=former))
                write_text(self.results / name, text)

    def remove(self, names: Iterable[str]) -> None:
        """Delete files that are known to be ours, and the folders that this empties."""
        for name in names:
            (self.results / name).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in Path(name).parents[:-1]:
                    (self.results / folder).rmdir()

    def withdraw(self, record: Record) -> None:
        """Delete a job's files, the declared ones first. The record stays, for what was made from them."""
        self.remove(sorted(self.own(record), key=lambda name: name not in record.outputs))

    def forget(self, record: Record) -> None:
        self.withdraw(record)
        self._file(record.outputs[0]).unlink()
