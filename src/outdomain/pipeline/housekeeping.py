"""Freeing space: seeds that lost, and what the config no longer asks for. Only the ledger's files go."""

import json
from pathlib import Path

import polars as pl

from outdomain.pipeline.ledger import Ledger
from outdomain.tables import parquet


def _dev_accuracy(predictions: Path, labels: pl.DataFrame) -> float:
    dev = parquet.read(predictions).filter(pl.col("part") == "dev").join(labels, "id")
    return len(dev.filter(pl.col("predicted") == pl.col("label"))) / len(dev)


def keep_best(
    output: Path, results: Path, models: list[str], predictions: list[Path], documents: Path
) -> None:
    """Delete each saved seed but the best on development data. `models` are their cards, in the results."""
    ledger, labels = Ledger(results), parquet.read(documents, ["id", "label"])
    accuracy = {model: _dev_accuracy(path, labels) for model, path in zip(models, predictions, strict=True)}
    best = max((model for model in models if (results / model).exists()), key=accuracy.__getitem__)
    losers = [model for model in models if model != best]
    output.write_text(json.dumps({"best": best, "deleted": losers}), encoding="utf-8")
    for record in filter(None, map(ledger.get, losers)):
        ledger.withdraw(record)


def tidy(results: Path, unused: list[str]) -> None:
    """Delete the files and the logs of the records that are named."""
    ledger = Ledger(results)
    for record in filter(None, map(ledger.get, unused)):
        print(*ledger.own(record), sep="\n")
        ledger.forget(record)
        if record.log and ledger.is_own_log(results / record.log):
            ledger.remove([record.log])
