"""Tables and figures as files. In each format, a user's text stays text."""

import io
import re
import warnings
from pathlib import Path

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from outdomain.report import latex
from outdomain.report.inline import one_line, printable, spans
from outdomain.report.parts import BLUE, GREEN, GREY, ORANGE, RED, Figure, Table
from outdomain.tables import writer

_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "text.parse_math": False,  # a label may hold dollar signs
    "text.hinting": "no_hinting",  # so that letters are measured as both formats set them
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
_DIGIT = 5.8  # its width in points, in that font


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", one_line(text))


def _markdown_prose(text: str) -> str:
    return "".join(
        f"`{piece}`" if kind == "code" else " ".join(map(_markdown, piece.split(" ")))
        for kind, piece in spans(one_line(text))
    )


def write_table(table: Table, folder: Path, stem: str) -> None:
    cells = table.cells()
    writer.write_table(folder / f"{stem}.csv", [table.flat()])

    lines = [[*map(_markdown, row)] for row in [table.rows.columns, *cells]]
    lines.insert(1, ["---:" if numeric else "---" for numeric in table.numeric])
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    text = f"**{_markdown_prose(table.title)}**\n\n{body}\n\n{_markdown_prose(table.caption)}"
    (folder / f"{stem}.md").write_text(text.strip() + "\n", encoding="utf-8")

    (folder / f"{stem}.tex").write_text(latex.table(table, cells), encoding="utf-8")


def _thin_ticks(axes: Axes, inches: float) -> None:
    """Matplotlib counts a narrow panel's ticks without regard to the length of their labels."""
    locator, formatter = axes.xaxis.get_major_locator(), axes.xaxis.get_major_formatter()
    if not isinstance(locator, MaxNLocator):
        return
    low, high = axes.get_xlim()
    for steps in (6, 5, 4, 3, 2, 1):
        ticks = locator()
        apart = 72 * inches * abs((ticks[1] - ticks[0]) / (high - low))
        if apart >= _DIGIT * (1 + max(map(len, formatter.format_ticks(list(ticks))))):
            return
        locator.set_params(nbins=steps, min_n_ticks=1)


def write_figure(figure: Figure, folder: Path, stem: str) -> str:
    """Write it as SVG and PDF, and return the SVG."""
    # A user's matplotlibrc might send every label through LaTeX.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        engine, drawn = ConstrainedLayoutEngine(w_pad=0.06), io.StringIO()
        canvas = Canvas(figsize=figure.size, layout=engine)
        figure.draw(canvas)
        # Laid out once: while it has an engine, each format is drawn twice.
        engine.execute(canvas)
        canvas.set_layout_engine(None)
        for axes in canvas.axes:
            _thin_ticks(axes, axes.get_position().width * figure.size[0])
        canvas.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
        canvas.savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None})
    svg = printable(drawn.getvalue())
    (folder / f"{stem}.svg").write_text(svg, encoding="utf-8")
    return svg
