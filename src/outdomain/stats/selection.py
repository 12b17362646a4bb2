"""The winner's curse: the best of several figures is too high, since luck helped to make it the best."""

from collections.abc import Sequence

import numpy as np

from outdomain.stats.intervals import Estimate

_DRAWS = 400
_BLOCKS = 20


def selection_bias(estimates: Sequence[Estimate], disjoint: bool) -> float:
    """By how much the highest of these figures overstates the model that has it.

    Each fold is scored with the model that is best on a bootstrap of the other folds. Where folds are not
    `disjoint`, blocks of units take their place.
    """
    if disjoint:
        pulls = np.array([[each.by_fold[fold] for each in estimates] for fold in estimates[0].by_fold])
    else:
        falls = np.array([each.by_unit for each in estimates]).T
        falls = falls[falls.any(axis=1)]
        pulls = np.zeros((min(_BLOCKS, len(falls)), len(estimates)))
        np.add.at(pulls, np.arange(len(falls)) % _BLOCKS, falls)
    if len(pulls) < 2:
        return 0.0
    values = np.array([each.value for each in estimates])
    scores = values + len(pulls) * (pulls - pulls.mean(axis=0))  # (blocks, models): their mean is `values`
    weights = np.random.default_rng(0).exponential(size=(_DRAWS, len(scores)))
    chosen = ((weights @ scores)[:, None] - weights[..., None] * scores).argmax(axis=-1)  # (draws, blocks)
    return float(np.clip(values.max() - scores[np.arange(len(scores)), chosen].mean(), 0, values.max()))
