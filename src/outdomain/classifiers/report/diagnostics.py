"""A closer look at one model on a leaderboard: its classes, its mistakes, and what the models go by."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from outdomain.classifiers.evaluation import mistakes
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.report import plots
from outdomain.classifiers.report.phrases import flagged, stem
from outdomain.report.labels import clipped
from outdomain.report.parts import COUNT, Block, Figure, Note, Table, table_of
from outdomain.wording import counted, series

LONGEST_QUOTE = 300
_LEAST_CONFUSIONS = 5


def confusion(board: Leaderboard, entry: Entry) -> Iterator[Block]:
    matrix = mistakes.confusion_matrix(board, entry)
    present = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    matrix, classes = matrix[present][:, present], [board.classes[number] for number in present]
    name, counts = f"{stem(board)}-confusion", "Test rows, as a mean over seeds and a sum over folds."
    if len(classes) <= plots.FEW_CLASSES:
        longest = min(plots.LONGEST_NAME, max(map(len, classes)))
        side = min(0.45 * len(classes) + 1.3, 7.2 - 0.075 * longest)
        draw, caption, size = (
            plots.few_confusions,
            counts,
            (side + 0.3 + 0.075 * longest, side + 0.05 * longest),
        )
    else:
        draw, size = plots.many_confusions, (7.5, 1.3 + 0.135 * min(len(classes), plots.MOST_CLASSES))
        caption = "Errors only. Classes that are taken for each other stand side by side."
        if len(classes) > plots.MOST_CLASSES:
            caption += (
                f" Of {len(classes):,} classes, these {plots.MOST_CLASSES} have the commonest confusions."
            )
    title = f"Confusions of {flagged(entry)}: {board.title}"
    yield Figure(name, title, partial(draw, matrix=matrix, classes=classes), caption, size)

    truth, predicted, rows = plots.errors_of(matrix)
    pairs = pl.DataFrame(
        {
            "True class": pl.Series(classes).gather(truth),
            "Predicted": pl.Series(classes).gather(predicted),
            "Rows": rows,
            "% of the class": 100 * rows / matrix.sum(axis=1)[truth],
        }
    ).sort("Rows", descending=True, maintain_order=True)
    if len(classes) > 2 and len(pairs):
        title = f"The most frequent confusions of {entry.name}: {board.title}"
        folded = len(classes) <= plots.FEW_CLASSES
        yield Table(name, title, pairs, counts, {"Rows": COUNT}, digits=1, shown=12, folded=folded)


def classes(board: Leaderboard, featured: Entry) -> Iterator[Table]:
    headings = {"label": "Class", "rows": "Rows", "precision": "Precision", "recall": "Recall", "f1": "F1"}

    def figures(entry: Entry) -> pl.DataFrame:
        return mistakes.per_class(board, entry).with_columns(pl.col(pl.Float64) * 100).rename(headings)

    caption = "In per cent, from the test rows of all folds."
    yield Table(
        f"{stem(board)}-classes",
        f"Each class under {flagged(featured)}, weakest first: {board.title}",
        figures(featured).sort("F1", maintain_order=True),
        caption,
        digits=1,
        folded=len(board.classes) > plots.FEW_CLASSES,
    )
    if len(board.entries) > 1:
        rows = pl.concat(figures(e).select(pl.lit(flagged(e)).alias("Model"), pl.all()) for e in board.ranked)
        title = f"Each class under each model: {board.title}"
        yield Table(f"{stem(board)}-classes-by-model", title, rows, caption, digits=1, folded=True)


def top_features(board: Leaderboard) -> Iterator[Table]:
    entries = [entry for entry in board.ranked if entry.runs[0].card.top_features]
    for entry in entries:
        yield Table(
            f"{stem(board)}-top-features-{entry.name}",
            f"The top features of {entry.name}: {board.title}",
            table_of(
                {"Class": label, "Features": [clipped(name, 40) for name, _ in features[:12]]}
                for label, features in entry.runs[0].card.top_features.items()
            ),
            "Strongest first, from the first run. A name or boilerplate here suggests a shortcut.",
            quotes=True,
            folded=entry is not entries[0] or len(board.classes) > plots.FEW_CLASSES,
        )


def _quoted(rows: pl.DataFrame, answer: str) -> pl.DataFrame:
    texts = pl.Series("Text", [clipped(text, LONGEST_QUOTE) for text in rows["text"]], pl.String)
    return rows.select(texts, Label="label", **{answer: "predicted"}, Confidence="confidence", Place="place")


def _typical(errors: pl.DataFrame, most: int) -> pl.DataFrame:
    """The surest errors of the commonest confusions, dealt out in turn so that each has about two."""
    pair = ["label", "predicted"]
    errors = errors.with_columns(rows=pl.len().over(pair), turn=pl.int_range(pl.len()).over(pair))
    errors = errors.sort(["rows", *pair, "turn"], descending=[True, False, False, False])
    errors = errors.with_columns(rank=pl.struct(pair).rle_id())
    is_rare = pl.col("rank") >= max((most + 1) // 2, min(most, _LEAST_CONFUSIONS))
    return errors.sort(is_rare, "turn", "rank").head(most).sort("rank", "turn")


def examples(board: Leaderboard, entry: Entry, most: int) -> Iterator[Block]:
    if not most:
        return
    errors = mistakes.confident_errors(board, entry)
    if len(errors):
        yield Table(
            f"{stem(board)}-errors",
            f"Examples of the commonest errors of {entry.name}: {board.title}",
            _quoted(_typical(errors, most), "Predicted"),
            f"Of {counted(len(errors), 'test row')} that its runs' mean probabilities get wrong, these "
            "are the most confident errors in each of the commonest confusions.",
            quotes=True,
            folded=board.transfer,
        )
    judges, doubtful = ([], pl.DataFrame()) if board.transfer else mistakes.doubtful_labels(board)
    if len(doubtful):
        yield Table(
            f"{stem(board)}-labels",
            f"Likely wrong labels: {board.title}",
            _quoted(doubtful.head(most), "Suggested"),
            f"Of {counted(len(doubtful), 'held-out row')} confidently relabelled by {series(judges)}. "
            "These are the models' suggestions, for a person to check.",
            quotes=True,
        )
    elif judges:
        yield Note(f"No held-out row's label is confidently contradicted by {series(judges)}.")
    elif not board.transfer:
        yield Note("No labels are questioned, since no model that beats the majority class can judge them.")
