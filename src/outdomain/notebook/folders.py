"""Where a comparison's results go, so that one call never costs another its results."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from outdomain import files
from outdomain.errors import OutdomainError
from outdomain.home import cache

_REPORT = "report.html"
_LARGE = 1_000_000  # bytes. Such files are weights and features, which no job changes in place


def key(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


def _share(source: str, target: str) -> None:
    if Path(source).stat().st_size > _LARGE:
        files.link_or_copy(Path(source), Path(target))
    else:
        shutil.copy2(source, target)


def own_folder(data: str, call: str) -> Path:
    """A folder in the cache for each call. It starts as a copy of the last on that data, for reuse."""
    parent = cache() / "comparisons"
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # the results hold the user's texts
    folder, finished = parent / f"{data}-{call}", list(parent.glob(f"{data}-*/{_REPORT}"))
    if finished and not folder.exists():
        last = max(finished, key=lambda report: report.stat().st_mtime).parent
        with files.atomic(folder, folder=True) as partial:
            # The report names its folder, so it is written again.
            skipped = shutil.ignore_patterns(_REPORT)
            shutil.copytree(last, partial, ignore=skipped, copy_function=_share, dirs_exist_ok=True)
    return folder


@contextmanager
def claimed(folder: Path, call: str, replace: bool) -> Iterator[None]:
    """Refuse a folder of the user's choice that holds other results, unless they are to be replaced."""
    note, report = folder / files.LEDGER / "comparison", folder / _REPORT

    def state() -> str:
        return f"{call} {files.sha256(report)}" if report.is_file() and note.parent.is_dir() else ""

    before = state()
    if before and not replace and not (note.is_file() and note.read_text() == before):
        raise OutdomainError(
            f"{folder} holds the results of other data or settings. Set `results` to another folder, or pass "
            "replace=True to update them."
        )
    try:
        yield
        before = ""
    finally:
        if state() != before:  # a run that fails may still write a report on what it finished
            files.write_text(note, state())
