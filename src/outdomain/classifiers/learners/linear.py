"""The linear model that several learners end in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array, issparse

from outdomain.classifiers.base import Scorer, Training
from outdomain.classifiers.learners import weights
from outdomain.classifiers.learners.calibration import calibrated_loss
from outdomain.features.rows import Rows

_FILE = "head.safetensors"
_TOP_FEATURES = 12
_FEW_WEIGHTS = 2**23
_CLASSES_AT_ONCE = 64
_FEW_LABELS, _TUNING = 8, 50_000_000  # a penalty is tried on so many labels, or on so many values in all


@dataclass(frozen=True)
class Linear:
    weights: Any  # (features, classes): an array, or a csr_array if the small ones were dropped
    bias: np.ndarray  # (classes,)

    @classmethod
    def of(cls, estimator: Any) -> "Linear":
        """From a fitted scikit-learn linear model."""
        return cls.against_rest(estimator.coef_.T, estimator.intercept_)

    @classmethod
    def against_rest(cls, weights: np.ndarray, bias: np.ndarray) -> "Linear":
        """From a column for each class; two classes have a single one, for the second."""
        if weights.shape[1] == 1:
            weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        return cls(weights, bias)

    def logits(self, features: Any) -> np.ndarray:
        product = features @ self.weights
        return np.asarray((product.toarray() if issparse(product) else product) + self.bias, np.float64)

    def save(self, folder: Path, dev: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray | None:
        """As `weights.save`."""
        found = self.weights.astype(np.float32)
        arrays = {"weights": found}
        if issparse(found):
            arrays = {"data": found.data, "indices": found.indices, "indptr": found.indptr}
        return weights.save(folder / _FILE, arrays | {"bias": self.bias.astype(np.float32)}, dev)

    def top_features(
        self, terms: Sequence[str], classes: Sequence[str]
    ) -> dict[str, list[tuple[str, float]]]:
        """For each class, the terms that raise it most above the average class."""
        named = self.weights[: len(terms)]
        mean, found = named.mean(axis=1), {}
        columns = (column.toarray() for column in named.T.tocsr()) if issparse(named) else named.T
        for name, column in zip(classes, columns, strict=True):
            lift = column - mean
            raised = np.flatnonzero(lift > 0)
            found[name] = [
                (terms[i], float(lift[i])) for i in raised[np.argsort(-lift[raised])[:_TOP_FEATURES]]
            ]
        return found


def load(folder: Path, features: Callable[[Rows], Any]) -> Scorer:
    def build(arrays: weights.Arrays) -> Callable[[Rows], np.ndarray]:
        found, bias = arrays.get("weights"), arrays["bias"]
        if found is None:
            shape = (len(arrays["indptr"]) - 1, len(bias))
            found = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
        model = Linear(found, bias)
        return lambda rows: model.logits(features(rows))

    return weights.load(folder / _FILE, build)


def each_label(solve: Callable[[np.ndarray], Linear], terms: int, labels: np.ndarray) -> Linear:
    """A multi-label model, from a function that fits two classes."""
    found, bias = np.zeros((labels.shape[1], terms), np.float32), np.where(labels[0], 1.0, -1.0)
    for label, column in enumerate(labels.T):
        if column.any() and not column.all():
            model = solve(column.astype(np.int64))
            found[label], bias[label] = (
                model.weights[:, 1] - model.weights[:, 0],
                model.bias[1] - model.bias[0],
            )
    return Linear(found.T, bias)


def best_penalty(
    dev_logits: Callable[[float, np.ndarray], np.ndarray],
    tried: Sequence[float],
    training: Training,
    work: int,
) -> float:
    """For a multi-label model: the first of `tried` that the next does not better on development rows.

    `dev_logits` fits some of the labels with a penalty. `work` is the size of the features. If it is large,
    a few labels, from the rarest to the commonest, stand for the rest.
    """
    ranked = np.argsort(training.train.labels.sum(axis=0), kind="stable")
    count = min(len(ranked), max(_FEW_LABELS, _TUNING // (work + 1)))
    chosen = ranked[((np.arange(count) + 0.5) * len(ranked) / count).astype(int)]
    least, best = np.inf, tried[0]
    for c in tried:
        if (loss := calibrated_loss(dev_logits(c, chosen), training.dev.labels[:, chosen])) >= least:
            break
        least, best = loss, c
    return best


def in_proportion(
    solve: Callable[[csr_array, np.ndarray], Linear], features: csr_array, labels: np.ndarray
) -> Linear:
    """Fit a model of each class against the rest, of a size that grows with the text alone.

    A weight for every term and class would dwarf a corpus of many small classes. There, classes are fitted a
    few at a time and keep only their largest weights, as in DiSMEC (Babbar and Schölkopf 2017).
    """
    terms, classes = features.shape[1], int(labels.max()) + 1 if labels.ndim == 1 else labels.shape[1]
    if terms * classes <= max(_FEW_WEIGHTS, 4 * features.nnz):
        return solve(features, labels)
    each, mean = max(2 * features.nnz // classes, 1), features.mean(axis=0)

    def pruned() -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
        for block in np.array_split(np.arange(classes), -(-classes // _CLASSES_AT_ONCE)):
            if labels.ndim == 1:
                model = solve(features, np.where(np.isin(labels, block), labels - block[0], len(block)))
            else:
                model = solve(features, labels[:, block])
            for column, bias, _ in zip(model.weights.T, model.bias, block, strict=False):
                kept = np.argpartition(-np.abs(column), each)[:each]
                # The bias takes over what the dropped weights gave an average text.
                bias += mean @ column - mean[kept] @ column[kept]
                yield column[kept].astype(np.float32), kept.astype(np.int32), bias

    values, places, biases = zip(*pruned(), strict=True)
    parts = np.concatenate(values), np.concatenate(places), np.arange(classes + 1, dtype=np.int32) * each
    return Linear(csc_array(parts, shape=(terms, classes)).tocsr(), np.array(biases))
