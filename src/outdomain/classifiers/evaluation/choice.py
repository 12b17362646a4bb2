"""Which model to use, and what to expect of it."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.runs import Run
from outdomain.stats.intervals import Estimate
from outdomain.stats.metrics import METRICS, Metric, value
from outdomain.stats.selection import selection_bias


@dataclass(frozen=True)
class Choice:
    entry: Entry
    run: Run  # the one whose saved model stands for it: the best seed of the first fold
    metric: Metric
    by_test: bool  # whether every fold's test rows decided; if not, development rows did
    bias: float  # how far being chosen flatters the entry's own figure
    outright: bool = True  # if not, it is an ensemble that one of its members leads by no more than noise

    @property
    def expected(self) -> Estimate:
        """The figure to quote for it."""
        own = self.entry.figures[self.metric]
        return replace(own, value=own.value - self.bias)

    @property
    def figures(self) -> dict[Metric, Estimate]:
        """Its held-out figures, with `expected` for the metric that chose it."""
        return self.entry.figures | {self.metric: self.expected}


def _dev_loss(run: Run, classes: list[str]) -> float:
    assert run.dev
    if run.dev.multi_label:
        scores = np.concatenate([scores[~run.is_test[lines]] for lines, scores in run.scores(classes)])
        return float(-np.log(np.where(run.dev.truth, scores, 1 - scores) + 1e-6).mean())
    truth, own = np.zeros(len(run.rows), int), np.zeros(len(run.rows))
    truth[~run.is_test] = run.dev.truth
    for lines, scores in run.scores(classes):
        own[lines] = scores[np.arange(len(scores)), truth[lines]]
    return float(-np.log(own[~run.is_test] + 1e-6).mean())


def by_development(board: Leaderboard) -> list[Entry]:
    """The models that have development scores, best first."""
    scored = [entry for entry in board.entries.values() if entry.dev is not None]
    return sorted(scored, key=lambda entry: (-round(entry.dev or 0, 9), entry.name))


def _pool_near(best: Entry, saved: list[Entry], metric: Metric) -> Entry | None:
    """An ensemble that trails its member by under a standard error.

    A few positive rows cannot part them, nor can the rows on which every label's threshold was tuned.
    """
    if not (dev := best.runs[0].dev):
        return None
    hits = dev.is_positive.sum() if METRICS[metric].of_positive else dev.multi_label and dev.truth.sum()
    if not hits:
        return None
    least = (best.dev or 0) - 0.5 / np.sqrt(hits)
    pools = (entry for entry in saved if best.name in entry.runs[0].settings.built_on())
    return next((entry for entry in pools if (entry.dev or 0) >= least), None)


def recommend(board: Leaderboard) -> Choice | None:
    """The saved model that is best on the task's metric. The baseline counts only if it stands alone.

    One test set must stay out of the choice, or no figure would be left to quote. Several folds can all
    take part, since each shows how a choice made on the others fares.
    """
    saved = [entry for entry in by_development(board) if entry.runs[0].files.folder]
    if not (saved := [entry for entry in saved if not entry.is_baseline] or saved):
        return None
    # Folds differ in difficulty, so models are compared only if they have the same ones.
    folds = {entry.name: {run.files.fold for run in entry.runs} for entry in saved}
    most = max(folds.values(), key=len)
    saved, by_test = [entry for entry in saved if folds[entry.name] == most], len(most) > 1
    figures = [round(e.figures[board.metric].value if by_test else e.dev or 0, 9) for e in saved]
    tied = [entry for entry, figure in zip(saved, figures, strict=True) if figure == max(figures)]
    if len(tied) > 1:  # as on small sets they often are
        tied.sort(key=lambda entry: fmean(_dev_loss(run, board.classes) for run in entry.runs))
    best = tied[0] if by_test else _pool_near(tied[0], saved, board.metric) or tied[0]
    run = min(
        best.runs,
        key=lambda run: (run.files.fold, -value(run.dev, board.metric) if run.dev else 0, run.files.seed),
    )
    disjoint = board.test_rows == len(board.test_documents)
    bias = selection_bias([entry.figures[board.metric] for entry in saved], disjoint) if by_test else 0.0
    return Choice(best, run, board.metric, by_test, bias, any(best is entry for entry in tied))


def recommendations(boards: list[Leaderboard]) -> dict[str, Choice | None]:
    """Each training task's."""
    return {board.trained.name: recommend(board) for board in boards if not board.transfer}
