"""A saved model's figures on a labelled file."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment import sheet
from outdomain.classifiers.deployment.judging import Judge
from outdomain.classifiers.deployment.labelled import read_labelled
from outdomain.classifiers.deployment.results import Evaluation, Part, Sample
from outdomain.classifiers.saved import Model
from outdomain.corpora.duplicates import codes
from outdomain.corpora.label_sets import class_sizes, targets, within
from outdomain.errors import OutdomainError
from outdomain.features.rows import CHUNK
from outdomain.runtime import progress
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Metric, Outcomes, has_value, influence, metrics_for
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

_MOST_GROUPS, _MOST_GUESSED = 200, 20
_OF_A_CLASS: list[Metric] = ["precision", "recall", "f1"]


def stratified(
    run: Outcomes,
    metric: Metric,
    band: np.ndarray,
    weights: np.ndarray,
    keep: np.ndarray | slice = slice(None),
) -> Estimate:
    """From a random sample of each band of a file. A row's weight is how many of the file's it stands for.

    `run` has the rows of the sample that `keep` picks, such as those of one group.
    """
    present, own = np.unique(band[keep], return_inverse=True)
    shares, rows = np.bincount(own, weights[keep]) / weights[keep].sum(), np.arange(len(own))
    parts = [replace(run, rows=rows).where(own == each) for each in range(len(present))]
    found = influence(parts, shares, metric, rows, pooled=True)
    # How many of a band's rows are kept is chance too, so the others count, as rows that move nothing.
    falls, sizes = np.zeros(len(band)), np.bincount(band)
    falls[keep] = found.by_unit
    # How the bands differ adds no error. A band of one row cannot show its own spread, so it keeps that too.
    means = np.where(sizes > 1, np.bincount(band, falls) / sizes, 0)
    within_bands = (falls - means[band]) * np.sqrt(sizes / (sizes - 1).clip(1))[band]
    worth = float(1 / (found.weights @ found.weights))
    return Estimate(found.value, within_bands, found.by_row, {}, worth, worth, (), found.unseen)


class _Figures:
    """Of any of a file's rows."""

    def __init__(self, run: Outcomes, units: np.ndarray, bands: tuple[np.ndarray, np.ndarray] | None) -> None:
        self._run, self._units, self._bands = run, units, bands

    def __call__(
        self, metrics: list[Metric], keep: np.ndarray, positive: int | None = None
    ) -> dict[str, HeldOutFigure]:
        """A metric with no denominator among the rows is left out."""
        run = self._run.where(keep)
        run = replace(
            run, rows=np.arange(len(run.rows)), positive=run.positive if positive is None else positive
        )
        units = np.unique(self._units[keep], return_inverse=True)[1]
        units = units if units.any() else run.rows  # within one group, only its rows can differ
        figures = {}
        for metric in (metric for metric in metrics if len(units) and has_value(run, metric)):
            if self._bands:
                found = stratified(run, metric, *self._bands, keep)
            else:
                found = estimate([run], metric, units)
            low, high = found.interval()
            figures[str(metric)] = HeldOutFigure(value=found.value, low=low, high=high)
        return figures


def _answers(
    model: Model, judge: Judge, rows: pl.DataFrame, classes: list[str]
) -> tuple[Outcomes, np.ndarray]:
    """Also whether the model may have been trained on each row."""
    card = model.card
    positive = model.classes.index(card.positive) if card.positive in model.classes else None
    parts = []
    for batch in progress(list(rows.iter_slices(CHUNK)), f"Batches of {CHUNK} rows"):
        judged = judge(batch["text"], batch["tree"] if card.trees_column else None)
        known = judge.reference.may_know(judged.texts) if judge.reference else np.zeros(len(batch), bool)
        parts.append((judged.answers, judged.scores[:, positive or 0].copy(), known))
    answers, scores, known = map(np.concatenate, zip(*parts, strict=True))
    if answers.ndim == 2:
        answers = np.pad(answers, ((0, 0), (0, len(classes) - len(model.classes))))
    truth = targets(rows["label"], classes)
    return Outcomes(0, 0, truth, answers, np.arange(len(rows)), positive, scores), known


