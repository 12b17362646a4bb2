"""Freeing space: seeds that lost, and what the config no longer asks for. Only the ledger's files go."""

import json
from pathlib import Path

import polars as pl

from outdomain.classifiers.card import Card
from outdomain.classifiers.decision import goal_of
from outdomain.classifiers.objective import Objective
from outdomain.corpora.label_sets import targets
from outdomain.pipeline.ledger import Ledger
from outdomain.tables import parquet


def _dev_figure(predictions: Path, labels: pl.DataFrame) -> float:
    """By the metric that the model was trained for."""
    card = Card.model_validate_json(parquet.read_metadata(predictions)["card"])
    dev = parquet.read(predictions).filter(pl.col("part") == "dev").join(labels, "id")
    truth = targets(dev["label"], card.classes)
    goal = goal_of(Objective(metric=card.metric, positive=card.positive), card.classes, truth)
    return goal.figure(dev["scores"].list.to_array(len(card.classes)).to_numpy(), truth, card.decision)


def keep_best(
    output: Path, results: Path, models: list[str], predictions: list[Path], documents: Path
) -> None:
    """Delete each saved seed but the best on development data. `models` are their cards, in the results."""
    ledger, labels = Ledger(results), parquet.read(documents, ["id", "label"])
    figures = {model: _dev_figure(path, labels) for model, path in zip(models, predictions, strict=True)}
    best = max((model for model in models if (results / model).exists()), key=figures.__getitem__)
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
