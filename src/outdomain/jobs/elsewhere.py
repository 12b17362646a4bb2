"""Enter predictions made by another tool into the comparison."""

from pathlib import Path
from typing import Any

from outdomain.classifiers.external import match_predictions
from outdomain.classifiers.prediction import write_scores
from outdomain.classifiers.training import fold_rows, was_masked
from outdomain.tables import parquet


def enter(
    output: Path,
    run: dict[str, Any],
    table: Path,
    columns: tuple[str, str],
    documents: Path,
    split: Path,
    fold: int,
) -> None:
    test = fold_rows(documents, split, fold, "test")
    labels = parquet.read(documents, ["label"])["label"].unique().to_list()
    card, scores = match_predictions(table, columns, was_masked(documents), test, labels)
    write_scores(output, run, card, {"test": (test, scores)})
