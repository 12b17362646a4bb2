"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.grid import BATCH_SIZE, LINE, Scan, cells, name_columns
from outdomain.tables.header import Header, Row, filled, find_header
from outdomain.tables.lines import blocks
from outdomain.tables.packed import inner_suffix

if TYPE_CHECKING:
    from _csv import Reader

_NO_SEPARATOR = "\x1f"  # for a single column, in which a comma is a comma
_SAMPLE_LINES = 1000


@dataclass(frozen=True)
class _Layout:
    separator: str
    quoting: bool = True
    padded: bool = False  # a space follows each separator

    def reader(self, lines: Iterable[str], strict: bool = True) -> "Reader":
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def sample(self, lines: Sequence[str]) -> list[Row]:
        """The rows that are not empty, read leniently."""
        reader, rows, line = self.reader(lines, strict=False), [], 1
        for row in reader:
            if filled(row):
                rows.append((line, row))
            line = reader.line_num + 1
        return rows


def _lines(block: str) -> io.StringIO:
    return io.StringIO(block, newline="")  # unlike str.splitlines, this leaves U+2028 inside its line


def _choose_layout(lines: list[str], scan: Scan, tabs_first: bool) -> tuple[_Layout, list[Row], Header]:
    """Take the separator that reveals the expected names; failing that, the one that gives even rows."""
    separators = ["\t", ",", ";", "|"] if tabs_first else [",", "\t", ";", "|"]
    if told := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0].rstrip("\r\n"), re.IGNORECASE):
        separators, lines = [told[1]], ["\n", *lines[1:]]
    if scan.reading.separator:
        separators = [scan.reading.separator]
    text, candidates = "".join(lines), []
    for separator in [separator for separator in separators if separator in text] or separators[:1]:
        layout = _Layout(separator, scan.reading.quoting is not False, padded=separator != " ")
        rows = layout.sample(lines)
        scan.check_width(len(rows[0][1]) if rows and separator == separators[0] else 0)
        header = find_header(rows, scan.expect, scan.reading.header)
        widths = Counter(len(row) for _, row in rows[header.start :])
        width = len(header.cells) if header.cells else max(widths, key=widths.__getitem__, default=1)
        evenness = widths[width] / max(widths.total(), 1) if width > 1 else 0
        candidates.append(((header.matches, evenness, separator == "\t"), layout, rows, header))
    (_, evenness, _), layout, rows, header = max(candidates, key=lambda candidate: candidate[0])
    if not evenness and not scan.reading.separator:
        layout = replace(layout, separator=_NO_SEPARATOR)
    padded = bool(rows) and layout.padded and f"{layout.separator} " in lines[rows[header.start][0] - 1]
    layout = replace(layout, padded=padded)
    rows = layout.sample(lines)
    return layout, rows, find_header(rows, scan.expect, scan.reading.header)


def _quotes_are_text(block: str, layout: _Layout, first_line: int, width: int) -> bool:
    """Whether a file cannot be read as quoted, while each of its lines is one whole row."""

    def lines() -> Iterator[str]:
        return filter(str.strip, islice(_lines(block), first_line - 1, None))

    if any(line.count(layout.separator) != width - 1 for line in lines()):
        return False
    try:
        return any(len(row) != width for row in layout.reader(lines()))
    except csv.Error as error:
        return len(block) < BATCH_SIZE or "end of data" not in str(error)  # a block may end inside a cell


def _check_swallowed(row: Row, layout: _Layout, known: Sequence[set[str]], scan: Scan) -> None:
    """Refuse a quoted cell that could as well be several rows between two stray quotes."""
    line, values = row
    pieces = [piece.split(layout.separator) for piece in re.split("\r\n?|\n", layout.separator.join(values))]
    if len(values) == 1 or any(len(piece) != len(values) for piece in pieces) or '"' in "".join(values):
        return
    inside = next(index for index, value in enumerate(values) if "\n" in value or "\r" in value)
    before, after = range(inside), range(inside + 1, len(values))
    # What would be the other cells of those rows: are they values that their columns are known to hold?
    guesses = [(i, piece[i]) for piece in pieces[:-1] for i in after]
    guesses += [(i, piece[i]) for piece in pieces[1:] for i in before]
    familiar = sum(bool(value) and (value == values[i] or value in known[i]) for i, value in guesses)
    if 2 * familiar >= len(pieces) - 1 or (layout.separator == "\t" and len(pieces) > 2):
        raise OutdomainError(
            f"{scan.place(line)}: a quote opens here and closes on line {line + len(pieces) - 1}, "
            f"so this is either one row or {len(pieces)} rows with stray quotes. "
            "Set `quoting: false` if quotes are part of the texts, or `quoting: true` if they enclose cells."
        )


