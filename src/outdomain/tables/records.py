"""JSON, JSON Lines and parquet: formats whose records name their own fields."""

import io
import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.grid import BATCH_ROWS, BATCH_SIZE, LINE, Scan
from outdomain.tables.header import unnamed
from outdomain.tables.text import open_text, suffix

_BETWEEN = re.compile(r"[\s,\ufeff]*")
_SURROGATE = re.compile("[\ud800-\udfff]")  # half of an emoji, where a text was cut short
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)  # Decimal keeps 1.10 apart from 1.1


def _cell(value: Any) -> str:
    """A value as text. `1`, `1.0` and `"1"` are one value, and a list of one stands for its element."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if value is None or value == [] or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list) and len(value) == 1:
        return _cell(value[0])
    if isinstance(value, float | Decimal) and -(10**18) < value < 10**18 and value == int(value):
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return _cell(json.dumps(value, ensure_ascii=False, default=_plain))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def _values(stream: io.TextIOWrapper, scan: Scan, by_line: bool) -> Iterator[tuple[Any, int]]:
    """Each value of a file and its size, streamed, whether the values are in one array or in a sequence."""
    buffer, at, lines, ended = stream.read(BATCH_SIZE), 0, 1, False
    opening = re.match(r"\s*\[(?=\s*\{)" if by_line else r"\s*\[", buffer)
    at, in_array = opening.end() if opening else 0, bool(opening)
    while True:
        at = _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
        if in_array and buffer[at : at + 1] == "]":
            at, in_array = at + 1, False
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, at)
            if end < len(buffer) or ended:
                yield value, end - at
                at = end
                continue
        except json.JSONDecodeError as error:
            if ended and at == len(buffer) and not in_array:
                return
            if ended or (error.pos < len(buffer) - 20 and not error.msg.startswith("Unterminated")):
                cause = "it ends too early" if error.pos == len(buffer) else error.msg.lower()
                raise OutdomainError(
                    f"{scan.name}, line {lines + error.lineno - 1} is not valid JSON "
                    f"({cause.removesuffix(' at')}). Correct or remove that line."
                ) from error
        except (RecursionError, ValueError, ArithmeticError) as error:
            raise OutdomainError(
                f"{scan.name} has a value that is nested too deeply or too large."
            ) from error
        if len(buffer) - at > limits.WHOLE_FILE:
            raise OutdomainError(
                f"{scan.name} has a JSON value over the limit of {limits.WHOLE_FILE >> 20} MB. "
                "Save it as JSON Lines, a record on each line."
            )
        more = stream.read(max(BATCH_SIZE, len(buffer) - at))
        buffer, at, lines, ended = buffer[at:] + more, 0, lines + buffer.count("\n", 0, at), not more


def _unwrap(document: Any, scan: Scan) -> list[Any]:
    """The records in a file's only value, in any of the shapes that data-frame libraries write."""
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(data := document.get("data"), list):
        names = [str(name) for name in document["columns"]]
        if all(isinstance(row, list) and len(row) == len(names) for row in data):
            return [dict(zip(names, row, strict=True)) for row in data]
    tables = [value for value in values if value and isinstance(value, list) and isinstance(value[0], dict)]
    if len(tables) > 1:
        raise OutdomainError(f"{scan.name} holds several lists of records. Save each in a file of its own.")
    if tables:
        return tables[0]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):
        if any(name in values[0] for name in scan.expect if not name.isdecimal()):
            return values
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    return [document]


def _frame(records: list[Any], first: int, scan: Scan) -> pl.DataFrame:
    for index, record in enumerate(records):
        if isinstance(record, list):
            records[index] = {unnamed(position): value for position, value in enumerate(record)}
        elif not isinstance(record, dict):
            records[index] = {"text": record}
    names = {name: None for record in records for name in record} or {"text": None}
    scan.check_width(len(names))
    columns = {_cell(name): [_cell(record.get(name)) for record in records] for name in names}
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return frame.with_columns(pl.int_range(first, first + len(records)).alias(LINE))


def read_json(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    scan.unit = "record"
    by_line = suffix(path) != ".json"
    with open_text(path, scan.reading.encoding) as stream:
        records: list[Any] = []
        first, size = 1, 0
        for value, length in _values(stream, scan, by_line):
            if len(records) == BATCH_ROWS or (size > BATCH_SIZE and records):
                yield _frame(records, first, scan)
                records, first, size = [], first + len(records), 0
            records.append(value)
            size += length
    if first == 1 and len(records) == 1 and not by_line:
        records = _unwrap(records[0], scan)
    if records:
        yield _frame(records, first, scan)


def read_parquet(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def strings(column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype.is_float() or column.dtype in (pl.Binary, pl.Duration):
            return pl.Series(column.name, [_cell(value) for value in column.to_list()], pl.String)
        return column.cast(pl.String).fill_null("")

    scan.unit, first = "record", 1
    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            scan.check_width(len(parquet.schema_arrow))
            for batch in parquet.iter_batches(batch_size=1024):
                frame = pl.DataFrame([strings(column) for column in pl.DataFrame(batch)])
                yield frame.with_columns(pl.int_range(first, first + frame.height).alias(LINE))
                first += frame.height
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        raise OutdomainError(f"{scan.name} is not a parquet file that can be read: {error}") from error
