"""Each row's part, in each fold of a task's split."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.corpora.label_sets import classes_of, strata
from outdomain.corpora.refusals import obstacle
from outdomain.corpora.schemas import SPLITS
from outdomain.corpora.settings import Split
from outdomain.corpora.split_sampling import (
    deal_units,
    hold_out_rows,
    hold_out_units,
    without_excess,
)
from outdomain.corpora.split_time import TESTED, clock_of, cut_points, fold_of_groups, latest
from outdomain.corpora.ties import Ties
from outdomain.errors import OutdomainError
from outdomain.tables import parquet

PARTS = ("train", "dev", "test", "unused")
TRAIN, DEV, TEST, UNUSED = range(4)


def split_documents(documents: pl.DataFrame, settings: Split) -> pl.DataFrame:
    """A row for each document in each fold, in the documents' order, as `SPLITS`.

    Every fold can be trained and tested: a split that could not be is refused here.
    """
    if len(classes_of(documents["label"])) < 2:
        raise OutdomainError("Cannot make a split: the rows have fewer than two classes. Check `label`.")
    rows = Ties.of(documents)

    attempt = partial(draw_folds, documents, settings=settings)
    if not (folds := attempt(rows)):
        # Mirrors part where there would be too few units. Their twins are still kept from the test.
        rows = rows.without_mirrors()
    if not (folds := folds or attempt(rows)):
        cause = obstacle(
            documents.with_columns(strata(documents["label"])),
            rows,
            settings,
            lambda ties: bool(attempt(ties)),
        )
        raise OutdomainError(f"Cannot make the {settings.kind} split: {cause}")
    units = _unit_names(documents, rows.units)
    return pl.concat(
        documents.select(
            "id",
            fold=pl.lit(fold),
            part=pl.Series(PARTS).gather(parts),
            unit=units,
            leaked=pl.Series((parts == TEST) & rows.has_twin(parts <= DEV)),
        )
        for fold, parts in enumerate(folds)
    ).cast(SPLITS)


def draw_folds(documents: pl.DataFrame, rows: Ties, settings: Split) -> list[np.ndarray]:
    """Each row's part in each fold; or no folds, if no result could come from them."""
    if settings.kind == "given":
        folds = [_given(documents, settings)]
    elif settings.in_time:
        folds = list(_in_time(rows, settings, clock_of(documents, rows)))
    else:
        folds = list((_grouped if settings.kind == "grouped" else _shuffled)(rows, settings))
    return folds if folds and _are_usable(rows, folds, settings) else []


def _unit_names(documents: pl.DataFrame, units: np.ndarray) -> pl.Series:
    """A unit is named after its largest group, or else after its first row."""
    group = pl.col("group")
    prefix = "row " if documents["group"].is_not_null().any() else ""  # an id may be spelt like a group
    sized = documents.select("id", "group", unit=pl.Series(units), size=group.count().over("group"))
    name = pl.coalesce(group.get(pl.col("size").arg_max()), prefix + pl.col("id").first())
    return sized.select(name.over("unit")).to_series()


def _random(settings: Split, fold: int, part: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, fold, part])


def _test_sets(rows: Ties, units: np.ndarray, settings: Split) -> Iterator[np.ndarray]:
    if settings.folds:
        dealt = rows.by_label(
            partial(deal_units, folds=settings.folds, random=_random(settings, 0, TEST)), units
        )
        return (dealt == fold for fold in range(settings.folds))
    randoms = (_random(settings, fold, TEST) for fold in range(settings.count))
    if settings.kind == "shuffled" and not rows.multi_label:
        return (hold_out_rows(rows.labels, settings.test_share, random) for random in randoms)
    draw = partial(hold_out_units, share=settings.test_share, paced=rows.multi_label)
    return (rows.by_label(partial(draw, random=random), units) for random in randoms)


def _shuffled(rows: Ties, settings: Split) -> Iterator[np.ndarray]:
    for fold, test in enumerate(_test_sets(rows, np.arange(len(rows.labels)), settings)):
        parts, rest = np.where(test, TEST, TRAIN), np.flatnonzero(~test)
        parts[rest[hold_out_rows(rows.labels[rest], settings.dev_share, _random(settings, fold, DEV))]] = DEV
        yield parts


