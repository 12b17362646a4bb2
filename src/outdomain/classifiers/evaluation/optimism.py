"""The optimism gap: how much better one cheap model looks once an honest split's rows are shuffled.

Rows change places only within their class, so the two splits have as many rows of each class on each side.
With several labels a row, they change places if they have as many labels and the same rarest one.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from outdomain.classifiers.evaluation.cheap import MOST_FOLDS, Bounded, CheapModel, Sides, sides_of
from outdomain.corpora.duplicates import codes
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Metric, Outcomes
from outdomain.tables import parquet

_METRICS: tuple[Metric, ...] = ("accuracy", "balanced_accuracy")
_MULTI_LABEL_METRICS: tuple[Metric, ...] = ("micro_f1", "macro_f1")
_MOST_TRAINED = 50_000
_MOST_CELLS = 2_000_000  # rows times labels, over all folds of a multi-label task: each label has an SVM
_CLEAR_DROP = 0.03


class Gap(BaseModel):
    """The cheap model's figure under a split, under that split shuffled, and the second less the first."""

    honest: Bounded
    shuffled: Bounded
    gap: Bounded


class Optimism(BaseModel):
    gaps: dict[str, dict[str, Gap]]  # kind of split -> metric
    metric: Metric = "accuracy"  # the one to quote
    honest: str | None  # the kind that the gap is given for; None if no kind keeps any rows together
    stricter: str | None = None  # a kind whose gap is clearly larger


def optimism_gap(documents: pl.DataFrame, split: pl.DataFrame, settings: Split) -> Optimism:
    """Score TF-IDF with a linear SVM under the task's split, and under the kinds that it is compared with.

    A task that is itself shuffled is compared with the parts that its data names, or else a grouped split.
    """
    rows, first = documents.select("id").with_row_index("row"), split.filter(pl.col("fold") == 0)
    units = codes(rows.join(first, on="id", maintain_order="left")["unit"])
    draws = int(np.clip(_MOST_TRAINED // len(documents), 1, MOST_FOLDS))
    like = {"test_share": (first["part"] == "test").mean(), "seed": settings.seed}
    model, kinds = CheapModel(documents), _kinds(documents, settings)
    if units.max() + 1 == len(documents) and "grouped" in kinds:
        kinds.remove("grouped")  # with no groups and no twins, it is a shuffled split already
    metrics = _MULTI_LABEL_METRICS if model.multi_label else _METRICS
    found: dict[str, dict[str, tuple[Estimate, Estimate]]] = {}
    for kind in kinds:
        with suppress(OutdomainError):  # the data does not allow that kind
            own = kind == settings.kind
            repeats = draws if draws > 1 and kind == "grouped" else None
            plan = settings if own else Split.model_validate({**like, "kind": kind, "repeats": repeats})
            parts = split if own else split_documents(documents, plan)
            found[kind] = _compare(model, sides_of(parts.join(rows, on="id"), plan, draws), units, metrics)

    candidates = ("given", "grouped") if settings.kind == "shuffled" else (settings.kind,)
    honest = next((kind for kind in candidates if kind in found), None)
    gaps = {kind: figures[metrics[0]][1] - figures[metrics[0]][0] for kind, figures in found.items()}
    beyond = {kind: gap - gaps[honest] if honest else gap for kind, gap in gaps.items() if kind != honest}
    return Optimism(
        gaps={kind: {metric: _gap(*pair) for metric, pair in pairs.items()} for kind, pairs in found.items()},
        metric=metrics[0],
        honest=honest,
        stricter=next((kind for kind, gap in beyond.items() if gap.gap_interval()[0] > _CLEAR_DROP), None),
    )


def _kinds(documents: pl.DataFrame, settings: Split) -> list[str]:
    """The kinds of split to try."""
    if settings.kind in ("given", "ordered", "temporal"):
        return [settings.kind]
    if documents["part"].is_not_null().all():
        return ["grouped", "given"]
    # With no groups, the order of the rows is the only trace of pages, authors or time.
    return ["grouped", "ordered"] if documents["group"].is_null().all() else ["grouped"]


def _gap(honest: Estimate, shuffled: Estimate) -> Gap:
    gap = Bounded.of(shuffled - honest, gap=True)
    return Gap(honest=Bounded.of(honest), shuffled=Bounded.of(shuffled), gap=gap)


def _compare(
    model: CheapModel, sides: Sides, units: np.ndarray, metrics: tuple[Metric, ...]
) -> dict[str, tuple[Estimate, Estimate]]:
    """Each metric under the split, and with each row's place taken by a random one of its class."""

    def score(fold: int, train: np.ndarray, test: np.ndarray) -> Outcomes:
        margins = model.fit(train)
        predicted = [model.answers(margins(test[i : i + 2000])) for i in range(0, len(test), 2000)]
        return Outcomes(0, fold, model.labels[test], np.concatenate(predicted), test)

    random, stand_in = np.random.default_rng(0), np.empty(len(units), int)
    alike = model.strata * (model.classes + 1) + model.labels.sum(1) if model.multi_label else model.strata
    stand_in[np.argsort(alike, kind="stable")] = np.lexsort((random.random(len(units)), alike))
    honest, shuffled, most = [], [], min(_MOST_TRAINED, 2 * _MOST_TRAINED // len(sides))
    if model.multi_label:
        most = min(most, _MOST_CELLS // model.classes // len(sides))
    for fold, (train, test) in enumerate(sides):
        train = model.sample(train, most, random)
        honest.append(score(fold, train, test))
        shuffled.append(score(fold, stand_in[train], stand_in[test]))
    return {m: (estimate(honest, m, units), estimate(shuffled, m, units)) for m in metrics}


def write_optimism(output: Path, documents: Path, split: Path, settings: Split) -> None:
    gap = optimism_gap(parquet.read(documents), parquet.read(split), settings)
    output.write_text(gap.model_dump_json(), encoding="utf-8")
