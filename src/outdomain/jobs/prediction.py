"""Score a task's test rows with a saved model."""

from pathlib import Path
from typing import Any

from outdomain.classifiers import prediction


def predict(
    output: Path,
    run: dict[str, Any],
    model: Path,
    documents: Path,
    split: Path,
    fold: int | None,
    stored: dict[str, list[Path]],
) -> None:
    prediction.predict(output, run, model.parent, documents, split, fold, stored)
