"""Systems of known merit, whose stories all have a score and of which some have a rating."""

import numpy as np
from scipy import stats

from outdomain.stats.corrected import SystemMeans

MERITS = np.array([0.0, 0.4, 0.9])
CUTS = np.array([-1.2, -0.4, 0.4, 1.2])  # between the ratings 1 to 5
TRUE_MEANS = 1 + stats.norm.sf(CUTS - MERITS[:, None]).sum(axis=1)
SCENES = {
    "a good score": {},
    "a useless score": {"agreement": 0},
    "a score that flatters one system": {"flattery": 2},
    "shared prompts": {"shared": True},
    "shared prompts, rated whole": {"shared": True, "whole": True},
    "four stories a prompt": {"shared": True, "samples": 4},
    "five ratings a system": {"stories": 50},
}


def study(random, stories=200, agreement=0.7, flattery=0, shared=False, whole=False, samples=1):
    """The corrected and the plain estimates, with a tenth of each system's stories rated."""
    systems, prompts = np.repeat(range(3), stories), np.tile(np.arange(stories) // samples, 3)
    units = prompts if shared else np.arange(len(systems))
    merit = 0.6 * random.normal(size=len(systems))[units] + 0.8 * random.normal(size=len(systems))
    ratings = 1.0 + ((merit + MERITS[systems])[:, None] > CUTS).sum(axis=1)
    score = agreement * merit + np.sqrt(1 - agreement**2) * random.normal(size=len(systems))
    scores = np.column_stack([score + flattery * (systems == 0), random.normal(size=len(systems))])
    draws = [random.permutation(stories) < stories // 10 for _ in range(3)]
    ratings[~np.concatenate(draws[:1] * 3 if whole else draws)] = np.nan
    return SystemMeans(systems, units, ratings, scores), SystemMeans(systems, units, ratings)


def coverage(runs, seed=0, **scene):
    """How often the intervals hold the true means and the true gap, and their width over the plain ones'."""
    random, means, gaps, widths = np.random.default_rng(seed), [], [], []
    for _ in range(runs):
        corrected, plain = study(random, **scene)
        ends = np.array(
            [[found.means[system].interval for system in range(3)] for found in (corrected, plain)]
        )
        means.append((ends[0, :, 0] <= TRUE_MEANS) & (ends[0, :, 1] >= TRUE_MEANS))
        low, high = corrected.difference(1, 0)[0].interval
        gaps.append(low <= TRUE_MEANS[1] - TRUE_MEANS[0] <= high)
        widths.append(np.ptp(ends, axis=2).sum(axis=1))
    return np.mean(means), np.mean(gaps), np.divide(*np.sum(widths, axis=0))
