"""Opening a file that may be packed in gzip or zip."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables import limits
from outdomain.tables.findings import listed
from outdomain.tables.names import OTHER_SUFFIXES, is_about, is_hidden, suffix


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    files = {Path(member.filename): member for member in archive.infolist() if not member.is_dir()}
    data = [path for path in files if not (any(map(is_hidden, path.parts)) or is_about(path))]
    data = [path for path in data if suffix(path) not in OTHER_SUFFIXES and path.suffix != ".gz"]
    if len(data) != 1:
        held = f"{len(data):,} files, {listed(map(str, data))}" if data else "no table"
        raise OutdomainError(f"{name} holds {held}. Unpack it, and name the table or the folder.")
    member = files[data[0]]
    if member.file_size > limits.BYTES:
        raise OutdomainError(f"{name} unpacks to over the limit of {limits.BYTES >> 20} MB. Unpack it first.")
    # Only for these two does zipfile stop unpacking at the declared size.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise OutdomainError(f"{name} has a password or an unusual compression. Unpack it first.")
    return member


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """A file, or what a gzip or zip file holds."""
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if path.suffix.lower() == ".gz":
                file = stack.enter_context(gzip.open(file))
            elif path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(_only_table(archive, shown(path.name))))
            yield file
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise OutdomainError(f"Cannot read {path}: {cause}.") from error


def read_bytes(path: Path) -> bytes:
    """All of a file whose format cannot be streamed."""
    with open_bytes(path) as file:
        data: bytes = file.read(limits.BYTES + 1)
    if len(data) > limits.BYTES:
        raise OutdomainError(
            f"{shown(path.name)} holds over the limit of {limits.BYTES >> 20} MB. Save it as CSV."
        )
    return data


def inner_suffix(path: Path) -> str:
    """The suffix that tells a file's format, which for a zip is that of the file in it."""
    if suffix(path) != ".zip":
        return suffix(path)
    with open_bytes(path) as file:
        return suffix(Path(file.name))
