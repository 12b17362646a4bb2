"""Files with a text on each line: alone, with fastText's labels, or beside a file of labels."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables import limits
from outdomain.tables.grid import BATCH_SIZE, LINE, Scan
from outdomain.tables.names import labels_beside
from outdomain.tables.text import decoded

TAG = re.compile(r"(?<!\S)__label__(\S+)")
_LINE_END = re.compile(r"(?:\r\n|\n|\r(?!\n))(?=.)", re.DOTALL)


def blocks(path: Path, encoding: str | None) -> Iterator[str]:
    """The file in pieces that end at a line end. All but the last are longer than BATCH_SIZE."""
    held = ""
    for piece in decoded(path, encoding):
        held += piece
        while found := _LINE_END.search(held, BATCH_SIZE):
            yield held[: found.end()]
            held = held[found.end() :]
        if len(held) > BATCH_SIZE + limits.RECORD:
            raise limits.too_long(f"A line of {shown(path.name)}", limits.RECORD)
    if held := held.rstrip("\r\n"):
        yield held + "\n"


def _split(block: str) -> list[str]:
    return block.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def first_lines(path: Path, encoding: str | None) -> list[str]:
    return [line for line in _split(next(decoded(path, encoding))[: 2**16])[:20] if line.strip()]


def are_tagged(lines: list[str]) -> bool:
    return 2 * sum(bool(TAG.search(line)) for line in lines) > len(lines)


def read_lines(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    """One column, `text`, with a row for each line."""
    line = 1
    for texts in map(_split, blocks(path, scan.reading.encoding)):
        yield pl.DataFrame({"text": texts}).with_columns(pl.int_range(line, line + len(texts)).alias(LINE))
        line += len(texts)


def read_tagged(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    """Each word that starts with `__label__` is a label, wherever it stands in its line."""
    for frame in read_lines(path, scan):
        found = ([tag.rstrip(",") for tag in TAG.findall(line)] for line in frame["text"])
        labels = [json.dumps(tags, ensure_ascii=False) if len(tags) > 1 else "".join(tags) for tags in found]
        # fastText's own scripts leave a comma between the label and the text.
        text = pl.col("text").str.replace_all(r"(?:\A|\s)__label__\S+(?:\s+,\B)?", "").str.strip_chars()
        yield frame.select(text, pl.Series("label", labels, pl.String), LINE)


def read_paired(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    """Each line with the label on the same line of the file beside it."""
    other = labels_beside(path)
    assert other is not None
    scan.findings.note(f"The labels of {scan.name} are the lines of {shown(other.name)}.")
    given = (line for block in blocks(other, scan.reading.encoding) for line in _split(block))
    rows = missing = 0
    for frame in read_lines(path, scan):
        labels = list(islice(given, frame.height))
        rows += frame.height
        if missing := missing + frame.height - len(labels):
            continue
        yield frame.insert_column(1, pl.Series("label", labels, pl.String))
    if extra := sum(1 for _ in islice(given, limits.ROWS)) - missing:
        raise OutdomainError(
            f"{scan.name} has {rows:,} lines and {shown(other.name)} has {rows + extra:,}, so they "
            "cannot be paired. Give each text one line, and its label the same line of the other file."
        )
