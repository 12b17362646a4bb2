"""Where a model goes wrong: by class, and in single rows."""

import numpy as np
import polars as pl

from outdomain.classifiers.evaluation.choice import by_development
from outdomain.classifiers.evaluation.contests import Contest, Entry
from outdomain.stats.metrics import confusions

_JURY = 3


def confusion_matrix(contest: Contest, entry: Entry) -> np.ndarray:
    """(truth, predicted) rows: the mean over seeds, added up over folds."""
    folds = [[run.test for run in entry.runs if run.files.fold == fold] for fold in contest.folds]
    return np.sum([confusions(runs, len(contest.classes)) / len(runs) for runs in folds if runs], axis=0)


def per_class(contest: Contest, entry: Entry) -> pl.DataFrame:
    """Precision, recall and F1 of each class that is tested or answered. What has no denominator is null."""
    matrix = confusion_matrix(contest, entry)
    right, rows, answers = (
        pl.lit(pl.Series(sums)) for sums in (matrix.diagonal(), matrix.sum(1), matrix.sum(0))
    )
    figures = pl.select(
        label=pl.Series(contest.classes),
        rows=rows.round().cast(pl.Int64),
        precision=right / answers,
        recall=right / rows,
        f1=2 * right / (rows + answers),
    )
    return figures.fill_nan(None).drop_nulls("f1")


def _mean_scores(contest: Contest, entry: Entry, rows: np.ndarray, with_dev: bool) -> np.ndarray:
    """The mean probabilities for the sorted `rows`, over the runs that held each out; 0 if none did."""
    total, count = np.zeros((len(rows), len(contest.classes)), np.float32), np.zeros(len(rows), np.float32)
    for run in entry.runs:
        lines = (run.is_test | with_dev) & np.isin(run.rows, rows)
        places = np.searchsorted(rows, run.rows[lines])
        total[places] += run.scores(contest.classes)[lines]
        count[places] += 1
    return total / np.maximum(count, 1)[:, None]


def _answers(contest: Contest, rows: np.ndarray, scores: np.ndarray) -> pl.DataFrame:
    answered = pl.Series(contest.classes).gather(scores.argmax(axis=1))
    documents = contest.documents[rows].select("place", "text", "label")
    return documents.with_columns(predicted=answered, confidence=scores.max(axis=1).astype(np.float64))


def _surest_wrong(answers: pl.DataFrame) -> pl.DataFrame:
    wrong = answers.filter(pl.col("label") != pl.col("predicted"), pl.col("confidence") > 0)
    return wrong.sort("confidence", descending=True, maintain_order=True)


def confident_errors(contest: Contest, entry: Entry) -> pl.DataFrame:
    """The test rows that a model gets wrong, surest first."""
    rows = contest.test_documents["row"].to_numpy()
    return _surest_wrong(_answers(contest, rows, _mean_scores(contest, entry, rows, with_dev=False)))


def doubtful_labels(contest: Contest) -> tuple[list[str], pl.DataFrame]:
    """The jury's names, and the held-out rows to which it gives another label, as one and with confidence.

    The jury is the best models on development rows. The confidence needed for a class is the mean that its
    own rows get, as in confident learning (Northcutt, Jiang and Chuang 2021).
    """
    kinds = {entry.name: entry.runs[0].card.settings.get("kind") for entry in contest.entries.values()}
    jury = [entry for entry in by_development(contest) if kinds[entry.name] not in ("majority", "ensemble")]
    jury = [entry for entry in jury if entry.name not in contest.no_better_than_baseline][:_JURY]
    if not jury:
        return [], pl.DataFrame()
    rows = np.unique(np.concatenate([run.rows for run in jury[0].runs]))
    mean, votes = np.zeros((len(rows), len(contest.classes)), np.float32), []
    for entry in jury:
        scores = _mean_scores(contest, entry, rows, with_dev=True)
        mean += scores / len(jury)
        votes.append(scores.argmax(axis=1))
    answers = _answers(contest, rows, mean)
    truth = answers["label"].cast(pl.Enum(contest.classes)).to_physical().to_numpy()
    own = np.bincount(truth, mean[np.arange(len(rows)), truth], len(contest.classes))
    needed = own / np.maximum(np.bincount(truth, minlength=len(contest.classes)), 1)
    sure = (np.array(votes) == votes[0]).all(axis=0) & (mean.max(axis=1) >= needed[votes[0]])
    return [entry.name for entry in jury], _surest_wrong(answers.filter(sure))
