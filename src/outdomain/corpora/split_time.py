"""Splits that train on the past and test on what follows.

A clock has a number for each row: its date, or its place in the file. No cut falls between equal numbers.
"""

import numpy as np
import polars as pl

from outdomain.corpora.duplicates import codes
from outdomain.corpora.split_sampling import depth_in_order, rows_wanted
from outdomain.corpora.ties import Ties

TESTED = 0.6  # the latest share of the rows, which several cut points divide among them
_MOST_WITHHELD = 1 / 3  # of a fold's past, for the groups that it is tested on


def clock_of(documents: pl.DataFrame, rows: Ties) -> np.ndarray:
    """NaN for a row that lacks a date where others have one."""
    if documents["time"].is_not_null().any():
        return documents["time"].rank("dense").cast(pl.Float64).to_numpy()
    # A file that holds one class after another has an order only within each class.
    kinds = rows.labels + codes(documents["part"].fill_null("")) * (rows.labels.max() + 1)
    by_class = 1 + np.count_nonzero(np.diff(kinds)) == len(np.unique(kinds))
    strata = rows.labels if by_class else np.zeros_like(rows.labels)
    stretches = np.cumsum((np.diff(rows.groups, prepend=-1) != 0) | (np.diff(strata, prepend=-1) != 0))
    return depth_in_order(strata, stretches)


def _ticks(clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a cut may fall, and the share of the rows that lie before it."""
    ticks, sizes = np.unique(clock[~np.isnan(clock)], return_counts=True)
    return ticks[1:], np.cumsum(sizes)[:-1] / max(sizes.sum(), 1)


def even_cuts(clock: np.ndarray, count: int, tested: float) -> np.ndarray:
    """Cuts that divide the last `tested` of the rows evenly. They are fewer where dates are coarse."""
    ticks, before = _ticks(clock)
    roomy = (before >= (1 - tested) / 4) & (1 - before >= tested / count / 4)
    ticks, before = (ticks[roomy], before[roomy]) if roomy.any() else (ticks, before)
    targets = 1 - tested + tested * np.arange(count) / count
    return np.unique([ticks[np.abs(before - target).argmin()] for target in targets if len(ticks)])


def cut_points(clock: np.ndarray, count: int, tested: float) -> np.ndarray:
    cuts = even_cuts(clock, count, tested)
    return cuts if len(cuts) == count else _ticks(clock)[0][-count:]


def fold_of_groups(clock: np.ndarray, groups: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """For each row, the one fold that is tested on its group and does not train on it; or -1.

    A group goes to a period in which it has many rows. Groups that last are shared out among the periods.
    """
    dated, groups = ~np.isnan(clock), np.unique(groups, return_inverse=True)[1]
    sizes = np.zeros((groups.max() + 1, len(cuts) + 1), np.int32)
    np.add.at(sizes, (groups[dated], np.searchsorted(cuts, clock[dated], "right")), 1)
    past, within = np.cumsum(sizes, axis=1)[:, :-1], sizes[:, 1:]
    brief = np.count_nonzero(sizes, axis=1) <= 1
    fold = np.where(brief, sizes.argmax(axis=1) - 1, -1)
    tested, withheld, room = within[brief].sum(axis=0), np.zeros(len(cuts)), _MOST_WITHHELD * past.sum(axis=0)
    lasting = np.flatnonzero(~brief)
    for group in lasting[np.argsort(-sizes[lasting].sum(axis=1), kind="stable")]:
        fits = (withheld + past[group] <= room) | (past[group] == 0) | (tested == 0)
        if (choices := np.flatnonzero(fits & (2 * within[group] >= within[group].max()))).size:
            fold[group] = best = choices[tested[choices].argmin()]
            tested[best] += within[group, best]
            withheld[best] += past[group, best]
    return fold[groups]


def latest(clock: np.ndarray, groups: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Mark about the last `share` of the rows. A date that has too many is divided at random."""
    if len(cuts := even_cuts(clock, 1, share)) and share / 2 <= np.mean(clock >= cuts[0]) <= 1.5 * share:
        return clock >= cuts[0]
    order = np.lexsort((random.random(len(clock)), random.random(groups.max() + 1)[groups], clock))
    return np.isin(np.arange(len(clock)), order[-rows_wanted(len(clock), share) :])
