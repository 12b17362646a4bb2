"""What a page is built from. Every string is plain text: the writers escape it for each format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

BLUE, ORANGE, GREEN, GREY, RED = "#1f5fa8", "#d9730d", "#1b8a6b", "#8a929c", "#b3372f"
P_VALUE, COUNT = "p-value", "count"  # formats, beside Python's own. A mean count has decimals only if it must
APART = " · "  # between the items of a list


@dataclass(frozen=True)
class Note:
    """A paragraph. `This` is shown as code, and a user's text in 'quotes' keeps its own direction."""

    text: str
    tone: Literal["plain", "warning", "code"] = "plain"
    quotes: bool = False  # it holds corpus text, so `report: {text: false}` leaves it out
    label: str = ""  # a word or two that lead a line of a verdict
    command: str = ""  # follows the text, exactly as it is to be typed


@dataclass(frozen=True)
class Table:
    """Shown in the page, and written to tables/ as CSV (numbers unrounded), Markdown and LaTeX.

    A column holds numbers, texts, lists of texts, or intervals: structs of `low`, `high` and perhaps `value`.
    """

    name: str  # the files' stem, such as "stories-readability"
    title: str
    rows: pl.DataFrame  # column names are the headings; null is shown as a dash
    caption: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)  # column -> spec; other floats get `digits`
    quotes: bool = False
    folded: bool = False  # closed until clicked
    shaded: Sequence[str] = ()  # numeric columns whose cells are tinted by value, on one scale
    digits: int = 2  # after the decimal point
    shown: int = 200  # the page shows this many rows at most; the files have them all

    @property
    def numeric(self) -> list[bool]:
        return [dtype.is_numeric() or dtype == pl.Struct for dtype in self.rows.dtypes]

    def cells(self, most: int | None = None) -> list[list[str]]:
        """The first rows, formatted."""
        usual = {
            name: "," if dtype.is_integer() else f"z,.{self.digits}f" if numeric else ""
            for (name, dtype), numeric in zip(self.rows.schema.items(), self.numeric, strict=True)
        }
        specs = [self.formats.get(name, spec) for name, spec in usual.items()]
        return [list(map(_formatted, row, specs)) for row in self.rows[:most].iter_rows()]

    def flat(self) -> pl.DataFrame:
        """For a spreadsheet: each end of an interval has a column, and a list is one text."""
        columns = []
        for column in self.rows:
            if column.dtype == pl.Struct:
                columns += [
                    part.alias(column.name if part.name == "value" else f"{column.name}: {part.name}")
                    for part in column.struct.unnest()
                ]
            else:
                columns.append(column.list.join(APART) if column.dtype == pl.List else column)
        return pl.DataFrame(columns)


def _formatted(cell: Any, spec: str) -> str:
    if cell is None or cell != cell:
        return "–"
    if isinstance(cell, list):
        return APART.join(cell)
    if isinstance(cell, dict):
        value, low, high = (_formatted(cell.get(part), spec) for part in ("value", "low", "high"))
        if "–" in (low, high):
            return value
        return f"{value} ({low} to {high})" if "value" in cell else f"{low} to {high}"
    if spec == P_VALUE:
        return "<0.001" if cell < 0.001 else f"{cell:.3f}"
    if spec == COUNT:
        return f"{cell:,.0f}" if cell >= 10 else f"{round(cell, 1):g}"
    return format(cell, spec)


@dataclass(frozen=True)
class Figure:
    """Shown in the page, and written to figures/. `draw` is handed an empty matplotlib figure."""

    name: str
    title: str
    draw: Callable[["Canvas"], None]
    caption: str = ""
    size: tuple[float, float] = (7.0, 3.5)  # inches; one that is wider than 7.5 is shrunk on paper
    quotes: bool = False
    folded: bool = False


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, which may be further sections."""

    title: str
    blocks: Sequence["Note | Table | Figure | Section"] = ()
    # A top-level section's verdict opens the page and is printed in the terminal: five lines at most.
    verdicts: Sequence[Note] = ()
    # Tests, corrections and every warning, with the verdict's own. They open the section.
    findings: Sequence[Note] = ()
    terms: Mapping[str, str] = field(default_factory=dict)  # each is explained where it first appears
    gist: str = ""  # the verdict in a few words, for a page that has many

    def walk(self) -> Iterator["Section"]:
        """It, and every section within it."""
        yield self
        for block in self.blocks:
            if isinstance(block, Section):
                yield from block.walk()

    @property
    def is_empty(self) -> bool:
        return not (self.blocks or self.findings)

    @property
    def warnings(self) -> int:
        return sum(note.tone == "warning" for part in self.walk() for note in part.findings)

    @property
    def further_warnings(self) -> int:
        """How many its verdict has no room for."""
        return max(0, self.warnings - sum(note.tone == "warning" for note in self.verdicts))

    def without_quotes(self) -> "Section":
        blocks = [
            block.without_quotes() if isinstance(block, Section) else block
            for block in self.blocks
            if isinstance(block, Section) or not block.quotes
        ]
        return replace(
            self,
            blocks=[block for block in blocks if not (isinstance(block, Section) and block.is_empty)],
            verdicts=[note for note in self.verdicts if not note.quotes],
            findings=[note for note in self.findings if not note.quotes],
        )


Block = Note | Table | Figure | Section


def percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def table_of(rows: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    """Rows that need not all have every heading. A column with nothing in it is left out."""
    frame = pl.DataFrame(list(rows), infer_schema_length=None)
    return frame.select(column for column in frame if column.null_count() < len(frame))
