"""Tables and figures as files. In each format, a user's text stays text."""

import io
import re
import warnings
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure as Canvas
from matplotlib.rcsetup import cycler

from outdomain.report.parts import BLUE, GREEN, GREY, ORANGE, RED, Figure, Table
from outdomain.tables import writer

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "text.parse_math": False,  # a label may hold dollar signs
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "outdomain",
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, GREY]),
    "grid.color": "#e3e6ea",
    "legend.frameon": False,
}
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end, these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "→": r"$\rightarrow$",
    "±": r"$\pm$",
}
_PAGE_LINES = 40


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal, or that XML forbids."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text.replace("\r\n", "\n"))


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", printable(" ".join(text.split())))


def _latex(text: str) -> str:
    return printable(" ".join(text.split())).translate(str.maketrans(_LATEX))


def _latex_table(table: Table, cells: list[list[str]]) -> str:
    """With no package. A float cannot break across pages, so a long table is set in the text, in parts."""
    head, *rest = [" & ".join(map(_latex, row)) + r" \\" for row in [table.rows.columns, *cells]]
    longest = [max((len(row[at]) for row in cells), default=0) for at in range(table.rows.width)]
    columns = "".join(
        "r" if numeric else "l" if length < 30 else r"p{0.25\linewidth}"
        for numeric, length in zip(table.numeric, longest, strict=True)
    )

    def tabular(rows: list[str]) -> list[str]:
        return [
            rf"\small\begin{{tabular}}{{{columns}}}",
            r"\hline",
            head,
            r"\hline",
            *rows,
            r"\hline\end{tabular}",
        ]

    caption = _latex(f"{table.title}. {table.caption}")
    step = max(1, _PAGE_LINES // (1 + max(longest, default=0) // 20 * ("p" in columns)))
    if len(rest) <= step:
        lines = [r"\begin{table}", r"\centering", *tabular(rest), rf"\caption{{{caption}}}", r"\end{table}"]
    else:
        lines = [rf"\par\noindent {caption}"]
        for start in range(0, len(rest), step):
            lines += [r"\begin{center}", *tabular(rest[start : start + step]), r"\end{center}"]
    return "\n".join([*lines, ""])


def write_table(table: Table, folder: Path, stem: str) -> None:
    rows, cells = table.rows, table.cells()
    writer.write_table(folder / f"{stem}.csv", [rows])

    lines = [[*map(_markdown, row)] for row in [rows.columns, *cells]]
    lines.insert(1, ["---:" if numeric else "---" for numeric in table.numeric])
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    text = f"**{_markdown(table.title)}**\n\n{body}\n\n{_markdown(table.caption)}"
    (folder / f"{stem}.md").write_text(text.strip() + "\n", encoding="utf-8")

    (folder / f"{stem}.tex").write_text(_latex_table(table, cells), encoding="utf-8")


def write_figure(figure: Figure, folder: Path, stem: str) -> str:
    """Write it as SVG and PDF, and return the SVG."""
    # A user's matplotlibrc might send every label through LaTeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas, drawn = Canvas(figsize=figure.size, layout="constrained"), io.StringIO()
        figure.draw(canvas)
        canvas.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
        canvas.set_layout_engine("none")
        canvas.savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None})
    svg = printable(drawn.getvalue())
    (folder / f"{stem}.svg").write_text(svg, encoding="utf-8")
    return svg
