"""Why a split cannot be made. The cause is the kind of tie without which it could be."""

from collections.abc import Callable

import numpy as np
import polars as pl

from outdomain.corpora.duplicates import canonical
from outdomain.corpora.settings import Split
from outdomain.corpora.ties import Ties
from outdomain.tables.findings import listed
from outdomain.wording import counted


def obstacle(documents: pl.DataFrame, rows: Ties, settings: Split, possible: Callable[[Ties], bool]) -> str:
    """The cause and the fix. `possible` says whether the split could be made under other ties."""
    if settings.kind == "given":
        return _given(documents)
    dates = documents["time"].drop_nulls().n_unique()
    if settings.in_time and 0 < dates <= settings.count:
        fix = "Ask for fewer `folds`." if dates > 1 else "Set `time` to another column, or to false."
        return (
            f"the rows have {counted(dates, 'different date')}, which is too few for "
            f"{counted(settings.count, 'cut point')}. {fix}"
        )
    apart = np.arange(len(documents))
    if not possible(Ties.joining(rows.labels, apart, apart)):
        return _rows(documents, settings)
    if not possible(Ties.joining(rows.labels, apart, rows.families)):
        return _twins(documents, rows)
    if possible(Ties.joining(rows.labels, rows.groups, apart)):
        return (
            "too few rows are left to test on, since groups repeat each other's texts. "
            f"Give such groups one name{_fewer(settings)}, or set `group: false` to ignore the groups."
        )
    return f"{_groups(documents, settings)}{_fewer(settings)}, or set `group: false` to ignore the groups."


def _fewer(settings: Split) -> str:
    return ", ask for fewer `folds`" if settings.folds else ""


def _given(documents: pl.DataFrame) -> str:
    train, dev, test = (documents.filter(part=part)["label"] for part in ("train", "dev", "test"))
    if train.n_unique() > 1 and len(dev) and len(test):
        return (
            "the development rows have none of the training rows' classes, "
            f"only {listed(dev.unique().sort())}. Spell the labels alike in both, or leave `dev` out."
        )
    return (
        "it needs test rows, and three training rows or more in two classes or more (found: "
        f"{counted(len(train), 'training row')} in {counted(train.n_unique(), 'class', 'classes')}, "
        f"and {counted(len(test), 'test row')})."
    )


def _rows(documents: pl.DataFrame, settings: Split) -> str:
    label, size = documents.group_by("label").len().sort("len", "label").row(-2)
    if settings.folds and size >= 3 and settings.folds > len(documents) / 2:
        return f"{len(documents):,} rows are too few for {settings.folds} folds. Ask for fewer `folds`."
    if settings.kind == "temporal" and size >= 3:
        return (
            "the earliest rows have a single class, or the next ones only classes that are new. "
            f"Lower `test_share`{_fewer(settings)}, or remove `time` to draw at random."
        )
    if settings.kind == "ordered" and size >= 3:
        return "in the rows' order, training would get a single class. Leave `split` out to draw at random."
    return (
        f"class '{label}' is too small, with {size:,} of the {len(documents):,} rows. "
        f"Add rows{', or ask for fewer `folds`' * bool(settings.folds)}."
    )


def _twins(documents: pl.DataFrame, rows: Ties) -> str:
    sizes = np.bincount(rows.families)
    largest = documents.filter(rows.families == sizes.argmax())
    texts = canonical(largest["text"])
    numbered = texts.n_unique() > 1 and texts.str.replace_all(r"\d+", "0").n_unique() == 1
    alike = "differ only in their numbers" if numbered else "are copies or near-copies of one text"
    return (
        f"{len(largest):,} of the {len(documents):,} rows {alike} (the first is at {largest['place'][0]}). "
        f"Twins stay on one side, which leaves {counted(len(sizes), 'text')} to split. "
        + (
            "If the numbers are what tells the classes apart, set `split: shuffled`."
            if numbered
            else "Add more varied texts, or set `split: shuffled` to accept twins on both sides."
        )
    )


def _groups(documents: pl.DataFrame, settings: Split) -> str:
    grouped = documents.drop_nulls("group")
    sizes = grouped.group_by("group").len().sort("len", "group", descending=[True, False])
    homes = documents.group_by("label").agg(pl.col("group").n_unique(), loose=pl.col("group").has_nulls())
    confined = homes.filter(pl.col("group") == 1, ~pl.col("loose"))["label"].sort()
    if len(sizes) == 1 and len(grouped) == len(documents):
        return f"every row is in one group, '{sizes['group'][0]}'. Choose a finer `group`"
    if len(homes) - len(confined) < 2:
        return (
            f"all the rows of {'class' if len(confined) == 1 else 'each of the classes'} {listed(confined)} "
            "are in one group, so they cannot be both learned and tested. Choose a finer `group`"
        )
    if settings.folds and len(sizes) + len(documents) - len(grouped) < settings.folds:
        return f"{len(sizes)} groups cannot fill {settings.folds} folds. Choose a finer `group`"
    if 2 * sizes["len"][0] > len(documents):
        group, size = sizes.row(0)
        return f"group '{group}' has {size:,} of the {len(documents):,} rows. Choose a finer `group`"
    return (
        f"the classes are in too few of the {len(sizes):,} groups to be on every side. Choose a finer `group`"
    )
