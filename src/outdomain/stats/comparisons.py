"""Paired tests between models, corrected for their number."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import TypeVar

import numpy as np
from scipy import special

from outdomain.stats.intervals import ALPHA, Estimate

Key = TypeVar("Key")
POWER = 0.8
_MOST_UNITS = 1000


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's (1979) adjusted p-values."""
    adjusted, highest = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[key] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[key]))
    return adjusted


@dataclass(frozen=True)
class Ranking:
    order: list[str]  # best first
    p_values: dict[str, float]  # each other model against the leader, corrected
    detectable: float | None  # the gap from the leader that these tests would find four times in five

    @property
    def leader(self) -> str:
        return self.order[0]

    @property
    def level(self) -> list[str]:
        """The models that cannot be told from the leader."""
        return [model for model in self.order[1:] if self.p_values[model] >= ALPHA]

    @property
    def behind(self) -> list[str]:
        return [model for model in self.order[1:] if self.p_values[model] < ALPHA]


def rank(estimates: Mapping[str, Estimate]) -> Ranking:
    """The leader is picked after the fact, so the correction is for all pairs, not just for its own."""
    order = sorted(estimates, key=lambda model: (-round(estimates[model].value, 12), model))
    adjusted = holm({(a, b): (estimates[a] - estimates[b]).p_value() for a, b in combinations(order, 2)})
    gaps = [estimates[order[0]] - estimates[model] for model in order[1:]]
    # The nearest rivals are the ones that a reader wants told apart.
    rivals = [gap for gap in gaps if gap.error > 1e-12][:3]
    needed = [detectable(gap, len(adjusted)) for gap in rivals]
    return Ranking(
        order, {model: adjusted[order[0], model] for model in order[1:]}, median(needed) if needed else None
    )


def _needed(freedom: np.ndarray | float, tests: int) -> np.ndarray:
    """The gap, in standard errors, that a corrected test finds four times in five."""
    return special.stdtrit(freedom, 1 - ALPHA / tests / 2) + special.stdtrit(freedom, POWER)


def detectable(gap: Estimate, tests: int) -> float:
    return min(1.0, float(_needed(gap.freedom, tests)) * gap.error)


def units_needed(gap: Estimate, tests: int) -> int | None:
    """How many units like these would show a gap of this size four times in five.

    None unless it is units that are too few: the gap would be clear if rows were independent, and the
    seeds alone would not hide it.
    """
    if gap.has_one_unit or gap.p_over_rows() >= ALPHA / tests:
        return None
    counts = np.arange(int(gap.effective_units + 1e-9) + 1, _MOST_UNITS)
    error, freedom = gap.with_units(counts)
    enough = counts[_needed(freedom, tests) * error <= abs(gap.value)]
    return int(enough[0]) if len(enough) else None


def pairs_needed(effect: float, tests: int) -> int | None:
    """How many pairs would show a mean gap of `effect` standard deviations four times in five."""
    counts = np.arange(2, _MOST_UNITS)
    enough = counts[_needed(counts - 1, tests) <= abs(effect) * counts**0.5]
    return int(enough[0]) if len(enough) else None


def against(estimates: Mapping[str, Estimate], baseline: Estimate) -> dict[str, float]:
    """Each model's corrected p-value against a baseline."""
    return holm({model: (own - baseline).p_value() for model, own in estimates.items()})


def beating(estimates: Mapping[str, Estimate], baseline: Estimate) -> set[str]:
    """The models that are shown to be better than a baseline."""
    adjusted = against(estimates, baseline)
    return {model for model, p in adjusted.items() if p < ALPHA and estimates[model].value > baseline.value}
