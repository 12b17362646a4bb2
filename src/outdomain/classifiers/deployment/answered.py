"""A model's answers on a labelled file, and the figures of any of its rows."""

from dataclasses import dataclass, replace

import numpy as np

from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment.results import Part
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Metric, Outcomes, has_value, influence


def stratified(
    run: Outcomes,
    metric: Metric,
    band: np.ndarray,
    weights: np.ndarray,
    keep: np.ndarray | slice = slice(None),
) -> Estimate:
    """From a random sample of each band of a file. A row's weight is how many of the file's it stands for.

    `run` has the rows of the sample that `keep` picks, such as those of one group.
    """
    present, own = np.unique(band[keep], return_inverse=True)
    shares, rows = np.bincount(own, weights[keep]) / weights[keep].sum(), np.arange(len(own))
    parts = [replace(run, rows=rows).where(own == each) for each in range(len(present))]
    found = influence(parts, shares, metric, rows, pooled=True)
    # How many of a band's rows are kept is chance too, so the others count, as rows that move nothing.
    falls, sizes = np.zeros(len(band)), np.bincount(band)
    falls[keep] = found.by_unit
    # How the bands differ adds no error. A band of one row cannot show its own spread, so it keeps that too.
    means = np.where(sizes > 1, np.bincount(band, falls) / sizes, 0)
    within_bands = (falls - means[band]) * np.sqrt(sizes / (sizes - 1).clip(1))[band]
    worth = float(1 / (found.weights @ found.weights))
    return Estimate(found.value, within_bands, found.by_row, {}, worth, worth, (), found.unseen)


def _has(labels: np.ndarray, number: int) -> np.ndarray:
    return labels[:, number] if labels.ndim == 2 else labels == number


@dataclass(frozen=True)
class Answered:
    """Each array has an entry a row."""

    run: Outcomes
    units: np.ndarray  # what an interval takes as independent: a group, or else the copies of a text
    texts: np.ndarray  # numbered; they are the units within a single group
    bands: tuple[np.ndarray, np.ndarray] | None  # of a sheet: each row's band, and its weight

    def _estimate(self, run: Outcomes, metric: Metric, keep: np.ndarray) -> Estimate:
        if self.bands:
            return stratified(run, metric, *self.bands, keep)
        units = self.units[keep] if np.ptp(self.units[keep]) else self.texts[keep]
        return estimate([run], metric, np.unique(units, return_inverse=True)[1])

    def figures(self, metrics: list[Metric], keep: np.ndarray) -> dict[str, HeldOutFigure]:
        """Of the rows that `keep` marks. A metric with no denominator among them is left out."""
        run, figures = replace(self.run.where(keep), rows=np.arange(keep.sum())), {}
        for metric in metrics:
            if keep.any() and has_value(run, metric):
                found = self._estimate(run, metric, keep)
                low, high = found.interval()
                figures[str(metric)] = HeldOutFigure(value=found.value, low=low, high=high)
        return figures

    def of_group(self, metrics: list[Metric], own: np.ndarray) -> Part:
        return Part(rows=int(own.sum()), **self.figures(metrics, own))

    def of_class(self, number: int) -> Part:
        own, given = _has(self.run.truth, number), _has(self.run.predicted, number)
        as_positive = replace(self, run=replace(self.run, positive=number))
        return Part(rows=int(own.sum()), **as_positive.figures(["precision", "recall", "f1"], own | given))
