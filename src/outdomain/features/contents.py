"""A digest of what a file or folder holds, quick enough to ask for at each use."""

import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from outdomain.files import digest


@lru_cache(maxsize=4096)
def _remembered(file: Path, *state: int) -> str:
    return digest(file)


def file_contents(file: Path) -> str:
    stat = file.stat()
    return _remembered(file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def folder_contents(folder: Path, names: Iterable[str]) -> str:
    """Of those of the folder's files that are named."""
    listing = "".join(f"{name}\0{file_contents(folder / name)}\n" for name in sorted(names))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
