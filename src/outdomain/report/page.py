"""The page: one HTML file with no script, which fetches nothing."""

import base64
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from outdomain import __version__
from outdomain.report import layout
from outdomain.report.exports import write_figure, write_table
from outdomain.report.inline import has_right_to_left, printable, spans
from outdomain.report.parts import APART, Figure, Section, Table
from outdomain.report.terms import Terms
from outdomain.wording import counted

# What a sheet of A4 holds, and the page's column with it, in the widest font that a browser is likely to use.
_ROOM, _GAP, _EM = 56, 0.7, 1.2
_MOST_OPEN = 4  # verdicts; with more, each is folded to one line
_SMALLEST_PIXELS = 9.5  # a figure scrolls rather than shrink its letters further


class _Files:
    """Writes each table and figure as the page comes to it, under a name that is safe and its own."""

    def __init__(self, folder: Path, taken: Iterable[Path]) -> None:
        self.tables, self.figures = folder / "tables", folder / "figures"
        self.taken = {(path.parent, path.stem.casefold()) for path in taken}

    def _stem(self, folder: Path, name: str) -> str:
        stem = base = re.sub(r"[^\w+-]+", "-", name).strip("-").encode()[:200].decode(errors="ignore")
        copies = 1
        while (folder, stem.casefold()) in self.taken:  # some file systems ignore case
            copies += 1
            stem = f"{base}-{copies}"
        self.taken.add((folder, stem.casefold()))
        folder.mkdir(exist_ok=True)
        return stem

    def table(self, table: Table) -> str:
        """The files' stem."""
        write_table(table, self.tables, stem := self._stem(self.tables, table.name))
        return stem

    def figure(self, figure: Figure) -> tuple[str, str, int]:
        """The files' stem, the image as a data address, and the fewest pixels across at which it is legible.

        Inside <img>, an SVG can run nothing.
        """
        svg = write_figure(figure, self.figures, stem := self._stem(self.figures, figure.name))
        points = min(map(float, re.findall(r'<text style="[^"]*?([\d.]+)px', svg)), default=9)
        least = round(72 * figure.size[0] * _SMALLEST_PIXELS / points)
        return stem, "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(), least


def _tints(table: Table) -> list[list[float]]:
    """How strongly each shown cell is tinted, from 0 to 1."""
    values = [value for name in table.shaded for value in table.rows[name] if value is not None]
    high = max(values, default=0)
    low = min([*values, high / 2])  # so that a small range is not blown up
    return [
        [
            0.15 + 0.85 * (cell - low) / (high - low or 1) if name in table.shaded and cell is not None else 0
            for name, cell in row.items()
        ]
        for row in table.rows[: table.shown].iter_rows(named=True)
    ]


def _own(text: str) -> Markup:
    """A user's text, in its own direction. A long name may break after an underscore."""
    shown = escape(text).replace("_", Markup("_<wbr>")) if len(text) > 12 else escape(text)
    return Markup("<bdi>{}</bdi>").format(shown) if has_right_to_left(text) else shown


def _prose(text: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(_own(piece)) if kind == "code" else _own(piece)
        for kind, piece in spans(text)
    )


def _cell(text: str, dtype: pl.DataType) -> Markup:
    return Markup(APART).join(map(_own, text.split(APART))) if dtype == pl.List else _own(text)


def _filled(template: str, styles: Sequence[str], sections: Sequence[Section], **given: object) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"own": _own, "prose": _prose, "cell": _cell, "counted": counted}
    environment.globals |= {
        "style": Markup("".join((files(__package__) / name).read_text(encoding="utf-8") for name in styles)),
        "sections": sections,
        "terms": Terms(sections),
        "few": sum(bool(section.verdicts) for section in sections) <= _MOST_OPEN,
        **given,
    }
    return printable(environment.get_template(template).render())


def fragment(sections: Sequence[Section]) -> str:
    """The verdicts alone, each with its findings folded below it, as HTML to be set within another page."""
    return _filled("page.fragment.html", ["page.verdicts.css"], sections)


def render(title: str, sections: Sequence[Section], folder: Path, taken: Iterable[Path] = ()) -> str:
    """The page's HTML. On the way, tables/ and figures/ are written in `folder`, with no name in `taken`."""
    return _filled(
        "page.html",
        ["page.css", "page.verdicts.css"],
        sections,
        title=title,
        version=__version__,
        files=_Files(folder, taken),
        tints=_tints,
        fitted=lambda table, cells: layout.fitted(table.rows.columns, cells, table.numeric, _ROOM, _GAP),
        em=_EM,
        kind=lambda block: type(block).__name__,
    )
