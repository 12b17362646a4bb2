"""Everything that a run leaves for people to read."""

from collections.abc import Sequence
from pathlib import Path

from outdomain.classifiers.evaluation.choice import Choice, recommend
from outdomain.classifiers.evaluation.exports import leaderboard_table, metrics_table, write_all_predictions
from outdomain.classifiers.evaluation.leaderboard import Leaderboard, read_study
from outdomain.classifiers.evaluation.study import Study
from outdomain.classifiers.report import audits, diagnostics, leaderboards, provenance
from outdomain.classifiers.report.summary import summary
from outdomain.classifiers.report.verdicts import titled, verdicts
from outdomain.classifiers.schemas import LEADERBOARD, METRICS
from outdomain.files import atomic
from outdomain.report import page
from outdomain.report.parts import Block, Note, Section
from outdomain.report.settings import Report
from outdomain.tables import parquet


def write_results(study: Study | None, stories: Sequence[Section], settings: Report, folder: Path) -> None:
    """Write the parquet tables, report.html, summary.txt, tables/ and figures/, replacing any there.

    A run whose predictions are absent, or a task whose files are, is marked as missing.
    """
    tasks, boards = read_study(study) if study else ([], [])
    choices = {board.trained.name: recommend(board) for board in boards if not board.transfer}
    sections = [leaderboards.overview(boards, choices)] if boards else []
    sections += [_board(board, choices.get(board.trained.name), settings, folder) for board in boards]
    sections += [audits.section(tasks, settings.examples)] if tasks else []
    sections += stories
    sections += [provenance.section(study.provenance, boards)] if study else []
    if not settings.text:
        sections = [section.without_quotes() for section in sections]

    with (
        atomic(folder / "summary.txt") as terminal,
        atomic(folder / "report.html") as report,
        atomic(folder / "tables", folder=True) as table_folder,
        atomic(folder / "figures", folder=True) as figure_folder,
    ):
        report.write_text(
            page.render(settings.title, sections, table_folder, figure_folder), encoding="utf-8"
        )
        terminal.write_text(summary(boards, sections, Path(folder.name, "report.html")), encoding="utf-8")
        parquet.write(metrics_table(boards), folder / "metrics.parquet", METRICS)
        parquet.write(leaderboard_table(boards, choices), folder / "leaderboard.parquet", LEADERBOARD)
        write_all_predictions(boards, folder / "predictions.parquet")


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
    parts: dict[str, Sequence[Block]] = {"Classes and mistakes": closer}
    if not board.transfer:
        parts |= {
            "What the models go by": [*diagnostics.top_features(board)],
            "Cost": [*leaderboards.cost(board)],
        }
    blocks = [*leaderboards.leaderboard(board), *diagnostics.shortfalls(board)]
    return Section(title, blocks + [Section(name, part) for name, part in parts.items() if part], notes)
