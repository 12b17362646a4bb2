"""Tables that a Python program holds: those of pandas, polars, Arrow and Hugging Face datasets.

None of those libraries is imported here but polars and Arrow, so none of the others has to be installed.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.grid import LINE, Scan
from outdomain.tables.header import find_column
from outdomain.tables.nested import frame_of
from outdomain.tables.reader import joined_texts


def _as_text(value: Any) -> str | None:
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT")):
        return None
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # half of an emoji


def _series(name: str, values: Any) -> pl.Series:
    """With its own type if it has one that a file can hold, and otherwise as text."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    import pyarrow as pa

    with suppress(pa.ArrowException, pl.exceptions.PolarsError, OverflowError, UnicodeError):
        array = pa.array(values, from_pandas=True)
        held = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(held, pa.BaseExtensionType):  # such as pandas' periods and intervals
            return pl.Series(name, array)
    return pl.Series(name, list(map(_as_text, values)), pl.String)


def _from_columns(columns: list[tuple[Any, Any]]) -> pl.DataFrame:
    names = [str(name) for name, _ in columns]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise OutdomainError(f"Several columns are called {listed(twice)}. Rename them, or keep one.")
    for name, values in columns:
        if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
            raise OutdomainError(
                f"Column '{name}' is a single value. Give a list, with a value for each row."
            )
    if len({len(values) for _, values in columns}) > 1:
        lengths = ", ".join(f"'{name}' has {len(values):,}" for name, values in columns)
        raise OutdomainError(f"The columns must have as many rows as each other, but {lengths}.")
    return pl.DataFrame([_series(str(name), values) for name, values in columns])


def _from_dataset(dataset: Any) -> pl.DataFrame:
    """A `ClassLabel` holds positions among its names, and -1 where a row has no label."""
    frame = pl.DataFrame(dataset.with_format("arrow")[:])
    for name, feature in dataset.features.items():
        inner = getattr(feature, "feature", None)
        if names := getattr(inner or feature, "names", None):
            position = pl.element() if inner else pl.col(name)
            named = position.replace_strict(dict(enumerate(names)), default=None, return_dtype=pl.String)
            frame = frame.with_columns(pl.col(name).list.eval(named.drop_nulls()) if inner else named)
    return frame


def are_records(data: Any) -> bool:
    """Whether it is a list with a dict for each row, as `json.load` gives."""
    return isinstance(data, list | tuple) and bool(data) and all(isinstance(row, Mapping) for row in data)


def to_polars(data: Any) -> pl.DataFrame:
    """The same rows and columns. A named pandas index comes last, and categories become their values."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame) or hasattr(data, "to_batches"):  # an Arrow table
        frame = pl.DataFrame(data)
    elif hasattr(data, "with_format") and hasattr(data, "num_rows") and hasattr(data, "features"):
        frame = _from_dataset(data)
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        levels = [name for name in data.index.names if name is not None and name not in data.columns]
        frame = _from_columns(
            [*data.items(), *((name, data.index.get_level_values(name)) for name in levels)]
        )
    elif isinstance(data, Mapping):
        frame = _from_columns(list(data.items()))
    elif are_records(data):
        names = dict.fromkeys(name for record in data for name in record)
        frame = _from_columns([(name, [record.get(name) for record in data]) for name in names])
    else:
        raise OutdomainError(
            f"Give a pandas or polars DataFrame, or a Hugging Face Dataset, not a {type(data).__name__}. "
            'For two lists, give {"text": texts, "label": labels}. Load a streamed dataset whole.'
        )
    # Parquet cannot hold Python objects.
    objects = [_series(column.name, column.to_list()) for column in frame if column.dtype == pl.Object]
    return frame.with_columns(objects).with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))


def is_table(data: Any) -> bool:
    """Whether it is a whole table, and not one column."""
    return isinstance(data, pl.LazyFrame) or hasattr(data, "columns") or hasattr(data, "column_names")


def texts_in(data: Any, columns: Sequence[str]) -> pl.Series:
    """One text from each row of some columns, joined as in a file."""
    scan = Scan("The table", expect=columns, only=columns)
    frame = frame_of(to_polars(data).to_struct(), 1, scan).drop(LINE)
    found = [frame[find_column(name, frame.columns, scan.name, paths=scan.paths)] for name in columns]
    return joined_texts(found, lambda row: f"Row {row + 1}")
