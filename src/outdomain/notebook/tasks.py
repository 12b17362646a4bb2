"""From the tables and keywords that `compare` is given to files and a config."""

import json
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.config.settings import Config, Task
from outdomain.corpora.parts import PART_NAMES
from outdomain.errors import OutdomainError, suggest
from outdomain.tables.findings import listed
from outdomain.tables.frames import is_table, to_polars
from outdomain.tables.header import match_column

_TASK_KEYS = [key for key in Task.model_fields if key != "data"]
_RUN_KEYS = [key for key in Config.model_fields if key not in ("tasks", "stories", "study", "local_copy")]
_COLUMN_KEYS = ("text", "label", "group", "time", "trees")


def _plain(value: Any) -> Any:
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays
        return value.tolist()
    if isinstance(value, Iterable) and not (is_table(value) or isinstance(value, bytes)):
        return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    raise TypeError(type(value).__name__)


def split_settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The task's settings and the run's, as values that a config can hold."""
    task, run = dict[str, Any](), dict[str, Any]()
    for key, value in given.items():
        if key not in (known := [*_TASK_KEYS, *_RUN_KEYS]):
            raise OutdomainError(f"compare takes no `{key}`. {suggest(key, known)}")
        try:
            plain = json.loads(json.dumps(value, default=_plain))
        except TypeError as error:
            raise OutdomainError(
                f"`{key}` takes names, numbers, lists and dicts, as in a config, and not a {error}."
            ) from None
        if key in _COLUMN_KEYS and (isinstance(value, pl.Series) or hasattr(value, "iloc")):
            raise OutdomainError(f'`{key}` takes the name of a column, as in {key}="name", not its values.')
        if plain is not None:
            (task if key in _TASK_KEYS else run)[key] = plain
    return task, run


def _by_position(name: Any, columns: list[str]) -> Any:
    """pandas may call its columns 0, 1 and 2, which a config would take for their places, from 1."""
    if isinstance(name, list):
        return [_by_position(each, columns) for each in name]
    return columns.index(str(name)) + 1 if str(name).isdecimal() and str(name) in columns else name


def _labels(frame: pl.DataFrame, task: Mapping[str, Any]) -> pl.Series:
    found = match_column(str(_by_position(task.get("label", "label"), frame.columns)), frame.columns)
    return frame[found[0]] if found else pl.Series()


def _label_type(labels: pl.Series) -> str:
    if labels.dtype == pl.List:
        labels = labels.explode(empty_as_null=False)
    if labels.dtype == pl.Boolean:
        return "boolean"
    # pandas turns integers into floats once their column has a gap.
    is_whole = labels.dtype.is_numeric() and (labels.drop_nans() % 1 == 0).all()
    return "integer" if is_whole else "text"


def _parts(splits: Mapping[str, Any], task: Mapping[str, Any], notes: list[str]) -> dict[str, pl.DataFrame]:
    """A dataset's splits as a task's parts."""
    parts, names = dict[str, pl.DataFrame](), dict[str, str]()
    unknown = [str(name) for name in splits if str(name).lower() not in PART_NAMES]
    for name in (name for name in splits if str(name) not in unknown):
        frame, part = to_polars(splits[name]), PART_NAMES[str(name).lower()]
        if names.setdefault(part, name) != name:
            raise OutdomainError(
                f"'{names[part]}' and '{name}' are the same kind of split. Give one of them."
            )
        parts[part] = frame
    labelled = [part for part, frame in parts.items() if _labels(frame, task).count()]
    for part in [part for part in parts if "train" in labelled and part not in labelled]:
        notes.append(f"The split '{names[part]}' has no labels, so it is left out.")
        del parts[part]
    if len(splits) == 1 and unknown:
        return {"train": to_polars(*splits.values())}
    if "train" not in parts or (unknown and len(parts) == 1):
        raise OutdomainError(
            f"Of the splits {listed(map(str, splits))}, say which to train and test on, as in "
            'compare({"train": data["a"], "test": data["b"]}).'
        )
    if unknown:
        notes.append(f"Only train, validation and test are used, and not {listed(unknown)}.")
    if "dev" in parts and "test" not in parts:
        notes.append(f"The models are tested on '{names['dev']}'.")
        parts["test"] = parts.pop("dev")
    return parts


def _is_bulk(dtype: Any) -> bool:
    """Pictures, sound and vectors, which are no task's text, label, group or date."""
    if isinstance(dtype, pl.List | pl.Array):
        return dtype.inner.is_float() or _is_bulk(dtype.inner)
    if isinstance(dtype, pl.Struct):  # parquet cannot hold one with no fields
        return not dtype.fields or any(_is_bulk(field.dtype) for field in dtype.fields)
    return dtype == pl.Binary


def saved_task(data: Any, task: dict[str, Any], stem: Path, notes: list[str]) -> dict[str, Any]:
    """Save a table, or each of its splits, as parquet; and give the settings of a task that reads it."""
    if isinstance(data, str | PathLike):
        return task | {"data": fspath(data)}
    has_splits = isinstance(data, Mapping) and data and all(map(is_table, data.values()))
    parts = _parts(data, task, notes) if has_splits else {"train": to_polars(data)}
    columns, paths = parts["train"].columns, {}
    given = [task.get(key, key) for key in _COLUMN_KEYS]
    named = {str(name).partition(".")[0] for n in given for name in (n if isinstance(n, list) else [n])}
    for part, frame in parts.items():
        if frame.is_empty():
            raise OutdomainError(f"{f'The split {part!r}' if has_splits else 'The table'} has no rows.")
        paths[part] = f"{stem}{f'-{part}' * (len(parts) > 1)}.parquet"
        bulk = [name for name, dtype in frame.schema.items() if _is_bulk(dtype) and name not in named]
        frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in bulk)
        frame.rechunk().write_parquet(paths[part])  # the same rows must give the same bytes, for reuse
    labels = _labels(parts["train"], task)
    found: dict[str, Any] = {"label_type": _label_type(labels)}
    if labels.dtype == pl.List and (labels.list.len() != 1).any():
        found["multi_label"] = True
    if isinstance(positive := task.get("positive"), float) and positive.is_integer():
        task = task | {"positive": int(positive)}
    task = task | {key: _by_position(task[key], columns) for key in _COLUMN_KEYS if key in task}
    return found | task | {"data": paths if len(paths) > 1 else paths["train"]}
