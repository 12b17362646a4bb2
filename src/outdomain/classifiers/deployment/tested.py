"""A model's answers on rows that it had not seen: all that its confidence is learned from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from outdomain.classifiers.deployment.scale import common_scale, factor, sharpened

if TYPE_CHECKING:
    from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard

_MOST_ROWS, _MOST_SCORES = 50_000, 2_000_000
_ALIKE = 50  # rows: a source with many more tells little more about the next one
LEAST_ROWS = 20  # a smaller source's accuracy is mostly noise

Unit = Literal["source", "fold", "period", "row"]
"""What was held out. A fold is a bundle of small groups."""


def marks(answers: np.ndarray, classes: int) -> np.ndarray:
    """(rows, classes), true where a class is given. A multi-label task's answers are that already."""
    return answers if answers.ndim == 2 else answers[:, None] == np.arange(classes)


@dataclass(frozen=True)
class Tested:
    rows: np.ndarray  # positions in the corpus
    scores: np.ndarray
    answers: np.ndarray
    truth: np.ndarray
    sources: np.ndarray  # numbered from 0
    unit: Unit
    scale: float | None = None  # that the scores were brought to

    def where(self, keep: np.ndarray) -> "Tested":
        parts = (self.rows, self.scores, self.answers, self.truth)
        rows, scores, answers, truth = (part[keep] for part in parts)
        sources = np.unique(self.sources[keep], return_inverse=True)[1]
        return Tested(rows, scores, answers, truth, sources, self.unit, self.scale)

    @property
    def right(self) -> np.ndarray:
        return (self.answers == self.truth).reshape(len(self.rows), -1).all(axis=1)

    @property
    def weights(self) -> np.ndarray:
        """With a mean of 1. Large sources count about equally, and small ones by their rows."""
        weights = 1 / (np.bincount(self.sources) + _ALIKE)[self.sources]
        return weights / weights.mean()

    @property
    def large(self) -> list[np.ndarray]:
        """The rows of each source that has enough of them for a figure."""
        order = np.argsort(self.sources, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(self.sources))[:-1])
        return [part for part in parts if len(part) >= LEAST_ROWS]


def most_rows(classes: int) -> int:
    return min(_MOST_ROWS, _MOST_SCORES // classes)


def sources_of(groups: np.ndarray | None, folds: np.ndarray, in_time: bool) -> tuple[np.ndarray, Unit]:
    """Each tested row's source. `groups` are numbered, and given only if training never saw them."""
    unit: Unit = "period" if in_time else "row" if groups is None else "fold"
    found = np.zeros_like(folds) if unit == "row" else folds
    if groups is not None and np.mean(np.bincount(groups)[groups] >= LEAST_ROWS) > 0.5:
        found, unit = (folds, unit) if in_time else (groups, "source")
    return np.unique(found, return_inverse=True)[1], unit


def tested_on(board: "Leaderboard", entry: "Entry", seed: int) -> Tested:
    """A model's test rows without leaks, from one run of each fold: that of `seed`, where there is one."""
    runs = {run.files.fold: run for run in sorted(entry.runs, key=lambda run: run.files.seed == seed)}
    share = min(1, most_rows(len(board.classes)) / board.test_rows)
    scale = common_scale([run.scale for run in runs.values()])
    random, parts = np.random.default_rng(0), []
    for fold, run in sorted(runs.items()):
        kept = np.isin(run.test.rows, board.unleaked(run.test).rows) | (board.leaked == board.test_rows)
        kept &= random.random(len(kept)) < share
        lines = np.zeros(len(run.rows), bool)
        lines[np.flatnonzero(run.is_test)[kept]] = True
        scores = np.concatenate([scores[lines[own]] for own, scores in run.scores(board.classes)])
        scores, test = sharpened(scores, factor(run.scale, scale)), run.test.where(kept)
        parts.append((test.rows, scores, test.predicted, test.truth, np.full(len(scores), fold)))
    rows, scores, answers, truth, folds = map(np.concatenate, zip(*parts, strict=True))
    groups = board.sources[1][rows] if board.tested.has_groups and not board.seen_groups else None
    sources, unit = sources_of(groups, folds, board.tested.settings.in_time)
    tested = Tested(rows, scores, answers, truth, sources, unit, scale)
    return tested.where(np.unique(rows, return_index=True)[1])  # repeated splits test a row more than once