def _without_twins(rows: Ties, parts: np.ndarray) -> np.ndarray:
    """Leave unused the held-out rows that have a twin among the rows that a model sees before them."""
    test, dev = parts == TEST, parts == DEV
    fresh = dev & ~rows.has_twin(parts == TRAIN)
    # Training needs development rows, and twins of its own are better than none.
    spent = dev & ~fresh if rows.only_of(rows.labels_in(parts == TRAIN))[fresh].any() else False
    return np.where(spent | (test & rows.has_twin(parts <= DEV)), UNUSED, parts)


def _development(rows: Ties, among: np.ndarray, settings: Split, fold: int) -> np.ndarray:
    """The positions of development rows. Where units are too few for two classes, smaller ones serve."""
    labels, family, share = rows.labels[among], rows.families[among], settings.dev_share

    def draw(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
        random = _random(settings, fold, DEV)
        held = hold_out_units(labels, units, share, random, paced=rows.multi_label)
        return without_excess(labels, units, held, share, random)

    for units in (rows.units, rows.families):
        held = rows.by_label(draw, units, among)
        if len(np.unique(labels[held & ~np.isin(family, family[~held])])) > 1:
            break
    else:
        held = hold_out_rows(labels, share, _random(settings, fold, DEV))
    return np.flatnonzero(among)[held]


def _grouped(rows: Ties, settings: Split) -> Iterator[np.ndarray]:
    for fold, test in enumerate(_test_sets(rows, rows.units, settings)):
        parts = np.where(test, TEST, TRAIN)
        parts[_development(rows, ~test, settings, fold)] = DEV
        yield _without_twins(rows, parts)


def _given(documents: pl.DataFrame, settings: Split) -> np.ndarray:
    if documents["part"].null_count():
        raise OutdomainError(
            "`split: given` needs data that names its parts, as in `data: {train: a.csv, test: b.csv}`. "
            "For one file or folder, leave `split` out."
        )
    parts = documents["part"].replace_strict(PARTS, range(len(PARTS))).to_numpy().astype(np.int64)
    train = np.flatnonzero(parts == TRAIN)
    if len(train) and not (parts == DEV).any():
        # Ties are found afresh among the training rows, so that nothing in the test set can move a row.
        alone = Ties.of(documents[train])
        carved = np.full(len(train), TRAIN)
        carved[_development(alone, carved == TRAIN, settings, 0)] = DEV
        parts[train] = _without_twins(alone, carved)
    return parts


def _in_time(rows: Ties, settings: Split, clock: np.ndarray) -> Iterator[np.ndarray]:
    """Training rows, then development rows, then test rows. A fold never trains on a group that it tests."""
    cuts = cut_points(clock, settings.count, TESTED if settings.folds else settings.test_share)
    if len(cuts) < settings.count:
        return
    tested_in = fold_of_groups(clock, rows.groups, cuts)
    for fold, cut in enumerate(cuts):
        parts = np.where((tested_in == fold) & (clock >= cut), TEST, UNUSED)
        if len(past := np.flatnonzero((tested_in != fold) & (clock < cut))):
            late = latest(clock[past], rows.groups[past], settings.dev_share, _random(settings, fold, DEV))
            parts[past] = np.where(late, DEV, TRAIN)
        yield _without_twins(rows, parts)


def _are_usable(rows: Ties, folds: list[np.ndarray], settings: Split) -> bool:
    """Whether any result could come from the folds. Lesser faults are the audit's to report."""
    tested, fair = 0, set()
    for parts in folds:
        trained = rows.labels_in(parts == TRAIN)
        if len(trained) < 2 or TEST not in parts or not rows.only_of(trained)[parts == DEV].any():
            return False
        tested += int((parts == TEST).sum())
        fair |= set(np.intersect1d(rows.labels_in(parts == TEST), trained))
    wanted = len(rows.labels) * (1 if settings.folds else settings.test_share * len(folds))
    enough = settings.kind in ("given", "shuffled") or tested >= wanted / (30 if settings.in_time else 10)
    return enough and (settings.kind != "grouped" or len(fair) > 1)


def write_split(output: Path, documents: Path, settings: Split) -> None:
    parquet.write(split_documents(parquet.read(documents), settings), output, SPLITS)
