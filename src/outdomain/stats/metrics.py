"""A run's figures, and how much each unit of the test set moves them.

Every metric here is a ratio of two sums over rows, or the mean of one such ratio a class. A unit's deviation
is how far the metric falls when that unit is left out. The deviations' squares add up to the cluster
jackknife's estimate of the metric's variance over test sets.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

Metric = Literal["accuracy", "balanced_accuracy", "macro_f1"]
METRICS: tuple[Metric, ...] = ("accuracy", "balanced_accuracy", "macro_f1")


@dataclass(frozen=True)
class Outcomes:
    """What one trained model answered: integer arrays with an entry a row."""

    seed: int
    fold: int
    truth: np.ndarray
    predicted: np.ndarray
    units: np.ndarray

    def where(self, keep: np.ndarray) -> Self:
        return replace(self, truth=self.truth[keep], predicted=self.predicted[keep], units=self.units[keep])

    @property
    def collapsed(self) -> bool:
        """Whether one class is the answer to every row, or to 98% of a test set that is far more varied."""
        answers = np.bincount(self.predicted) / len(self.predicted)
        deserved = np.mean(self.truth == answers.argmax())
        varied = (self.truth != self.truth[0]).any()
        return bool(varied and (answers.max() == 1 or (answers.max() >= 0.98 and deserved <= 0.8)))


def _terms(run: Outcomes, metric: Metric) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Terms that each add 1 to a ratio's denominator: which ratio, whether to its numerator too, the unit."""
    right = run.truth == run.predicted
    if metric == "accuracy":
        return np.zeros_like(run.truth), right, run.units
    if metric == "balanced_accuracy":
        return run.truth, right, run.units
    # F1 = 2 * right / (rows of the class + answers of the class)
    return np.concatenate([run.truth, run.predicted]), np.tile(right, 2), np.tile(run.units, 2)


def value(run: Outcomes, metric: Metric) -> float:
    ratio, right, _ = _terms(run, metric)
    sizes = np.bincount(ratio)
    return float(np.mean(np.bincount(ratio, right)[sizes > 0] / sizes[sizes > 0]))


def deviations(run: Outcomes, metric: Metric, units: int) -> np.ndarray:
    """Each of the corpus's `units` units' deviation, which is 0 for one that this run did not test."""
    ratio, right, unit = _terms(run, metric)
    sizes = np.bincount(ratio)
    values = np.bincount(ratio, right) / np.maximum(sizes, 1)
    cells, cell = np.unique(ratio.astype(np.int64) * units + unit, return_inverse=True)
    cell_ratio, cell_unit = np.divmod(cells, units)
    residual = np.bincount(cell, right - values[ratio]) / sizes[cell_ratio]
    leverage = np.bincount(cell) / sizes[cell_ratio]
    # A ratio that rests on one unit cannot do without it, and is given the widest spread of any share.
    moved = np.divide(residual, 1 - leverage, out=np.full(len(cells), 0.5), where=leverage < 1)
    if metric == "macro_f1":  # a class that is only ever a wrong answer scores 0 on any test set
        moved[~np.isin(cell_ratio, run.truth)] = 0
    return np.bincount(cell_unit, moved, units) / np.count_nonzero(sizes)


def confusions(runs: list[Outcomes], classes: int) -> np.ndarray:
    """(truth, predicted) counts, summed over the runs."""
    cells = np.concatenate([run.truth.astype(np.int64) * classes + run.predicted for run in runs])
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)