def _rows(
    block: str, more: Iterator[str], first_line: int, layout: _Layout, scan: Scan
) -> tuple[list[Row], int]:
    """A block's rows and the line after them. A quoted cell that is open at its end takes in the next."""
    lines = list(_lines(block))

    def supply() -> Iterator[str]:
        yield from lines
        for extra in more:
            lines.extend(added := list(_lines(extra)))
            yield from added

    reader, rows, done = layout.reader(supply()), [], 0
    try:
        while done < len(lines):
            rows.append((first_line + done, next(reader)))
            done = reader.line_num
    except csv.Error as error:
        place = scan.place(first_line + done)
        if "field limit" in str(error):
            raise OutdomainError(
                f"{place}: a quote is never closed, or a cell is over {limits.RECORD:,} characters."
            ) from error
        raise OutdomainError(
            f'{place}: a quote is not closed at the end of its cell. Double the quotes inside a cell (""), '
            "or set `quoting: false` if no cell is enclosed in quotes."
        ) from error
    return rows, first_line + done


def _frame(rows: list[Row], width: int, scan: Scan) -> pl.DataFrame:
    for line, row in rows:
        if len(row) != width:
            if filled(row[width:]):
                raise OutdomainError(
                    f"{scan.place(line)} has {len(row)} cells, but the table has {width} columns. "
                    "Put quotes around a text that holds the separator, or set `separator` or `header`."
                )
            row[:] = (row + [""] * width)[:width]
    columns = {str(index): [row[index] for _, row in rows] for index in range(width)}
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return frame.with_columns(pl.Series(LINE, [line for line, _ in rows], pl.Int64))


def _regular_frame(block: str, first_line: int, layout: _Layout, width: int) -> pl.DataFrame | None:
    """Polars is far quicker than the csv module, but lenient: it gets only what is proven well formed."""
    if layout.padded or not layout.quoting or not layout.separator.isascii() or not 1 < width <= 100:
        return None
    if block.startswith("\ufeff"):
        return None
    separator = f"\\x{ord(layout.separator):02x}"
    cell = rf'(?:[^"\r\n{separator}]*|"(?:[^"\r]|""|\r\n)*")'
    if not pl.Series([block]).str.contains(rf"\A(?:{cell}(?:{separator}{cell}){{{width - 1}}}\r?\n)+\z")[0]:
        return None
    schema = {str(index): pl.String for index in range(width)}
    frame = pl.read_csv(
        b"\n" + block.encode(), schema=schema, has_header=False, separator=layout.separator, skip_lines=1
    ).fill_null("")
    spans = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)).cast(pl.Int64) + 1
    return frame.with_columns((spans.cum_sum() - spans + first_line).alias(LINE))


def _frames(
    more: Iterator[str], line: int, layout: _Layout, width: int, scan: Scan
) -> Iterator[pl.DataFrame]:
    for block in more:
        if (frame := _regular_frame(block, line, layout, width)) is not None:
            line += block.count("\n")
        else:
            rows, line = _rows(block, more, line, layout, scan)
            frame = _frame(rows, width, scan)
        yield frame


def _unescape(frame: pl.DataFrame) -> pl.DataFrame:
    """Undo what keeps a cell as text in a spreadsheet (="007", '=x), and Excel's name for a return."""
    marked = (
        cells().str.starts_with("=")
        | cells().str.starts_with("'")
        | cells().str.contains("_x000D_", literal=True)
    )
    if not frame.select(pl.any_horizontal(marked).any()).item():
        return frame
    plain = cells().str.replace(r"""\A(?:="([^"]*)"\z|'(\s*[-=+@]))""", "${1}${2}")
    return frame.with_columns(plain.str.replace_all("_x000D_", "\r", literal=True))


def read_delimited(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(max(csv.field_size_limit(), BATCH_SIZE + 2 * limits.RECORD))
    more = blocks(path, scan.reading.encoding)
    block = next(more, "")
    if not block.strip():
        return
    lines = list(islice(_lines(block), _SAMPLE_LINES))
    layout, sample, header = _choose_layout(lines, scan, inner_suffix(path) in (".tsv", ".tab"))
    if not sample:
        return
    width = len(header.cells) if header.cells else max(len(row) for _, row in sample)
    scan.check_width(width)
    top = sample[header.start][0]
    unsure = scan.reading.quoting is None
    quoted_header = header.cells and '"' in lines[top - 1]
    if unsure and '"' in block and not quoted_header and _quotes_are_text(block, layout, top, width):
        layout, unsure = replace(layout, quoting=False), False
        scan.findings.note(f"{scan.name} has stray quotes, so its quotes were read as part of the text.")
    known = [{row[index] for _, row in sample if index < len(row)} for index in range(width)]

    def frames() -> Iterator[pl.DataFrame]:
        above = sum(map(len, lines[: top - 1]))
        for frame in _frames(chain([block[above:]], more), top, layout, width, scan):
            if unsure and width > 1:
                broken = pl.any_horizontal(cells().str.contains(r"[\r\n]"))
                for *values, line in frame.filter(broken).iter_rows():
                    _check_swallowed((line, values), layout, known, scan)
            yield _unescape(frame.filter(pl.col(LINE) > top) if header.cells else frame)

    yield from name_columns(frames(), sample, header, scan)
