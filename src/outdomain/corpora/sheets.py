"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from outdomain.corpora import limits
from outdomain.corpora.findings import listed
from outdomain.corpora.grid import BATCH_ROWS, LINE, Scan, cells, name_columns
from outdomain.corpora.header import Row, filled, find_header, match_column
from outdomain.errors import OutdomainError

_MOST_CELLS = 20_000_000
_RANGE = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def _check_size(path: Path, scan: Scan) -> None:
    """A sheet is loaded whole, as a dense grid, so a small file can ask for a great deal of memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".xml")]
        if sum(member.file_size for member in members) > limits.BYTES:
            raise OutdomainError(f"{scan.name} unpacks to over {limits.BYTES >> 20} MB. Save it as CSV.")
        for member in members:
            with archive.open(member) as file:
                corner = _RANGE.search(file.read(4096))
            width = sum(26**i * (letter - 64) for i, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and width * int(corner[2]) > _MOST_CELLS:
                raise OutdomainError(
                    f"{scan.name} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, over the "
                    f"limit of {_MOST_CELLS:,} cells. Delete the unused rows and columns, or save it as CSV."
                )


def _load(book: fastexcel.ExcelReader, name: str) -> tuple[bool, pl.DataFrame, list[Row]]:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    frame = sheet.to_polars().select(pl.all().fill_null(""))
    if frame.is_empty():
        return False, frame, []
    rows = [(line, list(row)) for line, row in enumerate(frame.head(1000).iter_rows(), 1) if filled(row)]
    return sheet.visible == "visible", frame, rows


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
    return name, frame, rows


def read_sheet(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    scan.unit = "row"
    try:
        _check_size(path, scan)
        book = fastexcel.read_excel(path.read_bytes())
        name, frame, rows = _choose_sheet(book, scan)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, OSError) as error:
        raise OutdomainError(
            f"{scan.name} is not a workbook that can be opened: it is damaged, protected by a password or "
            "in another format. Save it again as .xlsx or CSV."
        ) from error
    if not rows:
        return
    if len(book.sheet_names) > 1:
        scan.findings.note(f"Sheet '{name}' of {scan.name} was read; `sheet` names another.")
    scan.check_width(frame.width)
    header = find_header(rows, scan.expect, scan.reading.header)
    frame = frame.with_columns(pl.int_range(1, pl.len() + 1).alias(LINE))
    frame = frame.slice(rows[header.start][0] - (header.cells is None))
    frame = frame.with_columns(cells().str.replace(r"\A(\d{4}-\d\d-\d\d) 00:00:00\z", "${1}"))
    yield from name_columns(frame.iter_slices(BATCH_ROWS) if frame.height else [frame], rows, header, scan)
