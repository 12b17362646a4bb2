"""Which model to use. Only development rows decide it."""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard, dev_accuracy
from outdomain.classifiers.evaluation.runs import Run
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Outcomes, value


@dataclass(frozen=True)
class Choice:
    entry: Entry
    run: Run  # the saved model to use: the best seed of the first fold
    # One fold's development rows are another's test rows, so the chosen model's own mean can be flattered.
    # This is the figure of choosing afresh in each fold; None if every fold chooses the same model.
    nested: Estimate | None


def _dev_loss(run: Run, classes: list[str]) -> float:
    assert run.dev
    truth, own = np.zeros(len(run.rows), int), np.zeros(len(run.rows))
    truth[~run.is_test] = run.dev.truth
    for lines, scores in run.scores(classes):
        own[lines] = scores[np.arange(len(scores)), truth[lines]]
    return float(-np.log(own[~run.is_test] + 1e-6).mean())


def by_development(board: Leaderboard) -> list[Entry]:
    """The models that have development scores, best first."""
    scored = [entry for entry in board.entries.values() if entry.dev_accuracy is not None]
    return sorted(scored, key=lambda entry: (-round(entry.dev_accuracy or 0, 9), entry.name))


def _best(board: Leaderboard, candidates: dict[str, list[Run]]) -> str:
    """Small sets often tie: log loss then decides."""
    figures = {name: round(dev_accuracy(runs) or 0, 9) for name, runs in candidates.items()}
    tied = sorted(name for name in figures if figures[name] == max(figures.values()))
    if len(tied) > 1:
        tied.sort(key=lambda name: fmean(_dev_loss(run, board.classes) for run in candidates[name]))
    return tied[0]


def recommend(board: Leaderboard) -> Choice | None:
    """The saved model with the best mean accuracy."""
    saved = [entry for entry in by_development(board) if entry.runs[0].files.folder]
    if not saved:
        return None
    # Folds differ in difficulty, so a model that lacks one cannot be compared on its mean.
    folds = {entry.name: {run.files.fold for run in entry.runs} for entry in saved}
    saved = [entry for entry in saved if len(folds[entry.name]) == max(map(len, folds.values()))]
    best = board.entries[_best(board, {entry.name: entry.runs for entry in saved})]
    run = min(
        best.runs,
        key=lambda run: (run.files.fold, -value(run.dev, "accuracy") if run.dev else 0, run.files.seed),
    )
    chosen: list[Run] = []
    for fold in sorted(folds[best.name]):
        runs = {e.name: own for e in saved if (own := [run for run in e.runs if run.files.fold == fold])}
        chosen += runs[_best(board, runs)]
    if all(each.files.model == best.name for each in chosen):
        return Choice(best, run, None)
    return Choice(best, run, estimate(_as_one_model(chosen), board.metric, board.units))


def _as_one_model(runs: list[Run]) -> list[Outcomes]:
    """A model that was trained once in a fold gives the same answers under every seed."""
    seeds = sorted({run.files.seed for run in runs})
    in_fold = Counter(run.files.fold for run in runs)
    return [
        replace(run.test, seed=seed)
        for run in runs
        for seed in (seeds if in_fold[run.files.fold] == 1 else [run.files.seed])
    ]
