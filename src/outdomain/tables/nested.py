"""From records, whose values may hold further values, to columns of strings. A dotted path is a column."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from outdomain.tables.grid import LINE, Scan
from outdomain.tables.header import match_column
from outdomain.tables.text import fold

Values = list[Any] | pl.Series  # one for each record: as parsed from JSON, or as parquet holds them

_SURROGATE = re.compile("[\ud800-\udfff]")  # half of an emoji, where a text was cut short
_POSITION = re.compile(r"-?\d{1,9}")
_EXPLORED, _MOST_PATHS, _MOST_STEPS = 100, 200, 12


def _cell(value: Any) -> str:
    """A value as text. `1`, `1.0` and `"1"` are one value, and a list of one stands for its element."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list) and len(value) < 2:
        return _cell(value[0]) if value else ""
    if value is None or (isinstance(value, float | Decimal) and math.isnan(value)):
        return ""
    if isinstance(value, float | Decimal) and -(10**18) < value < 10**18 and value == int(value):
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return _cell(json.dumps(value, ensure_ascii=False, default=_plain))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _plain(value: Any) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def _cells(values: Values) -> pl.Series:
    if isinstance(values, pl.Series):
        if values.dtype == pl.List and not (values.list.len() > 1).any():
            return _cells(values.list.first())
        if not (
            values.dtype.is_nested() or values.dtype.is_float() or values.dtype in (pl.Binary, pl.Duration)
        ):
            return values.cast(pl.String).fill_null("")
        values = values.to_list()
    elif (kinds := set(map(type, values))) == {list} and set(map(len, values)) == {1}:
        return _cells(list(chain.from_iterable(values)))
    elif kinds <= {str, int}:
        with suppress(UnicodeError):
            return pl.Series(list(map(str, values)) if int in kinds else values, dtype=pl.String)
    return pl.Series(list(map(_cell, values)), dtype=pl.String)


def _fields(values: Values) -> list[str]:
    if isinstance(values, pl.Series):
        return values.struct.fields if values.dtype == pl.Struct else []
    records = values if set(map(type, values)) == {dict} else [v for v in values if isinstance(v, dict)]
    alike = records and len(set().union(*records)) == len(records[0])
    return list(records[0] if alike else dict.fromkeys(chain.from_iterable(records)))


def _field(values: Values, name: str) -> Values:
    if isinstance(values, pl.Series):
        return values.struct.unnest()[name]
    with suppress(TypeError):
        return list(map(dict.get, values, repeat(name)))
    return [value.get(name) if isinstance(value, dict) else None for value in values]


def _elements(values: Values, position: int) -> tuple[Values, int]:
    """What each list holds at a position, and the length of the longest."""
    if isinstance(values, pl.Series):
        if values.dtype != pl.List:
            return [], 0
        return values.list.get(position, null_on_oob=True), values.list.len().max() or 0  # type: ignore[return-value]
    least = position + 1 if position >= 0 else -position
    if set(map(type, values)) == {list} and min(lengths := set(map(len, values))) >= least:
        return list(map(itemgetter(position), values)), max(lengths)
    sizes = [len(value) if type(value) is list else 0 for value in values]
    return [v[position] if n >= least else None for v, n in zip(values, sizes, strict=True)], max(sizes)


def _listed(values: Values) -> list[Any]:
    return values.to_list() if isinstance(values, pl.Series) else values


def _first_with(value: Any, key: str, wanted: str) -> Any:
    records = (part for part in value if isinstance(part, dict)) if isinstance(value, list) else ()
    return next((part for part in records if _cell(part.get(key)) == wanted), None)


def _follow(values: Values, path: str, above: str, passed: list[str]) -> Values | None:
    """What a path leads to, if any record has it. `passed` gets the lists that hold more than it takes."""
    if not path:
        return values
    step, _, rest = path.partition(".")
    if _POSITION.fullmatch(step):
        elements, longest = _elements(values, int(step))
        passed += [above] * (longest > 1)
        if longest:
            return _follow(elements, rest, f"{above}.{step}", passed)
    key, chooses, wanted = step.partition("=")
    if chooses and any(found := [_first_with(value, key, wanted) for value in _listed(values)]):
        return _follow(found, rest, f"{above}.{step}", passed)
    # Most often the first record has the field, spelt as it is given, and the others need not be searched.
    for name in [step] if step in _fields(values[:1]) else _fields(values):
        if (rest_of_path := _after(name, path)) is not None:
            return _follow(_field(values, name), rest_of_path, f"{above}.{name}", passed)
    return None


def _after(name: str, path: str) -> str | None:
    """What is left of a path that starts with a name, which may itself hold dots."""
    steps, count = path.split("."), name.count(".") + 1
    return ".".join(steps[count:]) if fold(".".join(steps[:count])) == fold(name) else None


def _steps(parts: list[Any]) -> dict[str, Any]:
    """Answers to several questions come in any order, and are told apart by their names."""
    names = [part.get("from_name") if isinstance(part, dict) else None for part in parts]
    if all(isinstance(name, str) and "." not in name for name in names) and len(set(names)) > 1:
        return {f"from_name={name}": part for name, part in zip(names, parts, strict=True)}
    return {"0": parts[0]}


def _paths(value: Any, path: str) -> Iterator[str]:
    """The paths to a value's plain parts, through the first element of each list of records."""
    if path.count(".") > _MOST_STEPS:
        return
    if isinstance(value, dict):
        if value and all(isinstance(part, int | float | Decimal) for part in value.values()):
            yield path  # a score for each class
            value = value if len(value) < 20 else {}
        for name, part in value.items():
            yield from _paths(part, f"{path}.{name}")
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        for step, part in _steps(value).items():
            yield from _paths(part, f"{path}.{step}")
    elif value is not None and value != []:
        yield path


def frame_of(records: Values, first: int, scan: Scan) -> pl.DataFrame:
    """A column for each field and each path that the scan asks for. `first` numbers the first record."""
    names = _fields(records) or ["text"]
    scan.check_width(len(names))
    if scan.flatten or first == 1:
        sample = records[:: math.ceil(len(records) / _EXPLORED)] if scan.flatten else records[:5]
        found = (path for record in sample for name, part in record.items() for path in _paths(part, name))
        scan.paths = list(dict.fromkeys(chain(scan.paths, found)))[:_MOST_PATHS]
    needed = {found for name in scan.only for found in match_column(name, names)} if scan.only else set(names)
    if scan.flatten:  # a field that holds records is read through its paths
        needed -= {path.partition(".")[0] for path in scan.paths} - {*scan.paths, *scan.expect}
    columns = {name: _field(records, name) if name in needed else None for name in names}
    for path in dict.fromkeys([*scan.expect, *(scan.paths if scan.flatten else ())]):
        passed: list[str] = []
        if "." not in path or match_column(path, list(columns)):
            continue
        if (values := _follow(records, path, "", passed)) is not None:
            columns[path] = values
            for above in passed:
                scan.findings.note(
                    f"In {scan.name}, '{above[1:]}' has several elements, and '{path}' reads one of them."
                )
    empty = pl.Series([""]).new_from_index(0, len(records))
    frame = {_cell(name): empty if values is None else _cells(values) for name, values in columns.items()}
    return pl.DataFrame(frame | {LINE: np.arange(first, first + len(records))})
