"""Predictions made by another tool, matched to a task's test rows by their text."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outdomain import __version__
from outdomain.classifiers.card import Card
from outdomain.classifiers.folds import fold_rows, how_read, text_column
from outdomain.classifiers.prediction import write_scores
from outdomain.classifiers.settings import External
from outdomain.corpora.masking import mask
from outdomain.errors import OutdomainError, suggest
from outdomain.tables import parquet
from outdomain.tables.reader import read_table
from outdomain.tables.settings import each
from outdomain.tables.text import fold as folded


def _match(
    path: Path, columns: tuple[str | list[str], str], masked: bool, test: pl.DataFrame, classes: list[str]
) -> list[int]:
    """The position of each test row's predicted class."""
    text, predicted = columns
    table = read_table(path, expect=[*each(text), predicted])
    texts = (
        table.text_series(text).to_frame("text").select(mask(pl.col("text")) if masked else "text")["text"]
    )
    positions = {folded(name): position for position, name in enumerate(classes)}
    wanted = set(test["text"])
    answers: dict[str, int] = {}
    for key, label, place in zip(texts, table.series(predicted, "predicted"), table.places, strict=True):
        if key not in wanted:
            continue
        if folded(label) not in positions:
            raise OutdomainError(f"{place}: '{label}' is not a class of the task. {suggest(label, classes)}")
        if answers.setdefault(key, positions[folded(label)]) != positions[folded(label)]:
            raise OutdomainError(f"{place}: this text has another prediction above. Keep one of them.")
    missing = test.filter(~pl.col("text").is_in(list(answers)))
    if len(missing):
        raise OutdomainError(
            f"{path} has no prediction for {len(missing)} of the {len(test)} test rows, such as "
            f"{missing['place'][0]}. Rows are matched by their text, so leave it as it is in the corpus."
        )
    return [answers[key] for key in test["text"]]


def import_predictions(
    output: Path, run: dict[str, Any], settings: External, documents: Path, split: Path, fold: int
) -> None:
    """Write one-hot scores for the fold's test rows, under a card that stands for the other tool."""
    path, read, test = (
        settings.predictions[run["task"]],
        how_read(documents),
        fold_rows(documents, split, fold, "test"),
    )
    classes = sorted(parquet.read(documents, ["label"])["label"].unique())
    text = settings.text or text_column(read)
    answers = _match(path, (text, settings.predicted), read.masked, test, classes)
    card = Card(
        version=__version__,
        settings=settings.model_dump(mode="json"),
        seed=0,
        seeded=False,
        classes=classes,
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
    write_scores(output, run, card, {"test": (test, np.eye(len(classes), dtype=np.float32)[answers])})
