"""A saved model's figures on a labelled file."""

from collections.abc import Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from outdomain.classifiers.deployment import sheet
from outdomain.classifiers.deployment.answered import Answered
from outdomain.classifiers.deployment.judging import Judge
from outdomain.classifiers.deployment.labelled import Labelled, read_labelled
from outdomain.classifiers.deployment.results import Evaluation, Sample
from outdomain.classifiers.saved import Model
from outdomain.corpora.duplicates import codes
from outdomain.corpora.label_sets import class_sizes, targets, within
from outdomain.errors import OutdomainError
from outdomain.features.rows import CHUNK
from outdomain.runtime import progress
from outdomain.stats.metrics import Metric, Outcomes, metrics_for
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

_MOST_GROUPS, _MOST_GUESSED = 200, 20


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


def _meant(label: str, model: Model) -> str | None:
    classes = {fold(name): name for name in model.classes}
    return next((classes[near] for near in get_close_matches(fold(label), classes, 1, 0.8)), None)


def _unknown(read: Labelled, classes: list[str]) -> dict[str, int]:
    """The rows of each label that is no class of the model's."""
    sizes = class_sizes(read.rows["label"])
    unknown = {name: size for name, size in sizes.items() if name not in classes}
    if unknown and len(unknown) == len(sizes):
        columns = f"{listed(read.label_columns)} of " if read.label_columns else ""
        raise OutdomainError(
            f"No label in {columns}{read.name} is one of the model's classes. It has "
            f"{listed(unknown)}, and they are {listed(classes)}. Check `label`, or rename the labels."
        )
    return unknown


def _bands(rows: pl.DataFrame) -> tuple[tuple[np.ndarray, np.ndarray], Sample]:
    """Of a sheet: each row's band and weight, and what they stand for together."""
    band, stood_for, total = sheet.read_bands(rows[sheet.STANDS_FOR], rows["place"])
    weights = (stood_for / np.bincount(band))[band]
    return (band, weights), Sample(file_rows=total, covered=stood_for.sum() / total)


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
    card, judge = model.card, Judge(model, plain=True)
    read = read_labelled(card, data, labels, text, label, group, trees, options or {})
    rows, unknown = read.rows, _unknown(read, model.classes)
    bands, sample = _bands(rows) if sheet.STANDS_FOR in rows.columns else (None, None)
    classes, groups = [*model.classes, *unknown], list(class_sizes(rows["group"].drop_nulls()))
    run, may_know = _answers(model, judge, rows, classes)
    by_groups = not bands and len(groups) > 1
    units = rows.select(pl.coalesce("g" + pl.col("group") if by_groups else None, "t" + pl.col("text")))
    answered = Answered(run, codes(units.to_series()), codes(rows["text"]), bands)

    whole = answered.figures(metrics_for(run.has_positive, bool(card.multi_label)), np.ones(len(rows), bool))
    metric = card.metric if card.metric in whole else "accuracy"
    main: list[Metric] = list(dict.fromkeys([metric, "accuracy"]))
    known = answered.figures(main, within(rows["label"], model.classes).to_numpy()) if unknown else {}
    trained_on = judge.reference.known_share(rows["text"], may_know) if judge.reference else 0
    untrained = answered.figures(["accuracy"], ~may_know) if trained_on else {}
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
        untrained_accuracy=untrained.get("accuracy"),
        expected=card.held_out,
        classes={name: answered.of_class(number) for number, name in enumerate(classes)},
        groups={
            name: answered.of_group(main, rows["group"].eq_missing(name).to_numpy())
            for name in groups[:_MOST_GROUPS]
        },
        **whole,
    )
