"""A column of labels, which holds a string a row, or in a multi-label task a sorted list of them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

SETS = pl.List(pl.String)
NO_LABEL = "(no label)"


def is_multi(labels: pl.Series) -> bool:
    return labels.dtype == pl.List


def flat(labels: pl.Series) -> pl.Series:
    """Every label of every row."""
    return labels.explode(empty_as_null=False, keep_nulls=False) if is_multi(labels) else labels


def rows_of(labels: pl.Series) -> np.ndarray:
    """The row of each entry of `flat`."""
    return np.arange(len(labels)).repeat(labels.list.len().to_numpy() if is_multi(labels) else 1)


def classes_of(labels: pl.Series) -> list[str]:
    return sorted(flat(labels).unique())


def class_sizes(labels: pl.Series) -> dict[str, int]:
    """Each class's rows, the largest first."""
    sizes = flat(labels).to_frame("label").group_by("label").len()
    return dict(sizes.sort("len", "label", descending=[True, False]).rows())


def within(labels: pl.Series, classes: Sequence[str]) -> pl.Series:
    """Whether each row has only labels that are among `classes`."""
    if is_multi(labels):
        return labels.list.eval(pl.element().is_in(classes)).list.all()
    return labels.is_in(classes)


def renamed(labels: pl.Series, names: dict[str, str]) -> pl.Series:
    if is_multi(labels):
        return labels.list.eval(pl.element().replace(names)).list.unique().list.sort()
    return labels.replace(names)


def targets(labels: pl.Series, classes: Sequence[str]) -> np.ndarray:
    """Each row's position in `classes`; or, for sets of labels, a (rows, classes) matrix of booleans."""
    positions = flat(labels).cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    if not is_multi(labels):
        return positions
    matrix = np.zeros((len(labels), len(classes)), bool)
    matrix[rows_of(labels), positions] = True
    return matrix


def named(answers: np.ndarray, classes: Sequence[str]) -> pl.Series:
    """The inverse of `targets`."""
    names = pl.Series(classes, dtype=pl.String)
    if answers.ndim == 1:
        return names.gather(answers)
    rows, columns = answers.nonzero()
    found = pl.DataFrame({"row": rows, "label": names.gather(columns)}).group_by("row").agg("label")
    every = pl.DataFrame({"row": np.arange(len(answers))}).join(found, "row", "left", maintain_order="left")
    return every["label"].fill_null([])


def as_text(labels: pl.Series, separator: str | None = None) -> pl.Series:
    return labels.list.join(separator or "|") if is_multi(labels) else labels


def strata(labels: pl.Series) -> pl.Series:
    """One label a row, by which to sample: of several, the rarest."""
    if not is_multi(labels):
        return labels
    order = pl.Enum([*reversed(class_sizes(labels))])
    ranks = labels.list.eval(pl.element().cast(order).to_physical()).list.min()
    return order.categories.gather(ranks).fill_null(NO_LABEL).alias(labels.name)
