"""Predictions made by another tool, matched to a task's test rows by their text."""

from pathlib import Path

import numpy as np
import polars as pl

from outdomain import __version__
from outdomain.classifiers.card import Card
from outdomain.corpora.masking import mask
from outdomain.errors import OutdomainError, suggest
from outdomain.tables.reader import read_table
from outdomain.tables.text import fold


def match_predictions(
    path: Path, columns: tuple[str, str], masked: bool, test: pl.DataFrame, labels: list[str]
) -> tuple[Card, np.ndarray]:
    """A card that stands for the other tool, and a one-hot row of scores for each test row."""
    text, predicted = columns
    table, classes = read_table(path, expect=columns), sorted(labels)
    texts = (
        table.text_series(text).to_frame("text").select(mask(pl.col("text")) if masked else "text")["text"]
    )
    positions = {fold(name): position for position, name in enumerate(classes)}
    wanted = set(test["text"])
    answers: dict[str, int] = {}
    for key, label, place in zip(texts, table.series(predicted, "predicted"), table.places, strict=True):
        if key not in wanted:
            continue
        if fold(label) not in positions:
            raise OutdomainError(f"{place}: '{label}' is not a class of the task. {suggest(label, classes)}")
        if answers.setdefault(key, positions[fold(label)]) != positions[fold(label)]:
            raise OutdomainError(f"{place}: this text has another prediction above. Keep one of them.")
    missing = test.filter(~pl.col("text").is_in(list(answers)))
    if len(missing):
        raise OutdomainError(
            f"{path} has no prediction for {len(missing)} of the {len(test)} test rows, such as "
            f"{missing['place'][0]}. Rows are matched by their text, so leave it as it is in the corpus."
        )
    card = Card(
        version=__version__,
        settings={"kind": "external", "predictions": {path.stem: str(path)}},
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
    return card, np.eye(len(classes), dtype=np.float32)[[answers[key] for key in test["text"]]]
