"""Where a model goes wrong: by class, and in single rows."""

import numpy as np
import polars as pl
from scipy import sparse

from outdomain.classifiers.evaluation.choice import by_development
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.stats.metrics import confusions

_JUDGES = 3
_KEPT = 10  # of each row's probabilities, the highest: memory must not grow with the classes


def confusion_matrix(board: Leaderboard, entry: Entry) -> sparse.csr_array:
    """(truth, predicted) rows: the mean over seeds, added up over folds."""
    folds = [[run for run in entry.scored if run.fold == fold] for fold in board.folds]
    return sum(confusions(runs, len(board.classes)) / len(runs) for runs in folds if runs)


def per_class(board: Leaderboard, entry: Entry) -> pl.DataFrame:
    """Precision, recall and F1 of each class that is tested or answered. What has no denominator is null."""
    folds = [[run for run in entry.scored if run.fold == fold] for fold in board.folds]
    counts = np.sum([np.mean([run.counts(len(board.classes)) for run in own], 0) for own in folds if own], 0)
    right, rows, answers = (pl.lit(pl.Series(sums)) for sums in counts)
    figures = pl.select(
        label=pl.Series(board.classes),
        rows=rows.round().cast(pl.Int64),
        precision=right / answers,
        recall=right / rows,
        f1=2 * right / (rows + answers),
    )
    return figures.fill_nan(None).drop_nulls("f1")


def _mean_scores(board: Leaderboard, entry: Entry, with_dev: bool) -> sparse.csr_array:
    """Each document's mean probabilities, over the runs that held it out; 0 if none did."""
    shape, kept = (len(board.documents), len(board.classes)), min(_KEPT, len(board.classes))
    total, count = sparse.csr_array(shape, dtype=np.float32), np.zeros(shape[0], np.float32)
    for run in entry.runs:
        highest = []
        # A model's errors are those of its tuned answers. A label is doubted by plain probabilities.
        for _, scores in run.scores(board.classes, None if with_dev else run.card.decision):
            top = np.argpartition(scores, -kept, axis=1)[:, -kept:].copy()
            highest.append((top, np.take_along_axis(scores, top, axis=1)))
        lines = run.is_test | with_dev
        columns, values = (np.concatenate(part)[lines].ravel() for part in zip(*highest, strict=True))
        total += sparse.csr_array((values, (run.rows[lines].repeat(kept), columns)), shape)
        count[run.rows[lines]] += 1
    return sparse.diags_array(1 / np.maximum(count, 1)) @ total


def _answers(board: Leaderboard, rows: np.ndarray, scores: sparse.csr_array) -> pl.DataFrame:
    answered = pl.Series(board.classes).gather(scores.argmax(axis=1))
    documents = board.documents[rows].select("place", "text", "label")
    return documents.with_columns(predicted=answered, confidence=scores.max(axis=1).toarray().astype(float))


def _surest_wrong(answers: pl.DataFrame) -> pl.DataFrame:
    wrong = answers.filter(pl.col("label") != pl.col("predicted"), pl.col("confidence") > 0)
    return wrong.sort("confidence", descending=True, maintain_order=True)


def confident_errors(board: Leaderboard, entry: Entry) -> pl.DataFrame:
    """The test rows that a model gets wrong, surest first."""
    rows = board.test_documents["row"].to_numpy()
    return _surest_wrong(_answers(board, rows, _mean_scores(board, entry, with_dev=False)[rows]))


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
    scores = [_mean_scores(board, entry, with_dev=True)[rows] for entry in judges]
    mean: sparse.csr_array = sum(scores) / len(judges)
    votes = [own.argmax(axis=1) for own in scores]
    answers = _answers(board, rows, mean)
    truth = answers["label"].cast(pl.Enum(board.classes)).to_physical().to_numpy()
    own = np.bincount(truth, mean[np.arange(len(rows)), truth], len(board.classes))
    needed = own / np.maximum(np.bincount(truth, minlength=len(board.classes)), 1)
    sure = (np.array(votes) == votes[0]).all(axis=0) & (answers["confidence"].to_numpy() >= needed[votes[0]])
    return [entry.name for entry in judges], _surest_wrong(answers.filter(sure))
