"""Each system's mean of a value that only some stories have, corrected by scores that all of them have.

This is prediction-powered inference (Angelopoulos et al. 2023), which surveys know as the regression
estimator: the mean of the known values, plus a slope times the amount by which all the system's stories
outscore those with a value. A system is set only against itself, so a score that flatters it cancels out.
Errors are the jackknife's over prompts, with the slope fitted again each time.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outdomain.stats.means import FEWEST_PROMPTS, Mean

# The ridge penalty for each score, in stories. It keeps a few values from giving a useless score a slope.
_SHRINKAGE = 5


class _Jackknife(NamedTuple):
    mean: Mean
    falls: np.ndarray  # by how much the mean falls without each unit
    known: np.ndarray  # whether each unit has a value


def _sums(units: np.ndarray, columns: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, *columns.shape[1:]))
    np.add.at(sums, units, columns)
    return sums


def _without_each(sums: np.ndarray) -> np.ndarray:
    """The total over units, and then the total without each unit."""
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])


class SystemMeans:
    def __init__(
        self, systems: np.ndarray, units: np.ndarray, values: np.ndarray, scores: np.ndarray | None = None
    ) -> None:
        """A row a story. `units` numbers the prompts from 0, and a missing value or score is NaN."""
        known, count = ~np.isnan(values), int(units.max()) + 1
        members = {name: systems == name for name in dict.fromkeys(systems[known].tolist())}
        x = np.zeros((len(values), 0 if scores is None or known.all() else scores.shape[1]))
        for own in members.values() if scores is not None and x.size else ():
            present = np.ma.masked_invalid(scores[own])  # type: ignore[index]
            x[own] = (present - present.mean(axis=0)).filled(0)
        x /= x.std(axis=0) + 1e-9
        rows = np.column_stack([np.ones(len(values)), x, np.nan_to_num(values)])
        # For each system and unit: the count of stories, the sums of their scores, and that of their values.
        self._all = {name: _sums(units[own], rows[own], count) for name, own in members.items()}
        self._known = {
            name: _sums(units[own & known], rows[own & known], count) for name, own in members.items()
        }
        self._slopes = self._fit(units[known], rows[known], count)
        self._step = float(min(np.diff(np.unique(values[known])), default=1))  # a point, if all are alike
        self._whole = {name: self._jackknife(name, np.ones(count)) for name in members}
        self.means = {name: self._floored(own.mean, own) for name, own in self._whole.items()}

    def _fit(self, units: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
        """One slope for each score, within systems: from every unit, and then without each."""
        z, width = rows[:, 1:], rows.shape[1] - 2
        products = _without_each(_sums(units, z[:, :, None] * z[:, None, :], count))
        for sums in map(_without_each, self._known.values()):
            products -= sums[:, 1:, None] * sums[:, None, 1:] / sums[:, :1, None].clip(1)
        penalised = products[:, :-1, :-1] + _SHRINKAGE * width * np.eye(width)
        return np.linalg.solve(penalised, products[:, :-1, -1:])[:, :, 0]

    def _jackknife(self, system: str, weights: np.ndarray) -> _Jackknife:
        counts = self._known[system][:, 0] * weights
        every, known = (_without_each(sums[system] * weights[:, None]) for sums in (self._all, self._known))
        with np.errstate(all="ignore"):  # nothing is left without the only unit
            every, known = every / every[:, :1], known / known[:, :1]
            means = known[:, -1] + (self._slopes * (every - known)[:, 1:-1]).sum(axis=1)
        if (units := np.count_nonzero(counts)) < 2:
            return _Jackknife(Mean(float(means[0])), np.full(len(counts), math.nan), counts > 0)
        falls = (means[0] - means[1:]) * np.where(counts > 0, math.sqrt(1 - 1 / units), 1)
        freedom = float(counts.sum() ** 2 / (counts @ counts)) - 1
        return _Jackknife(Mean(float(means[0]), float(np.linalg.norm(falls)), freedom), falls, counts > 0)

    def _floored(self, mean: Mean, *parts: _Jackknife) -> Mean:
        """A few ratings are often all alike. The error is at least what one of them a step off would give."""
        least = self._step / min(part.known.sum() for part in parts)
        return replace(mean, error=float(least)) if mean.error < least else mean

    def difference(self, first: str, second: str) -> tuple[Mean, int | None]:
        """First less second, and the number of shared prompts if they cover half of the smaller side."""
        counts = [self._all[name][:, 0] for name in (first, second)]
        shared = (counts[0] > 0) & (counts[1] > 0)
        one, other = self._whole[first], self._whole[second]
        paired = shared.sum() >= max(FEWEST_PROMPTS, min(map(np.count_nonzero, counts)) / 2)
        if paired := paired and (one.known & shared).any() and (other.known & shared).any():
            one, other = (
                self._jackknife(name, shared / count.clip(1))
                for name, count in zip((first, second), counts, strict=True)
            )
        gap = replace(one.mean - other.mean, error=float(np.linalg.norm(one.falls - other.falls)))
        if 2 * (one.known & other.known).sum() >= min(one.known.sum(), other.known.sum()):
            gap = replace(gap, freedom=min(one.mean.freedom, other.mean.freedom))
        return self._floored(gap, one, other), int(shared.sum()) if paired else None
