"""A model's figure against its age: the time since the last row that it learned from."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from outdomain.classifiers.evaluation.held_out import SEEN
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Outcomes, has_value, joined

_BANDS = 6
_LEAST_ROWS = 50  # in a band, on average


@dataclass(frozen=True)
class Band:
    days: float  # the median age
    least: float
    most: float
    rows: int
    figure: Estimate


def cut_points(board: Leaderboard) -> dict[int, datetime]:
    """The latest date that each fold's models have seen."""
    times = board.trained.documents["time"]
    return {fold: times.gather(board.trained.rows_where(fold, SEEN)).sort()[-1] for fold in board.folds}


def by_age(board: Leaderboard, entry: Entry) -> list[Band]:
    """The test rows of all folds, in bands of about equal size, youngest first."""
    times, cuts = board.documents["time"].to_numpy(), cut_points(board)

    def ages(run: Outcomes) -> np.ndarray:
        return (times[run.rows] - np.datetime64(cuts[run.fold])) / np.timedelta64(1, "D")

    # The edges have some slack, so that a leap year is no older than another.
    every = np.concatenate([ages(run.test) for run in board.folds.values()])
    count = int(np.clip(len(every) // _LEAST_ROWS, 1, _BANDS))
    edges = np.unique(np.quantile(every, np.arange(1, count + 1) / count, method="inverted_cdf")) * 1.01
    bands, band_of = [], np.searchsorted(edges, every)
    for band in np.unique(band_of):
        parts = [run.where(np.searchsorted(edges, ages(run)) == band) for run in entry.scored]
        seeds = [[run for run in parts if run.seed == seed] for seed in {run.seed for run in parts}]
        runs = [replace(joined(folds), fold=0) for folds in seeds]
        if runs := [run for run in runs if len(run.rows) and has_value(run, board.metric)]:
            days, figure = every[band_of == band], estimate(runs, board.metric, board.units)
            bands.append(Band(float(np.median(days)), days.min(), days.max(), len(days), figure))
    return bands
