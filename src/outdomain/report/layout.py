"""Fitting a table to a width: its texts wrap, and if that is not enough, its columns are set in parts.

Widths are in ems of LaTeX's usual font, and err on the wide side.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

_WIDTHS = {
    **dict.fromkeys(map(chr, range(0x250)), 0.78),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys('0123456789aceogz_/*?$"{}–†‡', 0.5),
    **dict.fromkeys("frstI()", 0.4),
    **dict.fromkeys(" ijl.,:;!'|[]-·", 0.34),
    **dict.fromkeys("m%", 0.84),
    **dict.fromkeys("MWÆŒ", 1.04),
    "…": 1.34,
}
_OTHER = 1.1
_BREAK = re.compile(r"(?<=[ _/])")
_NARROWEST, _LONGEST_WORD = 6, 9
_PROSE, _PROSE_SHARE = 36, 1.8  # a column of longer texts than this gets so much more room than others


def width(text: str) -> float:
    return sum(_WIDTHS.get(char, _OTHER) for char in text)


def words(text: str) -> list[str]:
    """The pieces between which a line may break."""
    return _BREAK.split(text)


@dataclass(frozen=True)
class Column:
    at: int  # its position in the table
    numeric: bool
    natural: float  # what its cells take on one line
    width: float

    @property
    def may_wrap(self) -> bool:
        return not self.numeric and self.natural > _NARROWEST

    @property
    def is_prose(self) -> bool:
        return self.natural > _PROSE

    def widened(self, to: float) -> "Column":
        """Never beyond what its cells take, and never narrower."""
        return replace(self, width=max(self.width, min(self.natural, to * (_PROSE_SHARE**self.is_prose))))


def _narrowest(at: int, heading: str, cells: set[str], numeric: bool) -> Column:
    natural = max(map(width, cells), default=0)
    word = min(max(width(word.strip()) for word in words(heading)), _LONGEST_WORD)
    least = max(word, min(width(heading) / 3, _LONGEST_WORD), natural * numeric)
    return Column(at, numeric, natural, least).widened(_NARROWEST)


def fitted(
    headings: Sequence[str], cells: Sequence[Sequence[str]], numeric: Sequence[bool], room: float, gap: float
) -> list[list[Column]]:
    """The parts, each of which begins with the first column. `gap` is the space that a column adds."""

    def fits(columns: list[Column]) -> bool:
        return sum(column.width + gap for column in columns) <= room

    every = [
        _narrowest(at, name, {row[at] for row in cells}, numeric[at]) for at, name in enumerate(headings)
    ]
    parts = [every[:2]]
    for column in every[2:]:
        if not fits([*parts[-1], column]):
            parts.append(every[:1])
        parts[-1].append(column)
    widest = []
    for part in parts:
        wider = ([column.widened(steps / 4) for column in part] for steps in range(int(4 * room), 0, -1))
        widest.append(next(filter(fits, wider), part) if any(column.may_wrap for column in part) else part)
    return widest
