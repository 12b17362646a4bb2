"""A closer look at a multi-label model: its thresholds, the labels that it swaps, and its surest errors."""

from collections.abc import Iterator

import polars as pl

from outdomain.classifiers.evaluation.label_errors import surest_errors, swaps
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.report import diagnostics
from outdomain.classifiers.report.phrases import stem
from outdomain.report.labels import clipped
from outdomain.report.parts import COUNT, Block, Note, Table
from outdomain.stats.metrics import METRICS
from outdomain.wording import counted


def section(board: Leaderboard, entry: Entry, examples: int) -> Iterator[Block]:
    yield from diagnostics.classes(board, entry)
    yield from _thresholds(board, entry)
    if len(pairs := swaps(board, entry)):
        yield Table(
            f"{stem(board)}-swaps",
            f"The labels that {entry.name} takes for each other: {board.title}",
            pairs.rename(str.capitalize),
            "Test rows in which it misses one label and adds another, as a mean over seeds.",
            {"Rows": COUNT},
            shown=12,
        )
    for missed in (False, True) if examples else ():
        yield from _errors(board, entry, missed, examples)


def _thresholds(board: Leaderboard, entry: Entry) -> Iterator[Block]:
    card = entry.runs[0].card
    if not card.decision or not entry.runs[0].files.folder or entry.is_baseline:
        return
    thresholds, first = card.decision.thresholds, " in its first run" * (len(entry.runs) > 1)
    tuned = f"for {METRICS[card.metric].name}, on rows that are neither trained nor tested on"
    if len(set(thresholds)) == 1:
        why = f" That was chosen {tuned}." * (card.metric != "accuracy")
        yield Note(
            f"{entry.name} gives a label from a probability of {thresholds[0]:.2f} upwards{first}.{why}"
        )
        return
    yield Table(
        f"{stem(board)}-thresholds",
        f"The thresholds of {entry.name}: {board.title}",
        pl.DataFrame({"Label": card.classes, "Threshold": thresholds}),
        f"The probability from which it gives each label{first}. These were chosen {tuned}.",
        folded=True,
    )


def _errors(board: Leaderboard, entry: Entry, missed: bool, most: int) -> Iterator[Table]:
    if (errors := surest_errors(board, entry, missed)).is_empty():
        return
    verb, does, doubt = ("Missed", "misses", "be wrong") if missed else ("Added", "adds", "be lacking")
    shown = errors.head(most)
    texts = pl.Series("Text", [clipped(text, diagnostics.LONGEST_QUOTE) for text in shown["text"]], pl.String)
    yield Table(
        f"{stem(board)}-{verb.lower()}",
        f"The labels that {entry.name} most confidently {does}: {board.title}",
        shown.select(texts, Labels="label", **{verb: "error"}, Probability="probability", Place="place"),
        f"Of {counted(len(errors), 'test row')} where it {does} one. In the data, such a label may {doubt}.",
        quotes=True,
        folded=board.transfer,
    )
