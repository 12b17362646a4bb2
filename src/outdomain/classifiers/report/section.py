"""The classification study's sections of the report."""

from collections.abc import Sequence
from pathlib import Path

from outdomain.classifiers.evaluation.choice import Choice, recommendations
from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.evaluation.runs import TaskResults
from outdomain.classifiers.report import ageing, audits, diagnostics, leaderboards, positive, sources
from outdomain.classifiers.report.verdicts import titled, verdicts
from outdomain.report.parts import Block, Note, Section
from outdomain.report.settings import Report


def sections(
    tasks: list[TaskResults], boards: list[Leaderboard], settings: Report, folder: Path
) -> list[Section]:
    """A run whose predictions are absent, or a task whose files are, is marked as missing."""
    choices = recommendations(boards)
    found = [leaderboards.overview(boards, choices)] if boards else []
    found += [_board(board, choices.get(board.trained.name), settings, folder) for board in boards]
    return found + ([audits.section(tasks, settings.examples)] if tasks else [])


def _board(board: Leaderboard, choice: Choice | None, settings: Report, folder: Path) -> Section:
    title = titled(board)
    notes = verdicts(board, choice, folder)
    if not board.entries:
        return Section(title, verdicts=notes)
    featured = board.entries.get(choice.entry.name if choice else "", board.ranked[0])
    why = "the recommended model" if choice and choice.entry.name == featured.name else "the leader"
    closer: list[Block] = [
        Note(f"This part looks at {featured.name}, {why}."),
        *diagnostics.confusion(board, featured),
        *diagnostics.classes(board, featured),
        *diagnostics.examples(board, featured, settings.examples if settings.text else 0),
    ]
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
            "What the models go by": [*diagnostics.top_features(board)],
            "Cost": [*leaderboards.cost(board)],
        }
    blocks = [*leaderboards.leaderboard(board), *diagnostics.shortfalls(board)]
    return Section(title, blocks + [Section(name, part) for name, part in parts.items() if part], notes)
