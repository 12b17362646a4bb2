"""Files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    # The suffix is kept because some writers choose their format by it.
    return path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}{path.suffix}")


@contextmanager
def atomic(path: Path | str, *, folder: bool = False) -> Iterator[Path]:
    """Yield a fresh path (an empty folder if `folder`) that replaces `path` when the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, displaced = _beside(path), _beside(path)
    try:
        if folder:
            partial.mkdir()
        yield partial
        if folder and path.exists():
            path.rename(displaced)
        partial.replace(path)
    finally:
        remove(partial)
        remove(displaced)


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder, as hard links where the file system has them, so that the copy takes no space."""

    def link(file: str, to: str) -> None:
        try:
            os.link(file, to)
        except OSError:
            shutil.copy2(file, to)

    shutil.copytree(source, target, copy_function=link, ignore=shutil.ignore_patterns(".*"))
