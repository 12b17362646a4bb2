"""Predictions made by another tool, matched to a task's test rows by their text."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outdomain import __version__
from outdomain.classifiers.card import Card, Decision
from outdomain.classifiers.folds import fold_rows, how_read, text_column
from outdomain.classifiers.prediction import write_scores
from outdomain.classifiers.settings import External
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.label_forms import label_sets
from outdomain.corpora.label_sets import classes_of
from outdomain.corpora.masking import mask
from outdomain.errors import OutdomainError, suggest
from outdomain.tables import parquet
from outdomain.tables.reader import read_table
from outdomain.tables.settings import each
from outdomain.tables.text import fold as folded


def _match(
    path: Path,
    columns: tuple[str | list[str], str],
    read: CorpusFindings,
    test: pl.DataFrame,
    classes: list[str],
) -> np.ndarray:
    """For each test row, 1 for each class that is predicted and 0 for the others."""
    text, predicted = columns
    table = read_table(path, expect=[*each(text), predicted])
    texts = (
        table.text_series(text)
        .to_frame("text")
        .select(mask(pl.col("text")) if read.masked else "text")["text"]
    )
    positions = {folded(name): position for position, name in enumerate(classes)}
    wanted = set(test["text"])
    answers: dict[str, set[int]] = {}
    cells, places = table.series(predicted, "predicted"), table.places
    given = (
        label_sets(cells, read.multi_label, places.__getitem__)
        if read.multi_label
        else pl.select(pl.concat_list(pl.lit(cells))).to_series()
    )
    for key, labels, place in zip(texts, given.to_list(), places, strict=True):
        if key not in wanted:
            continue
        for label in (label for label in labels if folded(label) not in positions):
            raise OutdomainError(f"{place}: '{label}' is not a class of the task. {suggest(label, classes)}")
        own = {positions[folded(label)] for label in labels}
        if answers.setdefault(key, own) != own:
            raise OutdomainError(f"{place}: this text has another prediction above. Keep one of them.")
    missing = test.filter(~pl.col("text").is_in(list(answers)))
    if len(missing):
        raise OutdomainError(
            f"{path} has no prediction for {len(missing)} of the {len(test)} test rows, such as "
            f"{missing['place'][0]}. Rows are matched by their text, so leave it as it is in the corpus."
        )
    scores = np.zeros((len(test), len(classes)), np.float32)
    for row, key in enumerate(test["text"]):
        scores[row, list(answers[key])] = 1
    return scores


def import_predictions(
    output: Path, run: dict[str, Any], settings: External, documents: Path, split: Path, fold: int
) -> None:
    """Write scores of 0 and 1 for the fold's test rows, under a card that stands for the other tool."""
    path, read, test = (
        settings.predictions[run["task"]],
        how_read(documents),
        fold_rows(documents, split, fold, "test"),
    )
    classes = classes_of(parquet.read(documents, ["label"])["label"])
    text = settings.text or text_column(read)
    scores = _match(path, (text, settings.predicted), read, test, classes)
    card = Card(
        version=__version__,
        settings=settings.model_dump(mode="json"),
        seed=0,
        seeded=False,
        classes=classes,
        multi_label=read.multi_label,
        decision=Decision(thresholds=[0.5] * len(classes)) if read.multi_label else None,
        text_column=text,
        trees_column=None,
        method=f"predictions made elsewhere ({path.name})",
        revisions={},
        train_rows=0,
        train_seconds=0,
        notes={},
        top_features={},
        files={},
    )
    write_scores(output, run, card, {"test": (test, scores)})
