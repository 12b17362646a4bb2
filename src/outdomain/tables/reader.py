"""The one reader of tables. Every cell is a string as it was typed, and no row is lost silently."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.settings import Download
from outdomain.tables import limits
from outdomain.tables.delimited import read_delimited, read_lines
from outdomain.tables.findings import Findings
from outdomain.tables.grid import LINE, Scan, cells
from outdomain.tables.header import find_column, match_column, unnamed
from outdomain.tables.records import read_json, read_parquet
from outdomain.tables.settings import Reading
from outdomain.tables.sheets import read_sheet
from outdomain.tables.text import open_text, read_text, suffix, tidy

__all__ = ["Table", "batches", "is_table", "read_table", "read_text"]

_Format = Callable[[Path, Scan], Iterator[pl.DataFrame]]
_FORMATS: dict[str, _Format] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_sheet),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}
# Files that are never a corpus's text.
OTHER_SUFFIXES = frozenset(
    {".pdf", ".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".numbers", ".msg"}
    | {".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"}
    | {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".mp3", ".mp4", ".wav"}
    | {".css", ".js", ".db", ".sqlite", ".pkl", ".npy", ".bin", ".exe", ".ini"}
)


def is_table(path: Path) -> bool:
    return suffix(path) in _FORMATS


def _format(path: Path, scan: Scan) -> _Format:
    if path.is_dir():
        raise OutdomainError(f"{path} is a folder, where a table is needed. Name a file in it.")
    if suffix(path) in OTHER_SUFFIXES:
        raise OutdomainError(
            f"{scan.name} is in a format that is not read. "
            "Use CSV, TSV, JSON, JSON Lines, xlsx, parquet, plain text, or gzip of a text format."
        )
    if is_table(path):
        return _FORMATS[suffix(path)]
    # Spreadsheets save tab-separated tables as .txt, so the name does not tell a table from lines of text.
    with open_text(path, scan.reading.encoding) as stream:
        lines = [line for line in stream.read(2**16).splitlines()[:20] if line.strip()]
    tabbed = sum("\t" in line for line in lines) > 0.7 * len(lines)
    told = scan.reading.separator or scan.reading.header
    return read_delimited if told or tabbed or len(scan.expect) > 1 else read_lines


def batches(path: Path, scan: Scan, reader: _Format | None = None) -> Iterator[pl.DataFrame]:
    """Stream a table as frames of strings with a LINE column, leaving out the gaps between rows."""
    reader, found = reader or _format(path, scan), False
    for frame in reader(path, scan):
        found = True
        # An empty record, or a blank in a single column, is a row whose text is empty.
        single = frame.width == 2 and (reader is not read_lines or scan.every_line)
        gap = ~pl.any_horizontal(cells().str.contains(r"\S"))
        yield frame if single or scan.unit == "record" else scan.drop(frame, gap, "empty row")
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


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame  # strings, empty where a cell is
    lines: pl.Series
    scan: Scan
    columns: list[str]  # of the file, even those that `frame` leaves out

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def findings(self) -> Findings:
        return self.scan.findings

    @property
    def places(self) -> list[str]:
        return [self.scan.place(line) for line in self.lines]

    def has(self, name: str) -> bool:
        return bool(match_column(name, self.columns))

    def series(self, name: str, setting: str | None = None) -> pl.Series:
        """A column by its name, in any case, or by its number from 1. `setting` is what chose it."""
        return self.frame[find_column(name, self.columns, self.scan.name, setting)]

    def column(self, name: str) -> list[str]:
        return self.series(name).to_list()

    def text_series(self, name: str) -> pl.Series:
        return tidy_texts(self.series(name, "text"), lambda index: self.scan.place(self.lines[index]))

    def texts(self, name: str) -> list[str]:
        return self.text_series(name).to_list()


def collect(
    frames: Iterator[pl.DataFrame], scan: Scan, allowance: limits.Allowance, only: Sequence[str] = ()
) -> Table:
    """Gather a table's frames, with every column or `only` those that some names may mean."""
    kept, columns, dropped = [], dict[str, None](), 0
    for frame in frames:
        columns |= dict.fromkeys(name for name in frame.columns if name != LINE)
        scan.check_width(len(columns))
        if only:
            wanted = {found for name in only for found in match_column(name, list(columns))}
            frame = frame.select(pl.selectors.by_name(*wanted, LINE, require_all=False))
        allowance.spend(scan.name, frame.height + scan.dropped - dropped, frame.estimated_size())
        dropped = scan.dropped
        kept.append(frame)
    whole = pl.concat(kept, how="diagonal").with_columns(cells().fill_null(""))
    names = list(columns)
    if not only:
        blank = blank_columns(whole)
        while len(names) > 1 and names[-1] in blank:
            whole = whole.drop(names.pop())
    return Table(whole.drop(LINE), whole[LINE], scan, names)


def read_table(source: Path | Download, reading: Reading | None = None, expect: Sequence[str] = ()) -> Table:
    """A whole table. `expect` names the columns that tell its header row and its sheet."""
    path = locate(source)
    scan = Scan(shown(path.name), reading or Reading(), expect)
    return collect(batches(path, scan), scan, limits.Allowance())
