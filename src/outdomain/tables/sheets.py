"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import fastexcel
import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.findings import listed
from outdomain.tables.grid import BATCH_ROWS, BATCH_SIZE, LINE, Scan, cells, name_columns
from outdomain.tables.header import Row, filled, find_header, match_column
from outdomain.tables.packed import read_bytes

_MOST_CELLS = 20_000_000
_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>\s*<[vif]')
_RANGE = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def _area(references: Iterable[tuple[bytes, bytes]]) -> int:
    """How many cells there are from A1 to the last row and column of such references as (b"AB", b"12")."""
    width = height = 0
    for letters, row in references:
        width = max(width, sum(26**power * (letter - 64) for power, letter in enumerate(letters[::-1])))
        height = max(height, int(row))
        if width * height > _MOST_CELLS:
            break
    return width * height


def _filled_cells(sheet: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    tail = b""
    while block := sheet.read(BATCH_SIZE):
        yield from _FILLED.findall(tail + block)
        tail = block[-100:]


def _check_size(book: IO[bytes], scan: Scan) -> None:
    """A sheet is loaded whole, as a dense grid, so a small file can ask for a great deal of memory."""
    if not zipfile.is_zipfile(book):
        return
    with zipfile.ZipFile(book) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".xml")]
        if sum(member.file_size for member in members) > limits.BYTES:
            raise OutdomainError(f"{scan.name} unpacks to over {limits.BYTES >> 20} MB. Save it as CSV.")
        for member in members:
            with archive.open(member) as sheet:
                declared = _RANGE.findall(sheet.read(4096))
                sheet.seek(0)
                # The declared range takes in cells that are only formatted, which cost nothing.
                if (not declared or _area(declared) > _MOST_CELLS) and _area(
                    _filled_cells(sheet)
                ) > _MOST_CELLS:
                    raise OutdomainError(
                        f"{scan.name} has a sheet that spans over {_MOST_CELLS:,} cells, the limit. "
                        "Delete what stands far from the table, or save it as CSV."
                    )


def _load(book: fastexcel.ExcelReader, name: str) -> tuple[bool, pl.DataFrame, list[Row]]:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    frame = sheet.to_polars().select(pl.all().fill_null(""))
    if frame.is_empty():
        return False, frame, []
    rows = [(line, list(row)) for line, row in enumerate(frame.head(1000).iter_rows(), 1) if filled(row)]
    return sheet.visible == "visible", frame, rows


def _unrounded(book: fastexcel.ExcelReader, name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers that are loaded as strings come rounded to nine decimals, so long ones are loaded again."""
    long = [cells.name for cells in frame if cells.str.contains(r"\A-?\d+\.\d{7,9}\z").any()]
    if not long:
        return frame
    exact = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return frame.with_columns(
        pl.when(pl.col(column).cast(pl.Float64, strict=False) != exact[column])
        .then(exact[column].cast(pl.String))
        .otherwise(column)
        for column in long
    )


def _choose_sheet(book: fastexcel.ExcelReader, scan: Scan) -> tuple[str, pl.DataFrame, list[Row]]:
    """The sheet that the user named, else the one that has the expected columns, else the longest."""
    names = book.sheet_names
    if scan.reading.sheet:
        if not (named := match_column(scan.reading.sheet, names)):
            raise OutdomainError(
                f"{scan.name} has no sheet '{scan.reading.sheet}'. Its sheets are {listed(names, 30)}."
            )
        name = scan.reading.sheet if scan.reading.sheet in names else named[0]
        return name, *_load(book, name)[1:]
    ranked = []
    for name in names:
        visible, frame, rows = _load(book, name)
        matches = find_header(rows, scan.expect, scan.reading.header).matches
        ranked.append(((visible, matches), name, frame, rows))
    best, name, frame, rows = max(ranked, key=lambda entry: (entry[0], entry[2].height * entry[2].width))
    rivals = [entry[1] for entry in ranked if entry[0] == best]
    if best[1] and len(rivals) > 1:
        raise OutdomainError(
            f"{scan.name}: sheets {listed(rivals)} all have the columns. Set `sheet` to one."
        )
    if any(visible for (visible, _), other, *_ in ranked if other != name):
        scan.findings.note(f"Sheet '{name}' of {scan.name} was read; `sheet` names another.")
    return name, frame, rows


def read_sheet(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    scan.unit = "row"
    data = read_bytes(path)
    try:
        _check_size(io.BytesIO(data), scan)
        book = fastexcel.read_excel(data)
        name, frame, rows = _choose_sheet(book, scan)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise OutdomainError(
            f"{scan.name} is not a workbook that can be opened: it is damaged, protected by a password or "
            "in another format. Save it again as .xlsx or CSV."
        ) from error
    if not rows:
        return
    scan.check_width(frame.width)
    header = find_header(rows, scan.expect, scan.reading.header)
    frame = _unrounded(book, name, frame).with_columns(pl.int_range(1, pl.len() + 1).alias(LINE))
    frame = frame.slice(rows[header.start][0] - (header.cells is None))
    frame = frame.with_columns(cells().str.replace(r"\A(\d{4}-\d\d-\d\d) 00:00:00\z", "${1}"))
    yield from name_columns(frame.iter_slices(BATCH_ROWS) if frame.height else [frame], rows, header, scan)
