"""From a file's bytes to tidy text."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

import polars as pl
from webencodings import Encoding, IncrementalDecoder

from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.settings import Download
from outdomain.tables import limits
from outdomain.tables.packed import open_bytes

BLOCK = 2**18


class EncodingError(OutdomainError):
    """Bytes that are not text in the encoding that they were read in."""

    place = ""  # the file's name and the line
    stray = False  # whether they stand amid UTF-8


def _refusal(path: Path, line: int, encoding: str, data: bytes = b"", at: int = 0) -> EncodingError:
    """`data` surrounds the fault, which is `at` that offset."""
    around = data.decode(errors="replace")
    stray = encoding == "utf-8" and len(re.findall("[^\0-\x7f]", around)) > 3 * around.count("\ufffd")
    examples = "utf-16-le, cp1252 or shift_jis"
    if encoding == "utf-8" and data and b"\0" not in data:
        word = (
            re.split(rb"[^\w]", data[max(at - 20, 0) : at])[-1] + re.split(rb'[\s,;"]', data[at : at + 20])[0]
        )
        # The same word in each is no help in choosing, so the commonest stands for them all.
        readings = {word.decode(name, "replace"): name for name in ("cp1251", "cp1250", "cp1252")}
        examples = ", or ".join(f"{name} if it says {text!r}" for text, name in reversed(readings.items()))
    fix = (
        "Other lines are, so no `encoding` fits the whole file. Correct this one."
        if stray
        else f"Save the file as UTF-8, or set `encoding` to its own: for example, {examples}."
    )
    error = EncodingError(f"{path}, line {line} is not {encoding.upper()} text. {fix}")
    error.place, error.stray = f"{shown(path.name)}, line {line}", stray
    return error


def _decode(path: Path, encoding: str, errors: str = "strict") -> Iterator[str]:
    """The library follows a byte-order mark where there is one."""
    decoder = IncrementalDecoder(Encoding(encoding, codecs.lookup(encoding)), errors)
    with open_bytes(path) as file:
        most = max(limits.BYTES, limits.PACKING * path.stat().st_size)
        for done, block in enumerate(chain(iter(partial(file.read, BLOCK), b""), [b""])):
            if block and done * BLOCK + len(block) > most:
                raise OutdomainError(
                    f"{shown(path.name)} unpacks to over the limit of {most >> 20} MB. Unpack it first."
                )
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                name, data, at = (
                    decoder.encoding.name,
                    getattr(error, "object", b""),
                    getattr(error, "start", 0),
                )
                above = chain(islice(_decode(path, encoding), done), [data[:at].decode(name, "replace")])
                line = 1 + sum(text.count("\n") or text.count("\r") for text in above)
                raise _refusal(path, line, name, data, at) from error
            if not done and text.count("\0", 0, 200) > max(3, len(text[:200]) / 3):
                raise _refusal(path, 1, decoder.encoding.name)
            yield text


def _is_utf8(path: Path) -> bool:
    """Beyond plain ASCII, next to no other text is valid as such."""
    try:
        return any(not text.isascii() for text in _decode(path, "utf-8"))
    except EncodingError as error:
        return error.stray


def decoded(path: Path, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """A file's text, piece by piece. It is UTF-8, unless its byte-order mark or `encoding` says otherwise.

    One `encoding` serves every file of a task and its model's later files, so it spares those in UTF-8.
    """
    return _decode(path, encoding if encoding and not _is_utf8(path) else "utf-8", errors)


def read_text(source: Path | Download, encoding: str | None = None, errors: str = "strict") -> str:
    """A whole text file, with `\\n` for its line ends."""
    path, pieces, size = locate(source), [], 0
    for piece in decoded(path, encoding, errors):
        pieces.append(piece)
        if (size := size + len(piece)) > limits.WHOLE_FILE:
            raise OutdomainError(
                f"{path} is over the limit of {limits.WHOLE_FILE >> 20} MB. Cut it into parts."
            )
    return "".join(pieces).replace("\r\n", "\n").replace("\r", "\n")


def tidy(texts: pl.Expr) -> pl.Expr:
    """Remove the differences between texts that come from how they were saved. A missing text is empty."""
    plain = {"\r\n": "\n", "\r": "\n", "\xa0": " ", "\0": "", "\ufeff": ""}
    # Normalising is slow, and changes nothing in Latin letters and common punctuation.
    unusual = texts.str.contains(r"[^\x01-\x0c\x0e-\x9f\xa1-\u02ff\u2010-\u2027]")
    mended = pl.when(unusual).then(texts).str.replace_many(plain, leftmost=True).str.normalize("NFC")
    return mended.fill_null(texts).fill_null("").str.strip_chars()


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """What two spellings of one name share: all but case, spacing and the width of letters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
