"""A model's mean figure and its uncertainty, which comes from the test set's units and from the seeds.

Units and seeds are crossed random effects. A unit's deviations are added up over every run that tested it
before they are squared, so a row that is tested in several folds still counts once.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from outdomain.stats.metrics import Metric, Outcomes, deviations, value

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, or the difference of two such means."""

    value: float
    by_unit: np.ndarray  # deviations
    shares: np.ndarray  # each unit's share of the test rows
    rows: int  # tested, over all folds
    by_seeds: tuple[tuple[float, int], ...]  # each model's variance over seeds, with its degrees of freedom

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference: what a unit does to both models cancels."""
        shares = (self.shares + other.shares) / 2
        rows, by_seeds = min(self.rows, other.rows), self.by_seeds + other.by_seeds
        return Estimate(self.value - other.value, self.by_unit - other.by_unit, shares, rows, by_seeds)

    @property
    def effective_units(self) -> float:
        """Kish's count: the number of units of equal size that these are worth."""
        return float(1 / (self.shares @ self.shares))

    def _variances(self) -> list[tuple[float, float]]:
        return [(float(self.by_unit @ self.by_unit), max(self.effective_units - 1, 1e-2)), *self.by_seeds]

    @property
    def error(self) -> float:
        """The standard error."""
        return sum(variance for variance, _ in self._variances()) ** 0.5

    @property
    def freedom(self) -> float:
        """Degrees of freedom, by Satterthwaite's rule."""
        noise = sum(variance**2 / freedom for variance, freedom in self._variances())
        return self.error**4 / noise if noise else self._variances()[0][1]

    def quantile(self, probability: float) -> float:
        return float(special.stdtrit(self.freedom, probability))

    def interval(self) -> tuple[float, float]:
        """A figure's 95% interval: symmetric in log odds, or Wilson's where the figure is 0 or 1."""
        if self.effective_units < 1 + 1e-9:
            return 0.0, 1.0
        quantile, spread = self.quantile(1 - ALPHA / 2), self.value * (1 - self.value)
        if spread < 1e-12:
            width = quantile**2 / (quantile**2 + self.effective_units)
            return (0.0, width) if self.value < 0.5 else (1 - width, 1.0)
        centre, half = special.logit(self.value), quantile * self.error / spread
        return float(special.expit(centre - half)), float(special.expit(centre + half))

    def gap_interval(self) -> tuple[float, float]:
        """A difference's 95% interval."""
        if self.effective_units < 1 + 1e-9:
            return -1.0, 1.0
        half = self.quantile(1 - ALPHA / 2) * self.error
        return max(-1.0, self.value - half), min(1.0, self.value + half)

    def p_value(self) -> float:
        """Two-sided, against a difference of 0, less half a row for continuity."""
        gap = abs(self.value) - 0.5 / self.rows
        if gap <= 0 or self.effective_units < 1 + 1e-9:
            return 1.0
        if self.error < 1e-12:  # every unit differs alike: the sign test
            return min(1.0, 2 * 0.5**self.effective_units)
        return float(2 * special.stdtr(self.freedom, -gap / self.error))


def _pooled(runs: Sequence[Outcomes]) -> list[Outcomes]:
    """Each seed's folds as one run."""
    by_seed = {seed: [run for run in runs if run.seed == seed] for seed in sorted({run.seed for run in runs})}
    parts = ("truth", "predicted", "units")
    return [
        Outcomes(seed, 0, *(np.concatenate([getattr(run, part) for run in folds]) for part in parts))
        for seed, folds in by_seed.items()
    ]


def estimate(runs: Sequence[Outcomes], metric: Metric, units: int) -> Estimate:
    """The mean over folds of the mean over seeds. Units are numbered below `units`, alike for all models."""
    if metric != "accuracy" and len({frozenset(np.unique(run.truth)) for run in runs}) > 1:
        runs = _pooled(runs)  # a fold that lacks a rare class would be spared its low score
    runs_in = Counter(run.fold for run in runs)
    seeds = {seed: row for row, seed in enumerate(sorted({run.seed for run in runs}))}
    total, shares = np.zeros(1 + units), np.zeros(units)  # the figure, then its deviations
    by_seed = np.zeros((len(seeds), 1 + units))
    for fold, count in runs_in.items():
        fellows = [run for run in runs if run.fold == fold]
        figures = np.array([np.append(value(run, metric), deviations(run, metric, units)) for run in fellows])
        figures /= count * len(runs_in)
        total += figures.sum(axis=0)
        by_seed[[seeds[run.seed] for run in fellows]] += figures - figures.mean(axis=0)
        shares += np.bincount(fellows[0].units, minlength=units) / len(fellows[0].units) / len(runs_in)
    by_seeds: tuple[tuple[float, int], ...] = ()
    if len(seeds) > 1:
        # Seeds also differ by chance on these particular rows, which the units' variance already holds.
        excess = (by_seed[:, 0] ** 2).sum() - (by_seed[:, 1:] ** 2).sum()
        by_seeds = ((max(0.0, float(excess)) * len(seeds) / (len(seeds) - 1), len(seeds) - 1),)
    rows = sum({run.fold: len(run.truth) for run in runs}.values())
    return Estimate(float(total[0]), total[1:], shares, rows, by_seeds)
