"""What a page is built from. Every string is plain text: the writers escape it for each format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

BLUE, ORANGE, GREEN, GREY, RED = "#1f5fa8", "#d9730d", "#1b8a6b", "#8a929c", "#b3372f"
P_VALUE = "p-value"  # a format, beside Python's own


@dataclass(frozen=True)
class Note:
    """A paragraph."""

    text: str
    tone: Literal["plain", "warning", "code"] = "plain"
    quotes: bool = False  # it holds corpus text, so `report: {text: false}` leaves it out


@dataclass(frozen=True)
class Table:
    """Shown in the page, and written to tables/ as CSV (numbers unrounded), Markdown and LaTeX."""

    name: str  # the files' stem, such as "stories-readability"
    title: str
    rows: pl.DataFrame  # column names are the headings; null is shown as a dash
    caption: str = ""
    formats: Mapping[str, str] = field(
        default_factory=dict
    )  # column -> format spec; other floats get `digits`
    quotes: bool = False
    folded: bool = False  # closed until clicked
    shaded: Sequence[str] = ()  # numeric columns whose cells are tinted by value, on one scale
    digits: int = 2  # after the decimal point
    shown: int = 200  # the page shows this many rows at most; the files have them all

    @property
    def numeric(self) -> list[bool]:
        return [dtype.is_numeric() for dtype in self.rows.dtypes]

    def cells(self, most: int | None = None) -> list[list[str]]:
        """The first rows, formatted."""
        usual = {
            name: f"z,.{self.digits}f" if dtype.is_float() else "," if dtype.is_integer() else ""
            for name, dtype in self.rows.schema.items()
        }
        specs = [self.formats.get(name, spec) for name, spec in usual.items()]
        return [list(map(_formatted, row, specs)) for row in self.rows[:most].iter_rows()]


def _formatted(cell: Any, spec: str) -> str:
    if cell is None or cell != cell:
        return "–"
    if spec == P_VALUE:
        return "<0.001" if cell < 0.001 else f"{cell:.3f}"
    return format(cell, spec)


@dataclass(frozen=True)
class Figure:
    """Shown in the page, and written to figures/. `draw` is handed an empty matplotlib figure."""

    name: str
    title: str
    draw: Callable[["Canvas"], None]
    caption: str = ""
    size: tuple[float, float] = (7.0, 3.5)  # inches
    quotes: bool = False
    folded: bool = False


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it, which may be further sections."""

    title: str
    blocks: Sequence["Note | Table | Figure | Section"] = ()
    # A top-level section's verdicts open the page and are printed in the terminal.
    verdicts: Sequence[Note] = ()

    def without_quotes(self) -> "Section":
        blocks = [
            block.without_quotes() if isinstance(block, Section) else block
            for block in self.blocks
            if isinstance(block, Section) or not block.quotes
        ]
        return replace(
            self,
            blocks=[block for block in blocks if not isinstance(block, Section) or block.blocks],
            verdicts=[note for note in self.verdicts if not note.quotes],
        )


Block = Note | Table | Figure | Section


def percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def table_of(rows: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    """Rows that need not all have every heading. A column with nothing in it is left out."""
    frame = pl.DataFrame(list(rows), infer_schema_length=None)
    return frame.select(column for column in frame if column.null_count() < len(frame))
