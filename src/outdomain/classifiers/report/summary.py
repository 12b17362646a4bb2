"""What the terminal shows when a run ends."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.report import leaderboards
from outdomain.report.exports import printable
from outdomain.report.parts import Section

WIDTH = 100


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    # A saved model's path must survive being copied.
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _grid(boards: list[Leaderboard]) -> Iterator[str]:
    """The results table, in several blocks if it is wider than the terminal, and its key."""
    table = leaderboards.grid(boards)
    columns = []
    for cells in zip(table.rows.columns, *table.cells(), strict=True):
        width = max(map(cell_len, cells))
        columns.append([set_cell_size(cell, width) for cell in (cells[0], "-" * width, *cells[1:])])
    blocks = [columns[:2]]
    for column in columns[2:]:
        if sum(cell_len(each[0]) + 2 for each in [*blocks[-1], column]) > WIDTH + 2:
            blocks.append(columns[:1])
        blocks[-1].append(column)
    for block in blocks:
        yield "\n".join("  ".join(line).rstrip() for line in zip(*block, strict=True))
    yield _wrapped(table.caption)
    if methods := leaderboards.methods(boards):
        yield "\n".join(_wrapped(f"{name}: {method}", "  ", "    ") for name, method in methods)


def summary(boards: list[Leaderboard], sections: Sequence[Section], page: Path) -> str:
    paragraphs = list(_grid(boards)) if boards else []
    for section in sections:
        notes = [
            _wrapped(n.text, *(("  ! ", "    ") if n.tone == "warning" else ("  ", "  ")))
            for n in section.verdicts
        ]
        paragraphs += ["\n".join([section.title, *notes])] if notes else []
    return printable("\n\n".join([*paragraphs, f"Report: {page}"]) + "\n")
