"""Files and folders that appear whole or not at all."""

import hashlib
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from outdomain.home import cache

LEDGER = ".outdomain"  # the hidden folder that marks a results folder
OUTDATED = "outdated.txt"  # one sentence, in the folder of a model that the last run left behind
_CONFIG = re.compile(rb"^(?:\xef\xbb\xbf)?(?:tasks|study|stories) *:", re.MULTILINE)
_LARGE = 20_000_000


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    # The suffix is kept because some writers choose their format by it.
    return path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")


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


def link_or_copy(source: Path, target: Path) -> None:
    """A hard link where the file system has them. It suits a file that is only ever replaced whole."""
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)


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


def is_ours(path: Path) -> bool:
    """A results folder or a config, either of which may lie among the data."""
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        return bool(_CONFIG.search(path.read_bytes()))
    return os.path.isdir(path / LEDGER)  # noqa: PTH112 (an unreadable folder is reported when it is listed)


def files_under(path: Path) -> list[Path]:
    """A folder's files in a fixed order, without hidden ones and our own; or the file itself."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        for listed in (subfolders, names):
            listed[:] = [
                name for name in listed if not name.startswith(".") and not is_ours(Path(folder, name))
            ]
        found += [Path(folder, name) for name in names]
    return sorted(file for file in found if file.is_file())


def digest(path: Path) -> str:
    """The SHA-256 of a file, or of a folder's file names and contents."""
    if not path.is_dir():
        return _file_digest(path)
    listing = "".join(f"{file.relative_to(path)}\0{_file_digest(file)}\n" for file in files_under(path))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def shown(name: str) -> str:
    """A file's name as valid text, spelt the same on every system."""
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="replace"))
