"""Where a multi-label model goes wrong: the labels that it misses, and those that it adds."""

import numpy as np
import polars as pl
from scipy import sparse

from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard


def swaps(board: Leaderboard, entry: Entry) -> pl.DataFrame:
    """The test rows in which one label was `missed` and another `added`, as a mean over seeds."""
    total = sparse.csr_array((len(board.classes),) * 2)
    for run in entry.by_seed:
        missed, added = map(sparse.csr_array, (run.truth & ~run.predicted, run.predicted & ~run.truth))
        total += missed.T.astype(float) @ added / len(entry.by_seed)
    names, (first, second, rows) = pl.Series(board.classes), sparse.find(total)
    pairs = pl.DataFrame({"missed": names.gather(first), "added": names.gather(second), "rows": rows})
    return pairs.sort(-pl.col("rows"), "missed", "added")


def surest_errors(board: Leaderboard, entry: Entry, missed: bool) -> pl.DataFrame:
    """The test rows where a label is missed, or else added, each with its worst `error`, surest first."""
    found = []
    for run in entry.runs:
        answers, place = board.scored(run.test), np.full(len(board.documents), -1)
        place[answers.rows] = np.arange(len(answers.rows))
        for lines, scores in run.scores(board.classes):
            own = place[run.rows[lines]]
            scores, own = scores[own >= 0], own[own >= 0]
            wrong = (answers.truth[own] == missed) & (answers.predicted[own] != missed)
            worst = np.where(wrong, 1 - scores if missed else scores, -1).argmax(axis=1)
            rows = {
                "row": answers.rows[own],
                "error": worst,
                "probability": scores[np.arange(len(own)), worst],
            }
            found.append(pl.DataFrame(rows).filter(wrong.any(axis=1)))
    errors = pl.concat(found).sort("probability", "row", descending=not missed)
    errors = errors.unique("row", keep="first", maintain_order=True)
    return board.documents[errors["row"]].with_columns(
        errors["probability"].cast(pl.Float64), error=pl.Series(board.classes).gather(errors["error"])
    )
