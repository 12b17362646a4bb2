"""Delete every saved seed of a model but the best on development data."""

import json
from pathlib import Path

import polars as pl

from outdomain.files import atomic, remove
from outdomain.plan.pruning import RECORD
from outdomain.tables import parquet


def _dev_accuracy(predictions: Path, labels: pl.DataFrame) -> float:
    dev = parquet.read(predictions).filter(pl.col("part") == "dev").join(labels, "id")
    return len(dev.filter(pl.col("predicted") == pl.col("label"))) / len(dev)


def prune(
    output: Path, models: list[Path], predictions: list[Path], documents: Path, readers: list[str]
) -> None:
    """`readers` only keys the job: a new reader may have had pruned seeds trained again."""
    labels = parquet.read(documents, ["id", "label"])
    accuracy = {model: _dev_accuracy(path, labels) for model, path in zip(models, predictions, strict=True)}
    best = max((model for model in models if model.exists()), key=accuracy.__getitem__)
    losers = [model for model in models if model != best]
    with atomic(output.parent, folder=True) as partial:
        (partial / RECORD).write_text(
            json.dumps({"best": best.name, "pruned": [model.name for model in losers]})
        )
    for model in losers:
        model.unlink(missing_ok=True)  # the marker first, so that half a model is never taken for current
        remove(model.parent)
    output.touch()
