"""A run's figures, and how much each unit of the test set moves them.

Every metric here is a ratio of two sums over rows, or the mean of one such ratio a class. Its mean over folds
is the same thing with the rows weighted, so one jackknife serves a single test set, one source a fold, and
all that lies between.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

Metric = Literal["accuracy", "balanced_accuracy", "macro_f1"]
METRICS: tuple[Metric, ...] = ("accuracy", "balanced_accuracy", "macro_f1")


@dataclass(frozen=True)
class Outcomes:
    """What one trained model answered: integer arrays with an entry a row."""

    seed: int
    fold: int
    truth: np.ndarray
    predicted: np.ndarray
    rows: np.ndarray  # positions in the corpus

    def where(self, keep: np.ndarray) -> Self:
        return replace(self, truth=self.truth[keep], predicted=self.predicted[keep], rows=self.rows[keep])

    @property
    def collapsed(self) -> bool:
        """Whether one class is the answer to every row, or to 98% of a test set that is far more varied."""
        answers = np.bincount(self.predicted) / len(self.predicted)
        deserved = np.mean(self.truth == answers.argmax())
        varied = (self.truth != self.truth[0]).any()
        return bool(varied and (answers.max() == 1 or (answers.max() >= 0.98 and deserved <= 0.8)))


def joined(runs: Sequence[Outcomes]) -> Outcomes:
    """Several runs' answers as one run's."""
    parts = (np.concatenate([getattr(run, part) for run in runs]) for part in ("truth", "predicted", "rows"))
    return Outcomes(runs[0].seed, runs[0].fold, *parts)


def _terms(run: Outcomes, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Terms that each add 1 to a ratio's denominator: which ratio, whether to its numerator too, the line."""
    right, lines = run.truth == run.predicted, np.arange(len(run.truth))
    if metric == "accuracy":
        return np.zeros_like(run.truth), right, lines
    if metric == "balanced_accuracy":
        return run.truth, right, lines
    # F1 = 2 * right / (rows of the class + answers of the class)
    return np.concatenate([run.truth, run.predicted]), np.tile(right, 2), np.tile(lines, 2)


def value(run: Outcomes, metric: Metric) -> float:
    ratio, right, _ = _terms(run, metric)
    sizes = np.bincount(ratio)
    return float(np.mean(np.bincount(ratio, right)[sizes > 0] / sizes[sizes > 0]))


class Influence(NamedTuple):
    """A figure, and what it rests on. What was not tested has 0."""

    value: float
    by_unit: np.ndarray  # how far the figure falls when each unit is left out
    by_row: np.ndarray  # each row's pull on it
    by_fold: np.ndarray  # and each fold's
    weights: np.ndarray  # each row's share of it
    unseen: float  # the variance that small classes hide when their rows are nearly all right, or all wrong


def influence(
    folds: Sequence[Outcomes], shares: np.ndarray, metric: Metric, units: np.ndarray, pooled: bool
) -> Influence:
    """For the mean over `folds`, weighted by `shares`; if `pooled`, for their weighted rows scored as one.

    `units` numbers the unit of each row of the corpus.
    """
    run, lengths = joined(folds), [len(each.rows) for each in folds]
    ratio, right, line = _terms(run, metric)
    fold, row = np.repeat(np.arange(len(folds)), lengths)[line], run.rows[line]
    ratios, count, mass = int(ratio.max()) + 1, int(units.max()) + 1, (shares / lengths)[fold]
    scored, shares = (np.zeros_like(fold), np.ones(1)) if pooled else (fold, shares)
    sizes = np.bincount(scored * ratios + ratio, mass, len(shares) * ratios).reshape(-1, ratios)
    weight = (shares / np.count_nonzero(sizes, axis=1))[scored] * mass / sizes[scored, ratio]
    figure, totals = float(np.average(right, weights=weight)), np.bincount(ratio, weight)
    values = np.bincount(ratio, weight * right) / np.where(totals, totals, 1)
    residual = weight * (right - values[ratio])

    cells, cell = np.unique(ratio.astype(np.int64) * count + units[row], return_inverse=True)
    cell_ratio, cell_unit = np.divmod(cells, count)
    leverage = np.bincount(cell, weight) / totals[cell_ratio]
    # A class that lies in one unit leaves the mean with it.
    fall = (totals * (values - figure) / np.where(totals < 1 - 1e-9, 1 - totals, 1))[cell_ratio]
    np.divide(np.bincount(cell, residual), 1 - leverage, out=fall, where=leverage < 1 - 1e-9)
    by_row, weights = (np.bincount(row, each, len(units)) for each in (residual, weight))
    # Half a made-up row, shared among the classes, goes against each one's record.
    steps = (np.bincount(ratio, weight**2) * (2 * values - 1))[totals > 0] / totals[totals > 0]
    unseen = float(np.mean(steps**2)) / 2 if len(steps) > 1 else 0.0
    by_unit, by_fold = np.bincount(cell_unit, fall, count), np.bincount(fold, residual)
    return Influence(figure, by_unit, by_row, by_fold, weights, unseen)


def confusions(runs: Sequence[Outcomes], classes: int) -> sparse.csr_array:
    """(truth, predicted) counts, summed over the runs."""
    run = joined(runs)
    return sparse.csr_array((np.ones(len(run.truth)), (run.truth, run.predicted)), (classes, classes))
