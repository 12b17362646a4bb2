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
    """Numbers never wrap, and only long words break."""
    natural = max(map(width, cells), default=0)
    pieces = {word.strip() for text in [heading, *(() if numeric else cells)] for word in words(text)}
    least = min(max(width(heading) / 3, *map(width, pieces)), _LONGEST_WORD)
    return Column(at, numeric, natural, max(least, natural * numeric)).widened(_NARROWEST)


def _keys(columns: list[Column], cells: Sequence[Sequence[str]], room: float) -> list[Column]:
    """The first column, and the next ones of text until they tell the rows apart or take half the room."""
    count = 1
    while (
        count < len(columns) - 1
        and not columns[count].numeric
        and len({tuple(row[:count]) for row in cells}) < len(cells)
        and sum(column.width for column in columns[: count + 1]) <= room / 2
    ):
        count += 1
    return columns[:count]


def fitted(
    headings: Sequence[str], cells: Sequence[Sequence[str]], numeric: Sequence[bool], room: float, gap: float
) -> list[list[Column]]:
    """The parts, each of which begins with the columns that name a row. Each column adds a `gap`."""

    def taken(columns: list[Column]) -> float:
        return sum(column.width + gap for column in columns)

    def divided(most: float) -> list[list[Column]]:
        parts = [[*keys]]
        for column in every[len(keys) :]:
            if len(parts[-1]) > len(keys) and taken([*parts[-1], column]) > most:
                parts.append([*keys])
            parts[-1].append(column)
        return parts

    def widest(part: list[Column]) -> list[Column]:
        wider = ([column.widened(step / 4) for column in part] for step in range(int(4 * room), 0, -1))
        return next((columns for columns in wider if taken(columns) <= room), part)

    every = [
        _narrowest(at, name, {row[at] for row in cells}, numeric[at]) for at, name in enumerate(headings)
    ]
    keys, most = _keys(every, cells, room), room
    # As few parts as will do, and those as even as they can be.
    while most > 1 and len(divided(most - 1)) == len(divided(room)) > 1:
        most -= 1
    return [widest(part) for part in divided(most)]
