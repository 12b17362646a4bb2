"""Files and folders that appear whole or not at all."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from outdomain.home import cache

PARTIAL = ".partial-"
LEDGER = ".outdomain"  # the hidden folder that marks a results folder
_LARGE = 20_000_000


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


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder, as hard links where the file system has them, so that the copy takes no space."""

    def link(file: str, to: str) -> None:
        try:
            os.link(file, to)
        except OSError:
            shutil.copy2(file, to)

    shutil.copytree(source, target, copy_function=link, ignore=shutil.ignore_patterns(".*"))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_digest(path: Path) -> str:
    # Reading a large file at every start is slow, so its digest is kept until the inode changes. The change
    # time is part of that: unlike the modification time, it cannot be set back.
    stat = path.stat()
    identity = f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
    record = cache() / "digests" / identity
    if stat.st_size > _LARGE and record.exists():
        return record.read_text()
    found = sha256(path)
    if stat.st_size > _LARGE:
        with suppress(OSError), atomic(record) as partial:
            partial.write_text(found)
    return found


def files_under(path: Path) -> list[Path]:
    """A folder's files in a fixed order, hidden ones left out; or the file itself."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(file for file in found if file.is_file())


def digest(path: Path) -> str:
    """The SHA-256 of a file, or of a folder's file names and contents."""
    if not path.is_dir():
        return _file_digest(path)
    listing = "".join(f"{file.relative_to(path)}\0{_file_digest(file)}\n" for file in files_under(path))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
