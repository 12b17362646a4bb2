"""Writing a table a batch at a time, in such a way that a spreadsheet takes no text for a formula."""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.errors import OutdomainError, suggest
from outdomain.files import atomic
from outdomain.tables.names import suffix

_FORMULA = r"\A\s*(?:=|[-+@]\s*\S)"
_NUMBER = r"\A[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\z"
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767  # Excel's limits
_WIDEST = 70  # characters

Choices = Mapping[str, Sequence[str]]
"""The columns that are to be filled in, each with any values to offer."""


def _defused(cells: pl.Expr) -> pl.Expr:
    """Put an apostrophe, the spreadsheets' mark for text, before what would be run. The reader undoes it."""
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    return pl.when(risky).then("'" + cells).otherwise(cells).replace("", None).name.keep()


def _open(path: Path) -> Any:
    return gzip.open(path, "wb") if path.suffix.lower() == ".gz" else path.open("wb")


def _delimited(separator: str) -> Callable[[Path, Iterator[pl.DataFrame]], None]:
    def write(path: Path, frames: Iterator[pl.DataFrame]) -> None:
        def encoded(frame: pl.DataFrame) -> bytes:
            safe = frame.with_columns(_defused(pl.selectors.string()))
            # Quoting every text keeps it in one cell where a spreadsheet also splits at `;` and tabs.
            return safe.write_csv(
                include_header=False, separator=separator, quote_style="non_numeric"
            ).encode()

        with _open(path) as file:
            for index, frame in enumerate(frames):
                if not index:
                    names = pl.DataFrame({"name": frame.columns}).select(
                        _defused(pl.col("name").replace("", " "))
                    )
                    plain = all(re.fullmatch(r"[\w .:-]+", name) for name in names["name"])
                    header = names.transpose().write_csv(
                        include_header=False, separator=separator, quote_style="never" if plain else "always"
                    )
                    file.write(header.encode())
                file.write(encoded(frame))

    return write


def _json_lines(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    with _open(path) as file:
        for frame in frames:
            file.write(frame.write_ndjson().encode())


def _parquet(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    import pyarrow.parquet as pq

    first = next(frames).to_arrow()
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(frame.to_arrow())


def _lay_out(book: Any, sheet: Any, first: pl.DataFrame, choices: Choices) -> None:
    """Columns that can be read. A sheet with `choices` is to be filled in, so it shows each text whole."""
    sheet.freeze_panes(1, 0)
    wrapped = book.add_format({"text_wrap": True, "valign": "top"}) if choices else None
    for column, cells in enumerate(first.select(pl.selectors.all().cast(pl.String))):
        offered = choices.get(cells.name, ())
        usual = cells.str.len_chars().quantile(0.9) if first.schema[cells.name] == pl.String else 0
        width = max(usual or 0, *map(len, [cells.name, *offered])) + 2
        sheet.set_column(column, column, min(width, _WIDEST), wrapped)
        if offered:
            # A list that is written into the rule itself can hold no comma, and only 255 characters.
            (listing := book.add_worksheet()).hide()
            for row, name in enumerate(offered):
                listing.write_string(row, 0, name)
            rule = {"validate": "list", "source": f"={listing.name}!$A$1:$A${len(offered)}"}
            rule |= {"error_type": "warning", "error_message": "That is not in the list. Keep it anyway?"}
            sheet.data_validation(1, column, _SHEET_ROWS - 1, column, rule)


def _workbook(path: Path, frames: Iterator[pl.DataFrame], choices: Choices | None = None) -> None:
    import xlsxwriter

    with (
        path.open("wb") as file,
        xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book,
    ):
        sheet, line = book.add_worksheet(), 0
        for frame in frames:
            if line == 0:
                _lay_out(book, sheet, frame, choices or {})
            for row in ([frame.columns] if line == 0 else []) + frame.rows():
                for column, value in enumerate(row):
                    if value is None or value == "":
                        continue
                    if isinstance(value, int | float):
                        failed = sheet.write(line, column, value)
                    else:
                        failed = sheet.write_string(line, column, str(value))
                    if failed:
                        raise OutdomainError(
                            f"Row {line + 1} does not fit in a workbook, which holds {_SHEET_ROWS:,} rows "
                            f"and {_CELL_CHARACTERS:,} characters a cell. Write a .csv or .parquet file."
                        )
                line += 1


_WRITERS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a format that is not written or a path that would replace an input."""
    for source in inputs:
        if path.exists() and source.exists() and path.samefile(source):
            raise OutdomainError(f"{path} is the input, which is never overwritten. Choose another name.")
        if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
            raise OutdomainError(f"{path} is inside {source}, which is an input. Choose a place outside it.")
    if path.is_dir():
        raise OutdomainError(f"{path} is a folder. Name a file, such as {path / 'out.csv'}.")
    packed = path.suffix.lower() == ".gz"
    if suffix(path) not in _WRITERS or (packed and suffix(path) in (".parquet", ".xlsx")):
        raise OutdomainError(
            f"Cannot tell a format from the name {path.name}. {suggest(path.suffix, _WRITERS)}"
        )


def write_table(path: Path, frames: Iterable[pl.DataFrame], choices: Choices | None = None) -> None:
    """Write one or more frames with the same columns, atomically, in the format that the suffix names."""
    check_output(path)
    with atomic(path) as partial:
        if suffix(path) == ".xlsx":
            _workbook(partial, iter(frames), choices)
        else:
            _WRITERS[suffix(path)](partial, iter(frames))
