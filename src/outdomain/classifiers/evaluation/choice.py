"""Which model to use. Only development rows decide it."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.runs import Run
from outdomain.stats.metrics import value


@dataclass(frozen=True)
class Choice:
    entry: Entry
    run: Run  # the saved model to use: the best seed of the first fold


def _dev_loss(run: Run, classes: list[str]) -> float:
    assert run.dev
    scores = run.scores(classes)[~run.is_test]
    return float(-np.log(scores[np.arange(len(scores)), run.dev.truth] + 1e-6).mean())


def by_development(board: Leaderboard) -> list[Entry]:
    """The models that have development scores, best first."""
    scored = [entry for entry in board.entries.values() if entry.dev_accuracy is not None]
    return sorted(scored, key=lambda entry: (-round(entry.dev_accuracy or 0, 9), entry.name))


def recommend(board: Leaderboard) -> Choice | None:
    """The saved model with the best mean accuracy. Small sets often tie: log loss then decides."""
    saved = [entry for entry in by_development(board) if entry.runs[0].files.folder]
    if not saved:
        return None
    # Folds differ in difficulty, so a model that lacks one cannot be compared on its mean.
    folds = {entry.name: len({run.files.fold for run in entry.runs}) for entry in saved}
    saved = [entry for entry in saved if folds[entry.name] == max(folds.values())]
    tied = [
        entry for entry in saved if np.isclose(entry.dev_accuracy or 0, saved[0].dev_accuracy or 0, 0, 1e-9)
    ]
    if len(tied) > 1:
        tied.sort(key=lambda entry: fmean(_dev_loss(run, board.classes) for run in entry.runs))
    run = min(
        tied[0].runs,
        key=lambda run: (run.files.fold, -value(run.dev, "accuracy") if run.dev else 0, run.files.seed),
    )
    return Choice(tied[0], run)
