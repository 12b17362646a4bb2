"""Held-out predictions of several folds, as one set to weigh an ensemble or tune a threshold on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.classifiers.base import Pooled
from outdomain.classifiers.card import Card
from outdomain.corpora.label_sets import targets, within
from outdomain.tables import parquet

_MOST_SCORES = 2_000_000  # of each model


def _held_out(
    path: Path, parts: list[str], rows: pl.DataFrame, *columns: str
) -> tuple[list[str], pl.DataFrame]:
    """A model's classes, and its lines for `rows`. One of a class that it never saw can teach nothing."""
    known = Card.model_validate_json(parquet.read_metadata(path)["card"]).classes
    lines = parquet.read(path, ["id", "part", *columns]).filter(pl.col("part").is_in(parts))
    return known, lines.join(rows.filter(within(rows["label"], known)), "id")


def _scores(paths: Sequence[Path], parts: list[str], rows: pl.DataFrame, classes: list[str]) -> np.ndarray:
    """Each row's first prediction. A class that its model did not know has 0."""
    found = np.zeros((len(rows), len(classes)), np.float32)
    for path in reversed(paths):
        known, lines = _held_out(path, parts, rows.with_row_index("row"), "scores")
        position = {name: column for column, name in enumerate(known)}
        scores = np.pad(lines["scores"].list.to_array(len(known)).to_numpy(), ((0, 0), (0, 1)))
        found[lines["row"].to_numpy()] = scores[:, [position.get(name, -1) for name in classes]]
    return found


def pooled(
    predictions: Mapping[str, Sequence[Path]], parts: list[str], rows: pl.DataFrame, classes: list[str]
) -> Pooled | None:
    """What each model answered on those of `rows` that lay in `parts` of the same folds."""
    if not (first := next(iter(predictions.values()), None)):
        return None
    rows = rows.select("id", "label").filter(within(rows["label"], classes))
    held = pl.concat(_held_out(path, parts, rows)[1] for path in first)
    rows = rows.join(held, "id", "semi", maintain_order="left")
    if rows.is_empty():
        return None
    if len(rows) > (most := _MOST_SCORES // len(classes)):
        rows = rows.sample(most, seed=0)
    labels = targets(rows["label"], classes)
    return Pooled(labels, {name: _scores(own, parts, rows, classes) for name, own in predictions.items()})