def _has(labels: np.ndarray, number: int) -> np.ndarray:
    return labels[:, number] if labels.ndim == 2 else labels == number


def _meant(label: str, model: Model) -> str | None:
    classes = {fold(name): name for name in model.classes}
    return next((classes[near] for near in get_close_matches(fold(label), classes, 1, 0.8)), None)


def evaluate(
    model: Model,
    data: Any,
    labels: Any = None,
    text: Any = None,
    label: Any = None,
    group: str | bool | None = None,
    trees: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Evaluation:
    card, read = model.card, read_labelled(model.card, data, labels, text, label, group, trees, options or {})
    rows, sizes = read.rows, class_sizes(read.rows["label"])
    unknown = {name: size for name, size in sizes.items() if name not in model.classes}
    if unknown and len(unknown) == len(sizes):
        raise OutdomainError(
            f"No label in {listed(read.label_columns)} of {read.name} is one of the model's classes. It has "
            f"{listed(unknown)}, and they are {listed(model.classes)}. Check `label`, or rename the labels."
        )
    bands = sample = None
    if sheet.STANDS_FOR in rows.columns:
        band, stood_for, total = sheet.read_bands(rows[sheet.STANDS_FOR], rows["place"])
        bands = band, (stood_for / np.bincount(band))[band]
        sample = Sample(file_rows=total, covered=stood_for.sum() / total)

    classes = [*model.classes, *unknown]
    run, may_know = _answers(model, judge := Judge(model, plain=True), rows, classes)
    by_groups = not bands and rows["group"].drop_nulls().n_unique() > 1
    # Copies of a text are one unit, as is a group.
    units = rows.select(pl.coalesce("g" + pl.col("group") if by_groups else None, "t" + pl.col("text")))
    figures, every = _Figures(run, codes(units.to_series()), bands), np.ones(len(rows), bool)
    whole = figures(metrics_for(run.has_positive, bool(card.multi_label)), every)
    metric = card.metric if card.metric in whole else "accuracy"
    main: list[Metric] = list(dict.fromkeys([metric, "accuracy"]))

    def of_class(number: int) -> Part:
        own = _has(run.truth, number)
        return Part(rows=int(own.sum()), **figures(_OF_A_CLASS, own | _has(run.predicted, number), number))

    def of_group(name: str) -> Part:
        own = rows["group"].eq_missing(name).to_numpy()
        return Part(rows=int(own.sum()), **figures(main, own))

    trained_on = judge.reference.known_share(int(may_know.sum()), len(rows)) if judge.reference else 0
    known = figures(main, within(rows["label"], model.classes).to_numpy()) if unknown else {}
    return Evaluation(
        name=read.name,
        rows=len(rows),
        text_columns=read.text_columns,
        label_columns=read.label_columns,
        group_column=read.group_column,
        notes=read.notes,
        metric=metric,
        positive=card.positive,
        units="groups" if by_groups else "rows",
        sample=sample,
        unlabelled=read.unlabelled,
        empty=read.empty,
        unknown_labels=unknown,
        misspelt={name: near for name in islice(unknown, _MOST_GUESSED) if (near := _meant(name, model))},
        known_accuracy=known.get("accuracy"),
        known_score=known.get(metric),
        trained_on=trained_on,
        untrained_accuracy=figures(["accuracy"], ~may_know).get("accuracy") if trained_on else None,
        expected=card.held_out,
        classes={name: of_class(number) for number, name in enumerate(classes)},
        groups={
            name: of_group(name) for name in list(class_sizes(rows["group"].drop_nulls()))[:_MOST_GROUPS]
        },
        **whole,
    )
