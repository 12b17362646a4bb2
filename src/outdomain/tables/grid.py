"""From rows of cells, as delimited files and sheets hold them, to frames with named columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.findings import PLACES_KEPT, Findings
from outdomain.tables.header import Header, Row, column_names
from outdomain.tables.settings import Reading

LINE = "\0line"  # the column that says where each row starts in its file; no file's column has this name
BATCH_ROWS = 20_000
BATCH_SIZE = 2**21  # characters


@dataclass
class Scan:
    """One pass over one file. A format's reader yields frames of strings with a LINE column."""

    name: str
    reading: Reading = field(default_factory=Reading)
    expect: Sequence[str] = ()  # names of columns, which tell the header and the sheet
    findings: Findings = field(default_factory=Findings)
    only: Sequence[str] = ()  # if given, a column that none of these names may come empty
    flatten: bool = False  # whether every path into the first nested records is a column too
    paths: list[str] = field(default_factory=list)  # that were seen in those records
    every_line: bool = False  # in a file of lines, a blank one is an empty text and not a gap
    dropped: int = 0  # rows
    unit: str = "line"  # what LINE counts

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def drop(self, frame: pl.DataFrame, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
        mask = frame.select(unwanted).to_series()
        lines = frame[LINE].filter(mask)
        self.dropped += len(lines)
        self.findings.skip(reason, map(self.place, lines.head(PLACES_KEPT)), len(lines))
        return frame.filter(~mask) if len(lines) else frame

    def check_width(self, width: int) -> None:
        if width > limits.COLUMNS:
            raise OutdomainError(
                f"{self.name} has over {limits.COLUMNS:,} columns, the limit. Keep only those that you need."
            )


def cells() -> pl.Expr:
    return pl.exclude(LINE)


def name_columns(
    frames: Iterable[pl.DataFrame], first_rows: Sequence[Row], header: Header, scan: Scan
) -> Iterator[pl.DataFrame]:
    """Name the columns of frames that hold the rows below the header, and drop its repeats."""
    above = [scan.place(line) for line, _ in first_rows[: header.start]]
    scan.findings.skip("above the header", above, len(above))
    if header.cells is None and first_rows:
        scan.findings.note(f"{scan.name} was read as having no header; `header: true` says otherwise.")
    for frame in frames:
        unnamed = [column for column in frame.columns if column != LINE]
        names = column_names(header.cells or [], len(unnamed))
        if header.cells and len(header.cells) > 1:
            pairs = zip(unnamed, header.cells, strict=False)
            same = [pl.col(column).str.strip_prefix("\ufeff") == cell for column, cell in pairs]
            frame = scan.drop(frame, pl.all_horizontal(same), "repeats the header")
        if any(row[0].startswith("```") for _, row in first_rows[: header.start]):
            frame = scan.drop(frame, pl.col(unnamed[0]) == "```", "end of a code fence")
        yield frame.rename(dict(zip(unnamed, names, strict=True)))
