"""The classification study's sections of the report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from outdomain.classifiers.evaluation.choice import Choice, recommendations
from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.evaluation.runs import TaskResults
from outdomain.classifiers.report import (
    ageing,
    audits,
    diagnostics,
    leaderboards,
    multi_label,
    positive,
    review,
    sources,
)
from outdomain.classifiers.report.verdicts import judged
from outdomain.report.parts import Block, Note, Section
from outdomain.report.settings import Report


def sections(tasks: list[TaskResults], boards: list[Leaderboard], settings: Report) -> list[Section]:
    """A run whose predictions are absent, or a task whose files are, is marked as missing."""
    choices = recommendations(boards)
    found = [leaderboards.overview(boards, choices)] if boards else []
    found += _tasks(boards, choices, settings)
    return found + ([audits.section(tasks, settings.examples)] if tasks else [])


def _tasks(
    boards: list[Leaderboard], choices: Mapping[str, Choice | None], settings: Report
) -> list[Section]:
    """A section for each task, which ends with one for each other task that its models are tested on."""

    def section(board: Leaderboard) -> Section:
        choice = choices.get(board.trained.name)
        onward = [b for b in boards if b.transfer and b.trained is board.trained and not board.transfer]
        blocks = _blocks(board, choice, settings) if board.entries else []
        return replace(judged(board, choice, onward), blocks=[*blocks, *map(section, onward)])

    return [section(board) for board in boards if not board.transfer]


def _blocks(board: Leaderboard, choice: Choice | None, settings: Report) -> list[Block]:
    featured = board.entries.get(choice.entry.name if choice else "", board.ranked[0])
    why = "the recommended model" if choice and choice.entry.name == featured.name else "the leader"
    closer: list[Block] = [Note(f"This part looks at {featured.name}, {why}.")]
    examples = settings.examples if settings.text else 0
    if board.multi_label:
        closer += multi_label.section(board, featured, examples)
    else:
        closer += [*diagnostics.confusion(board, featured), *diagnostics.classes(board, featured)]
        closer += diagnostics.examples(board, featured, examples)
    parts: dict[str, Sequence[Block]] = {}
    if board.tested.has_groups and not board.transfer:
        parts["Sources"] = [*sources.section(board, featured, choice.bias if choice else 0)]
    if board.tested.settings.kind == "temporal" and not board.transfer:
        parts["Time"] = [*ageing.section(board, featured)]
    if "average_precision" in board.metrics:
        parts["The class that matters"] = [*positive.section(board, featured)]
    parts["Classes and mistakes"] = closer
    if not board.transfer:
        parts |= {
            "Leaving rows to people": [
                *review.section(board, featured, choice.run.files.seed if choice else 0)
            ],
            "What the models go by": [*diagnostics.top_features(board)],
            "Cost": [*leaderboards.cost(board)],
        }
    if board.transfer:  # it is a part already
        return [*leaderboards.leaderboard(board), *(block for part in parts.values() for block in part)]
    parts = {"Leaderboard": [*leaderboards.leaderboard(board)], **parts}
    return [Section(name, part) for name, part in parts.items() if part]
