"""What is checked before a run, so that it costs the user no file and no model."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from outdomain.errors import OutdomainError
from outdomain.files import OUTDATED, digest, files_under
from outdomain.pipeline.ledger import Ledger, Record, foreign
from outdomain.pipeline.tracking import Tracker
from outdomain.wording import series


def check_results_apart(ledger: Ledger, sources: Iterable[Path]) -> None:
    """Results may lie inside a folder of data, which is then read without them. So they must not be data."""
    results = ledger.results.resolve()
    for source in map(Path.resolve, sources):
        is_data = results == source or (
            not ledger.folder.exists() and results.is_dir() and files_under(results)
        )
        if results.is_relative_to(source) and is_data:
            raise OutdomainError(
                f"{ledger.results} is part of the data in {source}. Set `results` to another folder."
            )


def check_outputs(tracker: Tracker, outputs: Iterable[Path], logs: Iterable[Path]) -> None:
    """Snakemake deletes whatever lies at a job's outputs and logs, and takes any file there for a result."""
    ledger = tracker.ledger
    writers = {name: record for record in tracker.records.values() for name in record.former | record.files}
    for path in outputs:
        if not ((name := ledger.name(path)) in writers and tracker.is_own(writers[name], name)):
            raise foreign(path)
    for path in logs:
        if not ledger.is_own_log(path):
            raise foreign(path)


def inputs_among(tracker: Tracker) -> dict[str, Path]:
    """The records, by name, with a file that this config reads as data or as a checkpoint; and that input."""
    results, found = tracker.ledger.results.resolve(), {}
    for source in map(Path, tracker.sources):
        if (place := source.resolve()).is_relative_to(results):
            for output, record in tracker.records.items():
                if any((results / name).is_relative_to(place) for name in record.files):
                    found[output] = source
    return found


def check_inputs(tracker: Tracker) -> None:
    for output, source in inputs_among(tracker).items():
        record = tracker.records[output]
        own = (tracker.ledger.results.resolve() / name for name in tracker.ledger.own(record))
        if tracker.is_asked_for(record.rule, record.wildcards) and any(
            p.is_relative_to(source.resolve()) for p in own
        ):
            raise OutdomainError(
                f"{source} is both an input and an output of this run, which would write over it. "
                "Copy it out of the results folder, or set `results` to another folder."
            )


def _saved_models(tracker: Tracker) -> Iterable[Record]:
    records = tracker.records.values()
    return [
        record
        for record in records
        if record.origin and (tracker.ledger.results / record.outputs[0]).exists()
    ]


def check_origins(tracker: Tracker) -> None:
    """Data is still the same corpus if one of its files has the same place, or the same contents."""

    def shown(origin: Mapping[str, str]) -> str:
        return series((s if "://" in s else os.path.relpath(tracker.ledger.results / s) for s in origin), 2)

    for record in _saved_models(tracker):
        if tracker.is_asked_for(record.rule, record.wildcards):
            now = tracker.origin(record.rule, record.wildcards)
            if now and {*now, *now.values()}.isdisjoint({*record.origin, *record.origin.values()}):
                alike = (other for other in _saved_models(tracker) if other.origin == record.origin)
                name = Path(record.outputs[0]).parts[1]
                tops = {Path(other.outputs[0]).parts[:2] for other in alike}
                folders = sorted(str(tracker.ledger.results.joinpath(*top)) for top in tops if top[1] == name)
                rename = "give the task another name or " * ("task" in record.wildcards)
                raise OutdomainError(
                    f"{folders[-1]} holds models trained on {shown(record.origin)}, and this run would "
                    f"replace them with models of {shown(now)}. To keep both, {rename}set `results` to "
                    f"another folder. To replace them, delete {series(folders)}."
                )


def _why_outdated(tracker: Tracker, record: Record, tasks: Collection[str]) -> str | None:
    if tracker.is_current(record.outputs[0]):
        return None
    if tracker.is_asked_for(record.rule, record.wildcards):
        return "Its data, its settings or outdomain itself changed, and it has not been trained again."
    if record.wildcards.get("task") in tasks:
        return "The last run of its task no longer trained it."
    files = {tracker.ledger.results / name: found for name, found in record.origin.items()}
    if any(path.exists() and digest(path) != found for path, found in files.items()):
        return "Its data has changed since it was trained."
    return None


def mark_outdated_models(tracker: Tracker, tasks: Collection[str]) -> None:
    """Leave word in each model that the run leaves behind. Training it again takes the word away."""
    in_use = inputs_among(tracker)
    for record in _saved_models(tracker):
        why, note = (
            _why_outdated(tracker, record, tasks),
            Path(record.outputs[0]).with_name(OUTDATED).as_posix(),
        )
        # Another config's model stays as that config left it.
        if record.outputs[0] not in in_use and (why or tracker.is_current(record.outputs[0])):
            tracker.ledger.amend(record, {note: why and f"{why}\n"})
