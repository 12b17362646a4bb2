"""JSON, JSON Lines, parquet and Arrow: formats whose records name their own fields."""

import gc
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

import jiter
import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.grid import BATCH_ROWS, Scan
from outdomain.tables.header import unnamed
from outdomain.tables.nested import frame_of
from outdomain.tables.packed import inner_suffix, open_bytes, read_bytes
from outdomain.tables.text import BLOCK, decoded

_BETWEEN = re.compile(r"[\s,\ufeff]*")
_HELD = 2**17  # characters of records that make a frame
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)  # Decimal keeps 1.10 apart from 1.1


def _too_deep(scan: Scan) -> OutdomainError:
    return OutdomainError(
        f"{scan.name} is nested too deeply: the limit is {limits.DEPTH} levels. Export flatter records."
    )


def _check_depth(value: Any, scan: Scan) -> None:
    level = [value]
    for _ in range(limits.DEPTH + 1):
        held = [part.values() if type(part) is dict else part for part in level if type(part) in (dict, list)]
        if not held:
            return
        level = list(chain.from_iterable(held))
    raise _too_deep(scan)


def _check_size(unfinished: int, text: str, scan: Scan) -> None:
    """Before `text` is parsed. Each of its parts takes some 80 bytes, however short it is written."""
    parts = sum(map(text.count, "[{,")) if len(text) > limits.PARTS else 0
    if unfinished > limits.WHOLE_FILE or parts > limits.PARTS:
        raise OutdomainError(
            f"{scan.name} has a JSON value over the limit of {limits.WHOLE_FILE >> 20} MB or "
            f"{limits.PARTS:,} parts. Save it as JSON Lines, a record on each line."
        )


def _at_once(text: str, gap: str) -> list[Any]:
    """The values that `gap` separates, or none if they are not well formed or are nested too deeply."""
    with suppress(ValueError, ArithmeticError):
        listed = text if "," in gap else text.replace("\n", ",\n")
        return jiter.from_json(f"[{listed}]".encode(), float_mode="decimal", cache_mode="keys")
    return []


def _line_at(offset: int, pieces: Iterator[str]) -> int:
    line = 1
    while offset > 0 and (piece := next(pieces, None)) is not None:
        line, offset = line + piece.count("\n", 0, offset), offset - len(piece)
    return line


def _values(path: Path, scan: Scan, by_line: bool) -> Iterator[tuple[list[Any], int]]:
    """A file's values, some at a time with their size, whether they are in one array or in a sequence.

    One value is parsed alone, which shows how the next begins. All up to the last such beginning are then
    tried at once, which is several times quicker.
    """
    pieces = decoded(path, scan.reading.encoding)
    buffer, ended = next(pieces), False
    passed = blank = alone_until = 0
    opening = re.match(r"\s*\[(?=\s*\{)" if by_line else r"\s*\[", buffer)
    at, in_array = opening.end() if opening else 0, bool(opening)
    while True:
        end, at = at, _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
        if in_array and buffer[at : at + 1] == "]":
            at, in_array = at + 1, False
            continue
        if end and at >= alone_until:
            cut = buffer.rfind(buffer[end - 1 : at + 6], at) + 1
            if cut and (values := _at_once(buffer[at:cut], buffer[end:at])):
                yield values, cut - at
                at = cut
                continue
            alone_until = cut or len(buffer)
        try:
            value, end = _DECODER.raw_decode(buffer, at)
            if end < len(buffer) or ended:
                if buffer.count("[", at, end) + buffer.count("{", at, end) > limits.DEPTH:
                    _check_depth(value, scan)
                yield [value], end - at
                at = end
                continue
        except json.JSONDecodeError as error:
            if ended and at == len(buffer) and not in_array:
                return
            if ended or (error.pos < len(buffer) - 20 and not error.msg.startswith("Unterminated")):
                cause = "it ends too early" if error.pos == len(buffer) else error.msg.lower()
                line = _line_at(passed + error.pos, decoded(path, scan.reading.encoding))
                raise OutdomainError(
                    f"{scan.name}, line {line} is not valid JSON "
                    f"({cause.removesuffix(' at')}). Correct or remove that line."
                ) from error
        except RecursionError as error:
            raise _too_deep(scan) from error
        except (ValueError, ArithmeticError) as error:
            raise OutdomainError(f"{scan.name} has a number that is too large. Put it in quotes.") from error
        # A long value is parsed again from its start, so what is held doubles each time.
        more = list(islice(pieces, 1 + (len(buffer) - at) // BLOCK))
        blank = blank + len(buffer) if at == len(buffer) and not end else 0
        _check_size(max(len(buffer) - at, blank), buffer := "".join([buffer[at:], *more]), scan)
        passed, ended, at, alone_until = passed + at, not more, 0, 0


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
        named = [name for name in scan.expect if not name.isdecimal()]
        if any(name.partition(".")[0] in values[0] or name in values[0] for name in named):
            return values
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    return [document]


def _frame(records: list[Any], first: int, scan: Scan) -> pl.DataFrame:
    if set(map(type, records)) != {dict}:
        for index, record in enumerate(records):
            if isinstance(record, list):
                records[index] = {unnamed(position): value for position, value in enumerate(record)}
            elif not isinstance(record, dict):
                records[index] = {"text": record}
    return frame_of(records, first, scan)


def _frames(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    by_line = inner_suffix(path) != ".json"
    records: list[Any] = []
    first, size = 1, 0
    for values, length in _values(path, scan, by_line):
        records += values
        values.clear()
        if (size := size + length) > _HELD and (first > 1 or len(records) > 1):
            frame = _frame(records, first, scan)
            records, first, size = [], first + frame.height, 0
            yield frame
    if first == 1 and len(records) == 1 and not by_line:
        records = _unwrap(records[0], scan)
    if records:
        yield _frame(records, first, scan)


def read_json(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    """Parsed JSON has no cycles, and to search it for them would take a third of the time."""
    scan.unit, frames = "record", _frames(path, scan)
    while True:
        collecting = gc.isenabled()
        gc.disable()
        try:
            frame = next(frames, None)
        finally:
            if collecting:
                gc.enable()
        if frame is None:
            return
        yield frame


def read_columnar(path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    scan.unit, first, kind = "record", 1, inner_suffix(path)
    try:
        with open_bytes(path) as file:
            source = file if isinstance(file, io.BufferedReader) else io.BytesIO(read_bytes(path))
            table = pl.read_ipc_stream(source).lazy() if kind == ".arrow" else pl.scan_parquet(source)
            for batch in table.collect_batches(chunk_size=BATCH_ROWS):
                if batch.height:
                    yield frame_of(batch.to_struct(), first, scan)
                    first += batch.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        what = "an Arrow stream" if kind == ".arrow" else "a parquet file"
        raise OutdomainError(f"{scan.name} is not {what} that can be read: {error}") from error
