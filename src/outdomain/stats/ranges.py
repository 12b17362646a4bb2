"""A prediction interval: where the figure of one more source will lie."""

import numpy as np
from scipy import special

COVERAGE = 0.9


def new_source_range(figures: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """From the figures of two or more held-out sources, and their numbers of rows.

    It is Student's prediction interval on the arcsine scale, where a share's noise is the same everywhere,
    widened to hold the order statistics that would give the same coverage whatever the distribution.
    """
    count, angles, tail = len(figures), np.arcsin(np.sqrt(figures.clip(0, 1))), (1 - COVERAGE) / 2
    # A few sources can agree by luck, but a new one still has the noise of its rows.
    variance = max(angles.var(ddof=1), np.mean(0.25 / rows))
    half = special.stdtrit(count - 1, 1 - tail) * np.sqrt(variance * (1 + 1 / count))
    low, high = np.sin(np.clip([angles.mean() - half, angles.mean() + half], 0, np.pi / 2)) ** 2
    ordered, outside = np.sort(figures), max(0, int(tail * (count + 1) + 1e-9) - 1)
    return float(min(low, ordered[outside])), float(max(high, ordered[-1 - outside]))
