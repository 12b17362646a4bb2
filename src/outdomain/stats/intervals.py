"""A model's mean figure and its uncertainty, which comes from the test set's units and from the seeds.

Units and seeds are crossed random effects. A unit's deviations are added up over every run that tested it
before they are squared, so a row that is tested in several folds still counts once.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from outdomain.stats.metrics import METRICS, Metric, Outcomes, has_value, influence

ALPHA = 0.05
_NOTHING = 1e-12
# A few units can agree exactly by luck. Their error is taken as at least this share of independent rows'.
_LEAST_ERROR = 0.25
_FEW_POSITIVE = 20  # rows in a fold: with fewer, its precision and average precision are biased
_MOST_STRETCH = 1.25  # of an interval's width: near 0 or 1, log odds would stretch it without limit


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, or the difference of two such means."""

    value: float
    by_unit: np.ndarray  # deviations, whose squares add up to the jackknife's variance
    by_row: np.ndarray  # the same, as if every row were independent
    by_fold: dict[int, float]  # and each fold's rows together
    effective_units: float  # Kish's count: the number of units of equal weight that these are worth
    effective_rows: float
    by_runs: tuple[tuple[float, int], ...]  # variances that come of training, with their degrees of freedom
    unseen: float = 0.0  # see `Influence`; a difference has McNemar's test in its place

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference: what a unit does to both models cancels."""
        gap = Estimate(
            self.value - other.value,
            self.by_unit - other.by_unit,
            self.by_row - other.by_row,
            {fold: own - other.by_fold[fold] for fold, own in self.by_fold.items() if fold in other.by_fold},
            min(self.effective_units, other.effective_units),
            min(self.effective_rows, other.effective_rows),
            self.by_runs + other.by_runs,
        )
        if (count := len(gap.by_fold)) < 2:
            return gap
        # A model's luck in training is shared by all of a fold's units, so folds can differ more than units.
        excess = float(np.var(list(gap.by_fold.values()), ddof=1)) * count - gap.error**2
        return replace(gap, by_runs=(*gap.by_runs, (max(0.0, excess), count - 1)))

    @property
    def has_one_unit(self) -> bool:
        """If so, nothing shows how units differ."""
        return self.effective_units < 1 + 1e-9

    @cached_property
    def unit_variance(self) -> float:
        least = _LEAST_ERROR**2 * (self.by_row @ self.by_row)
        return float(max(self.by_unit @ self.by_unit, least)) + self.unseen

    @cached_property
    def _variances(self) -> list[tuple[float, float]]:
        return [(self.unit_variance, max(self.effective_units - 1, 1e-2)), *self.by_runs]

    @property
    def error(self) -> float:
        """The standard error."""
        return sum(variance for variance, _ in self._variances) ** 0.5

    @property
    def freedom(self) -> float:
        """Degrees of freedom, by Satterthwaite's rule."""
        noise = sum(variance**2 / freedom for variance, freedom in self._variances)
        return self.error**4 / noise if noise else self._variances[0][1]

    def with_units(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The error and its degrees of freedom, were there each of these numbers of units."""
        parts = [(self.unit_variance * self.effective_units / counts, counts - 1), *self.by_runs]
        total = np.maximum(sum(variance for variance, _ in parts), _NOTHING**2)
        noise = sum(variance**2 / freedom for variance, freedom in parts)
        return total**0.5, np.where(noise, total**2 / np.where(noise, noise, 1), counts - 1)

    def quantile(self, probability: float) -> float:
        return float(special.stdtrit(self.freedom, probability))

    def interval(self) -> tuple[float, float]:
        """A figure's 95% interval: Student's, stretched towards one half, where a share's long tail lies."""
        if self.has_one_unit:
            return 0.0, 1.0
        quantile, least = self.quantile(1 - ALPHA / 2), min(self.value, 1 - self.value)
        if least < _NOTHING:  # Wilson's
            near, far = 0.0, quantile**2 / (quantile**2 + self.effective_rows)
        else:
            half = quantile * self.error
            in_log_odds = float(special.expit(special.logit(least) + half / (least * (1 - least))))
            near = max(0.0, least - half)
            far = min(1.0, max(least + half, min(in_log_odds, near + 2 * half * _MOST_STRETCH)))
        return (near, far) if self.value <= 0.5 else (1 - far, 1 - near)

    @cached_property
    def _over_rows(self) -> tuple[float, float]:
        """For McNemar's test of a difference: its error, and the step by which one row moves it."""
        variance = float(self.by_row @ self.by_row)
        step = float(np.abs(self.by_row) @ self.by_row**2) / variance if variance > _NOTHING**2 else 0.0
        return variance**0.5, step

    def gap_interval(self) -> tuple[float, float]:
        """A difference's 95% interval: the wider of those over units and over rows."""
        if self.has_one_unit:
            return -1.0, 1.0
        error, step = self._over_rows
        half = max(self.quantile(1 - ALPHA / 2) * self.error, special.ndtri(1 - ALPHA / 2) * error + step)
        return max(-1.0, self.value - half), min(1.0, self.value + half)

    def p_over_rows(self) -> float:
        """What `p_value` would be if rows were independent and seeds did not matter."""
        error, step = self._over_rows
        gap = abs(self.value) - step
        return float(2 * special.ndtr(-gap / max(error, _NOTHING))) if gap > _NOTHING else 1.0

    def p_value(self) -> float:
        """Two-sided, against a difference of 0. A few rows that fall alike in every unit prove nothing."""
        if self.has_one_unit or abs(self.value) < _NOTHING:
            return 1.0
        if self.error < _NOTHING:  # every row differs alike: the sign test
            return min(1.0, 2 * 0.5**self.effective_units)
        return max(float(2 * special.stdtr(self.freedom, -abs(self.value) / self.error)), self.p_over_rows())


def is_pooled(runs: Sequence[Outcomes], metric: Metric) -> bool:
    """Whether the folds are scored as one, since a fold that lacks a class would be spared its low score."""
    if METRICS[metric].of_positive:
        few = any(not _FEW_POSITIVE <= run.is_positive.sum() < len(run.rows) for run in runs)
        return few or not all(has_value(run, metric) for run in runs)
    if metric == "micro_f1":
        return not all(run.truth.any() for run in runs)
    return metric != "accuracy" and len({np.unique(run.entries("truth")[1]).tobytes() for run in runs}) > 1


def estimate(runs: Sequence[Outcomes], metric: Metric, units: np.ndarray) -> Estimate:
    """The mean over folds of the mean over seeds. `units` numbers the unit of each row of the corpus."""
    seeds = [[run for run in runs if run.seed == seed] for seed in sorted({run.seed for run in runs})]
    runs_in, pooled = Counter(run.fold for run in runs), is_pooled(runs, metric)
    shares = [np.array([1 / runs_in[run.fold] / len(runs_in) for run in folds]) for folds in seeds]
    found = [
        influence(folds, own / own.sum(), metric, units, pooled)
        for folds, own in zip(seeds, shares, strict=True)
    ]
    of_seed = np.array([own.sum() for own in shares])
    values, falls = np.array([each.value for each in found]), np.array([each.by_unit for each in found])
    by_fold = dict.fromkeys(runs_in, 0.0)
    for share, folds, each in zip(of_seed, seeds, found, strict=True):
        for run, pull in zip(folds, each.by_fold, strict=True):
            by_fold[run.fold] += share * pull

    of_row = of_seed @ [each.weights for each in found]
    of_unit = np.bincount(units, of_row)
    falls *= (1 - 1 / np.count_nonzero(of_unit)) ** 0.5  # with units of equal weight, this gives Student's t
    figure, fall = round(float(of_seed @ values), 14), of_seed @ falls
    by_seeds: tuple[tuple[float, int], ...] = ()
    if (count := len(seeds)) > 1:
        # Seeds also differ by chance on these particular units, which the units' variance already holds.
        excess = ((values - figure) ** 2).sum() - ((falls - fall) ** 2).sum()
        by_seeds = ((max(0.0, float(excess)) / count / (count - 1), count - 1),)
    by_row, unseen = of_seed @ [each.by_row for each in found], of_seed @ [each.unseen for each in found]
    effective_units, effective_rows = (float(1 / (weights @ weights)) for weights in (of_unit, of_row))
    return Estimate(figure, fall, by_row, by_fold, effective_units, effective_rows, by_seeds, float(unseen))
