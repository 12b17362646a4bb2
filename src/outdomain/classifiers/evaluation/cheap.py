"""TF-IDF with a linear SVM: a model that is cheap enough to train many times over, to study a corpus."""

import warnings
from collections.abc import Callable

import numpy as np
import polars as pl
from pydantic import BaseModel

from outdomain.classifiers.learners.linear import Linear, each_label
from outdomain.corpora.duplicates import codes
from outdomain.corpora.label_sets import classes_of, strata, targets
from outdomain.corpora.settings import Split
from outdomain.stats.intervals import Estimate

Sides = list[tuple[np.ndarray, np.ndarray]]  # each fold's training and test rows

MOST_FOLDS = 5
_MOST_WEIGHTS = 2**23  # the SVM holds one for each class and column
_UNKNOWN = -10.0  # the margin of a class that training lacks


class Bounded(BaseModel):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, found: Estimate, gap: bool = False) -> "Bounded":
        low, high = found.gap_interval() if gap else found.interval()
        return cls(value=found.value, low=low, high=high)


def sides_of(split: pl.DataFrame, settings: Split, draws: int) -> Sides:
    """Grouped folds are merged into a few, so that every group is still tested. Others are just cut short."""
    if settings.folds and settings.kind == "grouped":
        split = split.with_columns(pl.col("fold") % MOST_FOLDS)
    else:
        split = split.filter(pl.col("fold") < draws)
    sides = split.group_by("fold", "row").agg(
        train=pl.col("part").is_in(["train", "dev"]).all(), test=(pl.col("part") == "test").any()
    )
    return [
        (fold.filter("train")["row"].to_numpy(), fold.filter("test")["row"].to_numpy())
        for fold in sides.sort("fold", "row").partition_by("fold")
    ]


class CheapModel:
    def __init__(self, documents: pl.DataFrame, balanced: bool = False) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer

        self.names, self._balanced = classes_of(documents["label"]), balanced
        self.labels, self.strata = targets(documents["label"], self.names), codes(strata(documents["label"]))
        self.classes, self.multi_label = len(self.names), self.labels.ndim == 2
        columns = min(2**18, _MOST_WEIGHTS // self.classes)
        hasher = HashingVectorizer(token_pattern=r"\w+", n_features=columns, alternate_sign=False, norm=None)
        counts = hasher.transform(documents["text"])
        self.counts = counts[:, np.union1d(counts.indices, [0])]

    def sample(self, rows: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
        """About `most` of the rows, with no class lost."""
        rows = random.permutation(rows)
        return np.union1d(rows[:most], rows[np.unique(self.strata[rows], return_index=True)[1]])

    def answers(self, margins: np.ndarray) -> np.ndarray:
        return margins > 0 if self.multi_label else margins.argmax(axis=1)

    def fit(self, train: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The trained model, as a function from rows to their margins for every class."""
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.svm import LinearSVC

        # Unweighted, a rare label's margin would seldom pass 0.
        weights = "balanced" if self._balanced or self.multi_label else None
        svm = LinearSVC(dual=True, tol=0.1, max_iter=50, class_weight=weights, random_state=0)
        tfidf, labels = TfidfTransformer(sublinear_tf=True), self.labels[train]
        features, known = tfidf.fit_transform(self.counts[train]), np.unique(labels)
        with warnings.catch_warnings(action="ignore"):  # a rough fit serves
            if self.multi_label:
                model = each_label(lambda has: Linear.of(svm.fit(features, has)), features.shape[1], labels)
                return lambda rows: model.logits(tfidf.transform(self.counts[rows])).astype(np.float32)
            if len(known) > 1:  # merged folds can leave fewer
                svm.fit(features, labels)

        def margins(rows: np.ndarray) -> np.ndarray:
            found = np.full((len(rows), self.classes), _UNKNOWN, np.float32)
            own = svm.decision_function(tfidf.transform(self.counts[rows])) if len(known) > 1 else 0
            found[:, known] = np.outer(own, [-1, 1]) if len(known) == 2 else own
            return found

        return margins
