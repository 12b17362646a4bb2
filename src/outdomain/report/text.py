"""The report as plain text: the verdicts for the terminal, and below them the findings."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rich.cells import cell_len, set_cell_size

from outdomain.report.inline import isolated, printable, spans
from outdomain.report.parts import Note, Section, Table
from outdomain.report.settings import DETAILS
from outdomain.report.terms import Terms
from outdomain.wording import counted

WIDTH = 100
_KEPT_SPACE = "\0"  # no text holds one once it is printable


def _plain(text: str) -> Iterator[str]:
    for kind, piece in spans(printable(text)):
        if kind == "code":  # it must survive being copied, so a path stands bare
            yield (piece if "/" in piece else f"`{piece}`").replace(" ", _KEPT_SPACE)
        else:
            yield isolated(piece) if kind == "own" else piece


def _wrapped(text: str, first: str = "", command: str = "") -> str:
    lines = textwrap.fill(
        "".join([*_plain(text), " ", printable(command).replace(" ", _KEPT_SPACE)]),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace(_KEPT_SPACE, " ")


def _notes(notes: Sequence[Note]) -> Iterator[str]:
    margin = max((len(note.label) + 2 for note in notes if note.label), default=2)
    for note in notes:
        lead = f"  {note.label or '!' * (note.tone == 'warning'):{margin}}"
        yield _wrapped(note.text, lead, note.command)


def _meanings(terms: Mapping[str, str]) -> str:
    return "\n".join(_wrapped(f"{term[0].upper()}{term[1:]}: {meaning}") for term, meaning in terms.items())


def grid(table: Table) -> Iterator[str]:
    """In several blocks if it is wider than the terminal, and then its caption."""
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
        yield printable("\n".join("  ".join(line).rstrip() for line in zip(*block, strict=True)))
    yield _wrapped(table.caption)


def _joined(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _verdicts(sections: Sequence[Section], terms: Terms) -> Iterator[str]:
    for section in sections:
        if section.verdicts:
            title = printable(section.title)
            if more := section.further_warnings:
                title += f" ({counted(more, 'more warning')} in the report)"
            yield "\n".join([title, *_notes(section.verdicts)])
    yield _meanings(terms.new_in(note.text for section in sections for note in section.verdicts))


def brief(sections: Sequence[Section]) -> str:
    """The verdicts, and what their terms mean."""
    return _joined(_verdicts(sections, Terms(sections)))


def at_a_glance(section: Section, tables: Sequence[Table]) -> str:
    """Where there is no report to turn to: a verdict, the findings that it had no room for, and tables."""
    said = {note.text for note in section.verdicts}
    rest = [note for note in section.findings if note.text not in said]
    grids = (part for table in tables for part in grid(table))
    return _joined([brief([replace(section, findings=())]), "\n".join(_notes(rest)), *grids])


def summary(sections: Sequence[Section], scores: Table | None) -> str:
    """The verdicts and the table of `scores`. Below `DETAILS` follow every section's findings."""
    terms = Terms(sections)
    head = _joined([*_verdicts(sections, terms), *(grid(scores) if scores else ())])
    details = []
    for top in sections:
        for part in filter(lambda part: part.findings, top.walk()):
            title = top.title if part is top else f"{top.title}: {part.title}"
            details.append("\n".join([printable(title), *_notes(part.findings)]))
            details.append(_meanings(terms.new_in(note.text for note in part.findings)))
    return head + (DETAILS + _joined(details)) * bool(details) + "\n"
