"""A table for LaTeX, which needs no package and fits the page of a plain article."""

import math
import re
from collections.abc import Iterator, Sequence

from outdomain.report import layout
from outdomain.report.inline import one_line, spans
from outdomain.report.parts import Table

_ESCAPES = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end, these would be read as its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "→": r"$\rightarrow$",
        "±": r"$\pm$",
    }
)
_ROOM, _GAP = 38.5, 0.7  # in ems of \footnotesize, at any of an article's three sizes
_PAGE_LINES = 42
_CAPTION_WORD = 12


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))


def _breakable(text: str, room: float) -> str:
    """A word that is wider than `room` may break anywhere."""
    pieces: list[str] = []
    for word in layout.words(text):
        pieces += word if layout.width(word) > room else [word]
    return r"\allowbreak{}".join(map(_escaped, filter(None, pieces))).replace(r" \allowbreak{}", " ")


def _cell(text: str, column: layout.Column, anchor: str) -> str:
    if layout.width(text) <= column.width:
        return _escaped(text)
    ragged = r"\raggedleft" if column.numeric else r"\raggedright"
    box = rf"\parbox[{anchor}]{{{column.width:.2f}em}}"
    return rf"{box}{{{ragged}\strut {_breakable(text, column.width)}\strut}}"


def _lines(row: Sequence[str], columns: list[layout.Column]) -> int:
    """Ragged lines are seldom full."""
    shares = (layout.width(row[column.at]) / max(column.width, 1) for column in columns)
    return max(math.ceil(1.25 * share) if share > 1 else 1 for share in shares)


def _tabulars(
    headings: list[str], cells: list[list[str]], columns: list[layout.Column]
) -> Iterator[tuple[int, str]]:
    """Each as long as a page holds, with its count of lines."""

    def line(row: list[str], anchor: str) -> str:
        return " & ".join(_cell(row[column.at], column, anchor) for column in columns) + r" \\"

    def tabular(rows: list[str]) -> str:
        sides = "".join("r" if column.numeric else "l" for column in columns)
        head = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", line(headings, "b"), r"\hline"]
        return "\n".join([*head, *rows, r"\hline\end{tabular}"])

    rows: list[str] = []
    used = top = 1 + _lines(headings, columns)
    for row in cells:
        lines = _lines(row, columns)
        if rows and used + lines > _PAGE_LINES:
            yield used, tabular(rows)
            rows, used = [], top
        rows.append(line(row, "t"))
        used += lines
    yield used, tabular(rows)


def _stand_ins(text: str) -> list[str]:
    """pdfLaTeX stops at a character that the document has not set up, such as an emoji."""
    names = (rf"u8:\detokenize{{{char}}}\endcsname" for char in sorted(set(text)) if char > "\u017f")
    return [rf"\ifcsname {name}\else\expandafter\def\csname {name}{{[?]}}\fi" for name in names]


def table(table: Table, cells: list[list[str]]) -> str:
    """A float cannot break across pages, so a long table is set in the text."""
    headings, *cells = [[*map(one_line, row)] for row in [table.rows.columns, *cells]]
    parts = layout.fitted(headings, cells, table.numeric, _ROOM, _GAP)
    pages = [page for part in parts for page in _tabulars(headings, cells, part)]
    caption = ""
    for kind, piece in spans(one_line(f"{table.title}. {table.caption}")):
        shown = _breakable(piece, _CAPTION_WORD)
        caption += rf"\texttt{{{shown}}}" if kind == "code" else shown
    style = rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{_GAP / 2}em}}"
    body = [style, "\n\\par\\medskip\n".join(tabular for _, tabular in pages) + r"\par"]
    if sum(length for length, _ in pages) <= _PAGE_LINES:
        ends, lines = (r"\begin{table}\sloppy", r"\end{table}"), [*body, rf"\caption{{{caption}}}"]
    else:
        ends, lines = (r"\par\begingroup\sloppy", r"\endgroup"), [rf"\noindent {caption}\par\medskip", *body]
    return "\n".join([ends[0], *_stand_ins("".join(lines)), *lines, ends[1], ""])
