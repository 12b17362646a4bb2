"""The optimism gap: how much better one cheap model looks under a shuffled split than under an honest one."""

import warnings
from contextlib import suppress

import numpy as np
import polars as pl
from pydantic import BaseModel

from outdomain.corpora.duplicates import codes
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Metric, Outcomes

_METRICS: tuple[Metric, ...] = ("accuracy", "balanced_accuracy")
_MOST_TRAINED = 50_000
_CLEAR_DROP = 0.03


class Bounded(BaseModel):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Optimism(BaseModel):
    scores: dict[str, dict[str, Bounded]]  # kind of split -> metric -> the cheap model's figure
    honest: str | None  # the kind that shuffling is compared with; None if the data allows no other
    gap: dict[str, Bounded]  # metric -> shuffled less honest
    stricter: str | None = None  # a kind under which the model does clearly worse than under the honest one


def optimism_gap(documents: pl.DataFrame, split: pl.DataFrame, settings: Split) -> Optimism:
    """Score TF-IDF with a linear SVM under the task's split, and under the kinds that it is compared with.

    A task that is itself shuffled is compared with the parts that its data names, or else a grouped split.
    """
    draws = int(np.clip(_MOST_TRAINED // len(documents), 1, 5))
    first = split.filter(pl.col("fold") == 0)
    like = {"test_share": (first["part"] == "test").mean(), "seed": settings.seed}
    splits = {str(settings.kind): split.filter(pl.col("fold") < draws)}
    for kind in _rivals(documents, settings):
        repeats = draws if draws > 1 and kind in ("grouped", "shuffled") else None
        with suppress(OutdomainError):  # the data does not allow that kind
            splits[kind] = split_documents(
                documents, Split.model_validate({**like, "kind": kind, "repeats": repeats})
            )

    rows = documents.select("id").with_row_index("row")
    units = codes(rows.join(first, on="id", maintain_order="left")["unit"])
    model = _CheapModel(documents, units)
    estimates = {}
    for kind, parts in splits.items():
        runs = [
            model.score(fold) for fold in parts.join(rows, on="id").sort("fold", "row").partition_by("fold")
        ]
        estimates[kind] = {metric: estimate(runs, metric, units.max() + 1) for metric in _METRICS}

    honest = next((kind for kind in estimates if kind != "shuffled" and "shuffled" in estimates), None)
    gaps = {m: estimates["shuffled"][m] - estimates[honest][m] for m in _METRICS} if honest else {}
    others = [kind for kind in estimates if honest and kind not in ("shuffled", honest)]
    drops = {kind: estimates[str(honest)]["accuracy"] - estimates[kind]["accuracy"] for kind in others}
    return Optimism(
        scores={
            kind: {metric: _bounded(found, found.interval()) for metric, found in by_metric.items()}
            for kind, by_metric in estimates.items()
        },
        honest=honest,
        gap={metric: _bounded(gap, gap.gap_interval()) for metric, gap in gaps.items()},
        stricter=next((kind for kind, drop in drops.items() if drop.gap_interval()[0] > _CLEAR_DROP), None),
    )


def _rivals(documents: pl.DataFrame, settings: Split) -> list[str]:
    """The other kinds of split to try, the most honest first."""
    if settings.kind in ("given", "ordered"):
        return ["shuffled"]
    kinds = ["grouped" if settings.kind == "shuffled" else "shuffled"]
    if documents["part"].is_not_null().all():
        return ["given", *kinds]
    # With no groups, the order of the rows is the only trace of pages, authors or time.
    return [*kinds, "ordered"] if documents["group"].is_null().all() else kinds


def _bounded(found: Estimate, interval: tuple[float, float]) -> Bounded:
    return Bounded(value=found.value, low=interval[0], high=interval[1])


class _CheapModel:
    def __init__(self, documents: pl.DataFrame, units: np.ndarray) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer

        self.labels, self.units = codes(documents["label"]), units
        # Fewer columns for very many classes: the SVM holds a dense weight for each pair of the two.
        columns = min(2**18, 2**25 // (int(self.labels.max()) + 1))
        hasher = HashingVectorizer(token_pattern=r"\w+", n_features=columns, alternate_sign=False, norm=None)
        self.counts = hasher.transform(documents["text"])

    def score(self, fold: pl.DataFrame) -> Outcomes:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        train, test = (fold.filter(pl.col("part") == part)["row"].to_numpy() for part in ("train", "test"))
        shuffled = np.random.default_rng(0).permutation(train)
        one_of_each = shuffled[np.unique(self.labels[shuffled], return_index=True)[1]]
        train = np.union1d(shuffled[:_MOST_TRAINED], one_of_each)
        svm = LinearSVC(dual=True, tol=0.1, max_iter=50, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # a rough fit serves
            model = make_pipeline(TfidfTransformer(sublinear_tf=True), svm).fit(
                self.counts[train], self.labels[train]
            )
        predicted = np.concatenate(
            [model.predict(self.counts[test[i : i + 5000]]) for i in range(0, len(test), 5000)]
        )
        return Outcomes(0, fold["fold"][0], self.labels[test], predicted, self.units[test])
