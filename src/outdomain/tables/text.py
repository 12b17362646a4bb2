"""From a file's bytes to tidy text."""

import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl
from charset_normalizer import from_bytes

from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.settings import Download
from outdomain.tables import limits

# In order of trust. UTF-16 matches only with its mark, and next to no other text is valid UTF-8.
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_ACCENTED_RUN = re.compile(rb"[\xbf-\xff][\xa1-\xff]{2,}")
_ASCII = bytes(range(128))
_BLOCK = 2**18


def suffix(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `Mail.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise OutdomainError(f"Cannot read {path}: {cause}.") from error


def _is_another_script(sample: bytes) -> bool:
    """Nearly any bytes are valid cp1252, but only other scripts write whole words in its accented letters."""
    return len(b"".join(_ACCENTED_RUN.findall(sample))) > max(10, len(sample.translate(None, _ASCII)) / 2)


def _encoding(sample: bytes) -> str | None:
    # All that matters is which encodings decode it: the library's ranking can put cp1252 above valid UTF-8.
    matches = from_bytes(
        sample,
        steps=1,
        chunk_size=16,
        threshold=float("inf"),
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    possible = {name for match in matches for name in match.could_be_from_charset}
    found = next((name for name in _ENCODINGS if name in possible), None)
    return None if found == "cp1252" and _is_another_script(sample) else found


def _telling_block(file: IO[bytes]) -> bytes:
    """The first block that is not plain ASCII, ending on a whole character."""
    for _ in range(2 * limits.BYTES // _BLOCK):
        block = file.read(_BLOCK)
        if not block or not block.isascii():
            sample = bytearray(block)
            while sample[-1:] >= b"\x80" and len(sample) < 4 * limits.RECORD and (more := file.read(2)):
                sample += more
            return bytes(sample)
    return b""


def _undecodable(path: Path) -> OutdomainError:
    return OutdomainError(
        f"{shown(path.name)} is not text in one known encoding. "
        "Save it as UTF-8, or set `encoding` (such as utf-16-le, cp1251 or shift_jis)."
    )


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Stream a file, with its line ends as they are and without its byte-order mark."""
    with open_bytes(path) as file:
        if not (encoding := encoding or _encoding(_telling_block(file))):
            raise _undecodable(path)
        file.seek(0)
        try:
            stream = io.TextIOWrapper(file, encoding, newline="")
            start = stream.read(200)
            if start.count("\0") > max(3, len(start) / 3):
                raise _undecodable(path)
            stream.seek(0)
            stream.read(start.startswith("\ufeff"))
            yield stream
        except UnicodeError as error:
            raise _undecodable(path) from error


def read_text(source: Path | Download, encoding: str | None = None, errors: str = "strict") -> str:
    """A whole text file, with `\\n` for its line ends."""
    path = locate(source)
    with open_bytes(path) as file:
        data = file.read(_BLOCK)  # asking for the limit at once would allocate it, for each small file
        data += file.read(limits.WHOLE_FILE) if len(data) == _BLOCK else b""
    if len(data) > limits.WHOLE_FILE:
        raise OutdomainError(f"{path} is over the limit of {limits.WHOLE_FILE >> 20} MB. Cut it into parts.")
    try:
        text = data.decode(encoding or _encoding(data) or "utf-8", errors)
    except UnicodeError as error:
        raise _undecodable(path) from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def tidy(texts: pl.Expr) -> pl.Expr:
    """Remove the differences between texts that come from how they were saved. A missing text is empty."""
    plain = {"\r\n": "\n", "\r": "\n", "\xa0": " ", "\0": "", "\ufeff": ""}
    # Normalising is slow, and changes nothing in Latin letters and common punctuation.
    unusual = texts.str.contains(r"[^\x01-\x0c\x0e-\x9f\xa1-\u02ff\u2010-\u2027]")
    mended = pl.when(unusual).then(texts).str.replace_many(plain, leftmost=True).str.normalize("NFC")
    return mended.fill_null(texts).fill_null("").str.strip_chars()


def fold(name: str) -> str:
    """What two spellings of one name share: all but case, spacing and the width of letters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
