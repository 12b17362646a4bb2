"""A file, or what a Python program holds, as batches of rows for a saved model."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from outdomain.classifiers.card import Card
from outdomain.classifiers.deployment.survey import Survey, survey, survey_frame
from outdomain.errors import OutdomainError, suggest
from outdomain.features.rows import CHUNK
from outdomain.runtime import progress
from outdomain.tables.frames import are_records, is_table, to_polars
from outdomain.tables.grid import LINE
from outdomain.tables.header import find_column
from outdomain.tables.settings import Reading


def _as_frame(data: Any, labels: Any = None) -> pl.DataFrame:
    if not is_table(data) and not isinstance(data, Mapping):
        if isinstance(data, set | frozenset | bytes) or not hasattr(data, "__iter__"):
            raise OutdomainError(f"Give a path, a list of texts or a frame, not a {type(data).__name__}.")
        data = rows if are_records(rows := list(data)) else {"text": rows}
    if not (frame := to_polars(data)).width:
        raise OutdomainError("The frame has no columns.")
    if labels is None:
        return frame
    if isinstance(labels, str) or is_table(labels) or not hasattr(labels, "__iter__"):
        raise OutdomainError('Give a list of labels, or name their column, as in label="category".')
    return to_polars(frame.to_dict() | {"label": list(labels)})


def surveyed(
    data: Any, card: Card, text: Any, options: Mapping[str, Any], also: Sequence[str] = (), labels: Any = None
) -> Survey:
    """A string is a path. `also` names further columns that the file may have."""
    for name in options.keys() - Reading.model_fields.keys():
        raise OutdomainError(
            f"There is no option '{name}'. {suggest(name, ['text', 'label', *Reading.model_fields])}"
        )
    try:
        Reading.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        raise OutdomainError(f"`{first['loc'][0]}`: {first['msg'].removeprefix('Value error, ')}.") from None
    if not isinstance(data, str | PathLike):
        return survey_frame(_as_frame(data, labels), card, text, also)
    if labels is not None:
        raise OutdomainError('With a file, name its column of labels, as in label="category".')
    if len(str(data)) > 1000 or not Path(data).expanduser().exists():
        raise OutdomainError(f"{str(data)[:200]} does not exist. To give texts, put them in a list.")
    return survey(Path(data).expanduser(), card, text, dict(options), also)


def trees_column(found: Survey, card: Card, trees: str | None) -> str | None:
    return card.trees_column and find_column(trees or card.trees_column, found.columns, found.name, "trees")


def batches(found: Survey) -> Iterator[pl.DataFrame]:
    """Every column and LINE, a few rows at a time. An input with no rows gives one empty batch."""
    nothing = pl.DataFrame(schema=dict.fromkeys(found.columns, pl.String) | {LINE: pl.Int64})
    steps = (step for frame in found.start()[1] for step in frame.iter_slices(CHUNK))
    count = sum(-(-height // CHUNK) for height in found.heights)
    for step in progress(steps if count else [nothing], f"Batches of {CHUNK} rows", count):
        yield pl.concat([nothing, step], how="diagonal_relaxed").select(pl.selectors.by_name(nothing.columns))
