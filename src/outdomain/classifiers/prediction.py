"""A run's predictions table: each held-out row with its scores."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outdomain.classifiers.card import Card
from outdomain.classifiers.decision import answers
from outdomain.classifiers.deployment.scale import scale_of
from outdomain.classifiers.folds import fold_rows, training_rows
from outdomain.classifiers.saved import held_out_scores, load_model
from outdomain.classifiers.schemas import PREDICTIONS
from outdomain.corpora.label_sets import as_text, named
from outdomain.features.rows import Rows
from outdomain.tables import parquet


def write_scores(
    path: Path,
    run: dict[str, Any],
    card: Card,
    parts: dict[str, tuple[pl.DataFrame, np.ndarray]],
    seconds: float = 0.0,
    truncated: int = 0,
    scale: float | None = None,
) -> None:
    """`run` holds the task, test, model, seed and fold; `parts` the documents and scores of dev and test."""
    frames = [
        documents.select(
            "id",
            part=pl.lit(part),
            predicted=as_text(named(answers(card.decision, scores), card.classes), card.multi_label),
            scores=pl.Series(scores),
            **{name: pl.lit(value) for name, value in run.items()},
        )
        for part, (documents, scores) in parts.items()
    ]
    metadata = {"card": card.model_dump_json(), "seconds": str(seconds), "truncated": str(truncated)}
    parquet.write(pl.concat(frames), path, PREDICTIONS, metadata | {"scale": str(scale or 0)})


def predict(
    output: Path,
    run: dict[str, Any],
    model: Path,
    documents: Path,
    split: Path,
    fold: int | None,
    stored: dict[str, list[Path]],
) -> None:
    """Reload the saved model and score the fold's test rows, whose labels it is never shown."""
    loaded = load_model(model, trust_remote_code=True)  # any code in it is what the config asked for
    test = fold_rows(documents, split, fold, "test")
    rows = Rows(test.select("text_id", "text", "tree"), stored)
    start = time.perf_counter()
    parts = {"test": (test, loaded.score_rows(rows))}
    seconds = time.perf_counter() - start + rows.stored_seconds()
    scale = None
    if run["task"] == run["test"]:
        train, dev = training_rows(documents, split, run["fold"])
        parts["dev"], scale = (dev, held_out_scores(model)), scale_of(loaded, train.drop("label"), stored)
    write_scores(output, run, loaded.card, parts, seconds, loaded.truncated(rows), scale)
