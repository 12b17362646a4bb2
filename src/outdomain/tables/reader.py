"""The one reader of tables. Every cell is a string as it was typed, and no row is lost silently."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.settings import Download
from outdomain.tables import limits
from outdomain.tables.delimited import read_delimited
from outdomain.tables.findings import Findings
from outdomain.tables.grid import LINE, Scan, cells
from outdomain.tables.header import find_column, match_column, unnamed
from outdomain.tables.lines import are_tagged, first_lines, read_lines, read_paired, read_tagged
from outdomain.tables.metadata import with_class_names
from outdomain.tables.names import (
    COLUMNAR_SUFFIXES,
    DELIMITED_SUFFIXES,
    JSON_SUFFIXES,
    OTHER_SUFFIXES,
    SHEET_SUFFIXES,
    labels_beside,
)
from outdomain.tables.packed import inner_suffix
from outdomain.tables.records import read_columnar, read_json
from outdomain.tables.settings import Reading, each
from outdomain.tables.sheets import read_sheet
from outdomain.tables.text import fold, tidy

_Format = Callable[[Path, Scan], Iterator[pl.DataFrame]]
_FORMATS: dict[str, _Format] = {
    **dict.fromkeys(DELIMITED_SUFFIXES, read_delimited),
    **dict.fromkeys(JSON_SUFFIXES, read_json),
    **dict.fromkeys(SHEET_SUFFIXES, read_sheet),
    **dict.fromkeys(COLUMNAR_SUFFIXES, read_columnar),
}


def _has_header(lines: list[str], names: Sequence[str]) -> bool:
    """Whether a line has the names as whole cells, and not only among the words of a text."""
    rows = ({fold(cell).strip('"') for cell in re.split("[\t,;|]", line)} for line in lines)
    return any(row.issuperset(map(fold, names)) for row in rows)


def _format(path: Path, scan: Scan) -> _Format:
    if path.is_dir():
        raise OutdomainError(f"{path} is a folder, where a table is needed. Name a file in it.")
    if (suffix := inner_suffix(path)) in OTHER_SUFFIXES:
        raise OutdomainError(
            f"{scan.name} is in a format that is not read. "
            "Use CSV, TSV, JSON, JSON Lines, xlsx, parquet or plain text, alone or in a gzip or zip file."
        )
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    # Spreadsheets save tab-separated tables as .txt, so the name does not tell a table from lines of text.
    lines, labelled = first_lines(path, scan.reading.encoding), len(scan.expect) > 1
    if scan.reading.separator or scan.reading.header or (labelled and all(map(str.isdecimal, scan.expect))):
        return read_delimited
    if are_tagged(lines):
        return read_tagged
    tabbed = sum("\t" in line for line in lines) > 0.7 * len(lines)
    headed = labelled and _has_header(lines, scan.expect)
    if labels_beside(path) and not headed:
        return read_paired if labelled else read_lines
    # Texts to be labelled may come as plain lines, however many columns their model had.
    return read_delimited if tabbed or headed or (labelled and not scan.every_line) else read_lines


def batches(path: Path, scan: Scan, reader: _Format | None = None) -> Iterator[pl.DataFrame]:
    """Stream a table as frames of strings with a LINE column, leaving out the gaps between rows."""
    reader, found = reader or _format(path, scan), False
    for frame in with_class_names(reader(path, scan), path, scan):
        found = True
        # An empty record, or a blank in a single column, is a row whose text is empty.
        single = frame.width == 2 and (reader is not read_lines or scan.every_line)
        if single or scan.unit == "record":
            yield frame
        else:
            yield scan.drop(frame, ~pl.any_horizontal(cells().str.contains(r"\S")), "empty row")
    if not found:
        raise OutdomainError(f"{scan.name} is empty. Export it again.")


def blank_columns(frame: pl.DataFrame) -> set[str]:
    """The columns with neither a name nor a value."""
    names = [name for name in frame.columns if name != LINE]
    nameless = [name for index, name in enumerate(names) if name == unnamed(index)]
    return {name for name in nameless if not frame[name].str.contains(r"\S").any()}


def tidy_texts(texts: pl.Series, place: Callable[[int], str]) -> pl.Series:
    """Texts as every model sees them. `place` names a text by its position."""
    over = (texts.str.len_bytes() > limits.TEXT).arg_true()
    for index in over.filter(texts.gather(over).str.len_chars() > limits.TEXT):
        raise limits.too_long(f"The text at {place(index)}")
    return pl.select(tidy(pl.lit(texts))).to_series()


def joined_texts(columns: Sequence[pl.Series], place: Callable[[int], str]) -> pl.Series:
    """One tidy text from each row of some columns, with a line break between those that are filled."""
    parts = [tidy_texts(cells, place) for cells in columns]
    if len(parts) == 1:
        return parts[0]
    filled = (pl.lit(texts).replace("", None) for texts in parts)
    return tidy_texts(pl.select(text=pl.concat_str(filled, separator="\n", ignore_nulls=True))["text"], place)


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame  # strings, empty where a cell is
    lines: pl.Series
    scan: Scan
    columns: list[str]  # of the file, even those that `frame` leaves out
    numbers: pl.Series  # of the rows, from 1, as they were before any filter

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def findings(self) -> Findings:
        return self.scan.findings

    @property
    def places(self) -> list[str]:
        return [self.scan.place(line) for line in self.lines]

    def filter(self, keep: pl.Series) -> "Table":
        frame, lines, numbers = self.frame.filter(keep), self.lines.filter(keep), self.numbers.filter(keep)
        return replace(self, frame=frame, lines=lines, numbers=numbers)

    def place(self, row: int) -> str:
        return self.scan.place(self.lines[row])

    def has(self, name: str) -> bool:
        return bool(match_column(name, self.columns))

    def series(self, name: str, setting: str | None = None) -> pl.Series:
        """A column by its name, in any case, or by its number from 1. `setting` is what chose it."""
        return self.frame[find_column(name, self.columns, self.scan.name, setting, self.scan.paths)]

    def column(self, name: str) -> list[str]:
        return self.series(name).to_list()

    def text_series(self, names: str | Sequence[str]) -> pl.Series:
        columns = [self.series(name, "text") for name in each(names)]
        return joined_texts(columns, self.place)

    def texts(self, names: str | Sequence[str]) -> list[str]:
        return self.text_series(names).to_list()


def collect(frames: Iterator[pl.DataFrame], scan: Scan, allowance: limits.Allowance) -> Table:
    """Gather a table's frames, with every column or only those that the scan is for."""
    kept, columns, dropped = [], dict[str, None](), 0
    for frame in frames:
        columns |= dict.fromkeys(name for name in frame.columns if name != LINE)
        scan.check_width(len(columns))
        if scan.only:
            wanted = {found for name in scan.only for found in match_column(name, list(columns))}
            frame = pl.DataFrame([column for column in frame if column.name in wanted or column.name == LINE])
        allowance.spend(scan.name, frame.height + scan.dropped - dropped, frame.estimated_size())
        dropped = scan.dropped
        kept.append(frame)
    whole = pl.concat(kept, how="diagonal").with_columns(cells().fill_null(""))
    names = list(columns)
    if not scan.only:
        blank = blank_columns(whole)
        while len(names) > 1 and names[-1] in blank:
            whole = whole.drop(names.pop())
    return Table(whole.drop(LINE), whole[LINE], scan, names, pl.int_range(1, whole.height + 1, eager=True))


def read_table(source: Path | Download, reading: Reading | None = None, expect: Sequence[str] = ()) -> Table:
    """A whole table. `expect` names the columns that tell its header row and its sheet."""
    path = locate(source)
    scan = Scan(shown(path.name), reading or Reading(), expect)
    return collect(batches(path, scan), scan, limits.Allowance())
