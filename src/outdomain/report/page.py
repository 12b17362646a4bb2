"""The page: one HTML file with no script, which fetches nothing."""

import base64
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from outdomain import __version__
from outdomain.report.exports import printable, write_figure, write_table
from outdomain.report.parts import Figure, Section, Table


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

    def figure(self, figure: Figure) -> tuple[str, str]:
        """The files' stem, and the image as a data address: inside <img>, an SVG can run nothing."""
        svg = write_figure(figure, self.figures, stem := self._stem(self.figures, figure.name))
        return stem, "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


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


def render(title: str, sections: Sequence[Section], folder: Path, taken: Iterable[Path] = ()) -> str:
    """The page's HTML. On the way, tables/ and figures/ are written in `folder`, with no name in `taken`."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    package = files(__package__)
    page = environment.from_string((package / "page.html").read_text(encoding="utf-8")).render(
        title=title,
        sections=sections,
        version=__version__,
        style=(package / "page.css").read_text(encoding="utf-8"),
        files=_Files(folder, taken),
        tints=_tints,
        kind=lambda block: type(block).__name__,
        zip=zip,
    )
    return printable(page)
