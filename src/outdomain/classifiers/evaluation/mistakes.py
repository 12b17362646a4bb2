"""Where a model goes wrong: by class, and in single rows."""

import numpy as np
import polars as pl

from outdomain.classifiers.evaluation.choice import by_development
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.stats.metrics import confusions

_JUDGES = 3


def confusion_matrix(board: Leaderboard, entry: Entry) -> np.ndarray:
    """(truth, predicted) rows: the mean over seeds, added up over folds."""
    folds = [[run.test for run in entry.runs if run.files.fold == fold] for fold in board.folds]
    return np.sum([confusions(runs, len(board.classes)) / len(runs) for runs in folds if runs], axis=0)


def per_class(board: Leaderboard, entry: Entry) -> pl.DataFrame:
    """Precision, recall and F1 of each class that is tested or answered. What has no denominator is null."""
    matrix = confusion_matrix(board, entry)
    right, rows, answers = (
        pl.lit(pl.Series(sums)) for sums in (matrix.diagonal(), matrix.sum(1), matrix.sum(0))
    )
    figures = pl.select(
        label=pl.Series(board.classes),
        rows=rows.round().cast(pl.Int64),
        precision=right / answers,
        recall=right / rows,
        f1=2 * right / (rows + answers),
    )
    return figures.fill_nan(None).drop_nulls("f1")


def _mean_scores(board: Leaderboard, entry: Entry, rows: np.ndarray, with_dev: bool) -> np.ndarray:
    """The mean probabilities for the sorted `rows`, over the runs that held each out; 0 if none did."""
    total, count = np.zeros((len(rows), len(board.classes)), np.float32), np.zeros(len(rows), np.float32)
    for run in entry.runs:
        lines = (run.is_test | with_dev) & np.isin(run.rows, rows)
        places = np.searchsorted(rows, run.rows[lines])
        total[places] += run.scores(board.classes)[lines]
        count[places] += 1
    return total / np.maximum(count, 1)[:, None]


def _answers(board: Leaderboard, rows: np.ndarray, scores: np.ndarray) -> pl.DataFrame:
    answered = pl.Series(board.classes).gather(scores.argmax(axis=1))
    documents = board.documents[rows].select("place", "text", "label")
    return documents.with_columns(predicted=answered, confidence=scores.max(axis=1).astype(np.float64))


def _surest_wrong(answers: pl.DataFrame) -> pl.DataFrame:
    wrong = answers.filter(pl.col("label") != pl.col("predicted"), pl.col("confidence") > 0)
    return wrong.sort("confidence", descending=True, maintain_order=True)


def confident_errors(board: Leaderboard, entry: Entry) -> pl.DataFrame:
    """The test rows that a model gets wrong, surest first."""
    rows = board.test_documents["row"].to_numpy()
    return _surest_wrong(_answers(board, rows, _mean_scores(board, entry, rows, with_dev=False)))


def doubtful_labels(board: Leaderboard) -> tuple[list[str], pl.DataFrame]:
    """The judges' names, and the held-out rows to which they give another label, as one and with confidence.

    The judges are the best models on development rows. The confidence needed for a class is the mean that its
    own rows get, as in confident learning (Northcutt, Jiang and Chuang 2021).
    """
    judges = [e for e in by_development(board) if not e.is_baseline and not e.runs[0].settings.built_on()]
    judges = [entry for entry in judges if entry.name not in board.no_better_than_baseline][:_JUDGES]
    if not judges:
        return [], pl.DataFrame()
    rows = np.unique(np.concatenate([run.rows for run in judges[0].runs]))
    mean, votes = np.zeros((len(rows), len(board.classes)), np.float32), []
    for entry in judges:
        scores = _mean_scores(board, entry, rows, with_dev=True)
        mean += scores / len(judges)
        votes.append(scores.argmax(axis=1))
    answers = _answers(board, rows, mean)
    truth = answers["label"].cast(pl.Enum(board.classes)).to_physical().to_numpy()
    own = np.bincount(truth, mean[np.arange(len(rows)), truth], len(board.classes))
    needed = own / np.maximum(np.bincount(truth, minlength=len(board.classes)), 1)
    sure = (np.array(votes) == votes[0]).all(axis=0) & (mean.max(axis=1) >= needed[votes[0]])
    return [entry.name for entry in judges], _surest_wrong(answers.filter(sure))
