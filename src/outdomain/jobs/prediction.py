"""Score a task's test rows with a saved model."""

from pathlib import Path
from typing import Any

from outdomain.classifiers.prediction import write_predictions
from outdomain.classifiers.training import fold_rows, training_rows


def predict(
    output: Path,
    run: dict[str, Any],
    model: Path,
    documents: Path,
    split: Path,
    fold: int | None,
    stored: dict[str, list[Path]],
) -> None:
    dev = training_rows(documents, split, run["fold"])[1] if run["task"] == run["test"] else None
    write_predictions(output, run, model.parent, fold_rows(documents, split, fold, "test"), dev, stored)
