"""What a split held out, in words."""

from collections.abc import Iterator

import polars as pl

from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.evaluation.runs import TaskResults
from outdomain.classifiers.report import ageing
from outdomain.report.parts import Note
from outdomain.wording import counted, series

_MOST_NAMED = 6
_DRAWN = {
    "grouped": "were drawn at random, with twins kept on one side",
    "shuffled": "were drawn at random",
    "given": "are those that the data names",
    "ordered": "were taken in the order of the data",
}


def kind_name(task: TaskResults, kind: str) -> str:
    """With no groups, a grouped split keeps only twins together."""
    return "random" if kind == "grouped" and not task.has_groups else kind


def split_name(task: TaskResults) -> str:
    settings = task.settings
    several = f", {settings.count} {'folds' if settings.folds else 'draws'}" if settings.count > 1 else ""
    return f"{kind_name(task, settings.kind)} split{several}"


def titled(board: Leaderboard) -> str:
    splits = dict.fromkeys(split_name(task) for task in (board.trained, board.tested))
    return f"{board.title} ({' → '.join(splits)})"


def _groups(task: TaskResults) -> str:
    column = task.reading.group_column
    return "pages" if task.reading.pages else f"values of `{column}`" if column else "groups"


def groups_tested(board: Leaderboard) -> tuple[pl.Series, str]:
    """Their names, and how many of how many they are."""
    names = board.test_documents["group"].drop_nulls().unique(maintain_order=True)
    total = board.documents["group"].drop_nulls().n_unique()
    share = f"all {total:,}" if len(names) == total > 1 else f"{len(names):,} of {total:,}"
    return names, f"{share} {_groups(board.tested)}"


def held_out(board: Leaderboard) -> Iterator[Note]:
    task = board.tested
    is_dated = task.settings.kind == "temporal" and not board.transfer
    if is_dated:
        yield Note(ageing.held_out(board), label="Test")
    if not task.has_groups:
        if board.transfer:
            yield Note(
                f"Trained on {board.trained.name} and tested on the test rows of {task.name}.", label="Test"
            )
        elif not is_dated:
            yield Note(
                "Sources were not held out, since the task has no `group`: test rows "
                f"{_DRAWN[task.settings.kind]}. A model may do worse on a new source.",
                label="Test",
            )
        return
    names, share = groups_tested(board)
    said = f"Tested on {share}" + (f" in {task.name}" if board.transfer else "")
    column = task.reading.group_column  # across tasks, only one column's values can be matched
    if not board.transfer or (column and column == board.trained.reading.group_column):
        seen = len(board.seen_groups)
        said += f", {f'{seen:,} of them' if seen else 'none'} seen in training"
    if loose := board.test_documents["group"].null_count():
        said += f", and on {counted(loose, 'row')} with no group"
    in_turn = len(board.folds) > 1 and not board.transfer
    yield Note(
        said + ("; each fold has models of its own." if in_turn else "."), label="Test" * (not is_dated)
    )
    if 0 < len(names) <= _MOST_NAMED and len(names) < board.documents["group"].drop_nulls().n_unique():
        yield Note(f"The test rows are from {series(repr(name) for name in names)}.", quotes=True)
