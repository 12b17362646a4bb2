"""Finding a table's header among its first rows, and a column among its names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

Row = tuple[int, list[str]]  # its line in the file, and its cells

# What people call a column of text, the likeliest first.
TEXT_NAMES = (
    *("text", "story", "body", "message", "content", "sentence", "review", "utterance", "comment"),
    *("description", "document", "tweet", "question", "query", "abstract"),
)
TITLE_NAMES = ("title", "subject", "headline", "heading", "summary")
# Words that give a header away.
_USUAL = frozenset(
    {*TEXT_NAMES, "id", "type", "tag", "topic", "category", "class", "label"}
    | {"target", "intent", "sentiment", "queue"}
)

_SEARCHED = 50  # rows in which the header may be
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Header:
    start: int  # how many rows stand above the header, or above the data if there is none
    cells: list[str] | None
    matches: int = 0  # how many of the expected names it holds


def filled(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _holds_names(first: list[str], rest: list[list[str]], by_number: bool) -> bool:
    """Whether the first row names the columns, where no expected name says so."""
    names = [fold(cell) for cell in first]
    if len(names) > 1 and names == [str(number) for number in range(len(names))]:
        return True
    columns = [
        Counter(fold(row[index]) for row in rest if index < len(row) and row[index].strip())
        for index in range(len(names))
    ]
    pairs = [(name, column) for name, column in zip(names, columns, strict=True) if name]
    if any(name in _USUAL and name not in column for name, column in pairs):
        return True
    if any(name in column or _NUMBER.fullmatch(name) for name, column in pairs):
        return False
    numeric = any(column and all(map(_NUMBER.fullmatch, column)) for _, column in pairs)
    odd_one_out = any(column and min(column.values()) >= 3 for _, column in pairs)
    return numeric or odd_one_out or (not by_number and all(len(name.split()) <= 3 for name in names))


def find_header(rows: Sequence[Row], expect: Sequence[str], setting: bool | int | None = None) -> Header:
    """The row with the most expected names; failing that, the first full row, if it looks like names."""
    wanted = {fold(name) for name in expect if not name.isdecimal()}
    cells = [row for _, row in rows]

    def matches(index: int, names: frozenset[str] | set[str] = wanted) -> int:
        return len(names.intersection(fold(cell) for cell in cells[index] if len(cell) < 200))

    if setting is False or not rows:
        return Header(0, None)
    if setting is not None:
        start = next((index for index, (line, _) in enumerate(rows) if line >= setting), None)
        return Header(0, None) if start is None else Header(start, cells[start], matches(start))

    searched = range(min(len(cells), _SEARCHED))
    usual_width = Counter(map(filled, cells[:1000][::-1])).most_common(1)[0][0]
    # A title has fewer cells than the table; a header may leave one empty, over an index.
    full = [i for i in searched if filled(cells[i]) >= max(min(usual_width, 2), usual_width - 1)] or [0]

    def is_value(index: int) -> bool:
        """A cell that says "text" may be data: below a likelier header, or in a column that has it again."""
        row = cells[index]
        if index <= full[0] or matches(index) > 1:
            return False
        column = next(column for column, cell in enumerate(row) if fold(cell) in wanted)
        again = any(other != row and other[column : column + 1] == [row[column]] for other in cells[:1000])
        return again or matches(full[0], _USUAL) >= matches(index, _USUAL | wanted)

    if named := [index for index in searched if matches(index) and not is_value(index)]:
        best = max(named, key=lambda index: (matches(index), index in full))
        return Header(best, cells[best], matches(best))
    best = max(full, key=lambda index: matches(index, _USUAL))
    start = best if matches(best, _USUAL) > 1 else full[0]
    by_number = bool(expect) and not wanted
    if _holds_names(cells[start], cells[start + 1 : 1000], by_number):
        return Header(start, cells[start])
    return Header(0, None)


def unnamed(index: int) -> str:
    return f"column {index + 1}"


def column_names(cells: Sequence[str], width: int) -> list[str]:
    """A distinct name for each of `width` columns."""
    names: dict[str, None] = {}
    for index in range(width):
        name = base = (cells[index].strip() if index < len(cells) else "") or unnamed(index)
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def match_column(name: str, columns: Sequence[str]) -> list[str]:
    """The columns that a name, or a number from 1, may mean."""
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return [columns[int(name) - 1]]
    exact = [name] if name in columns else [column for column in columns if fold(column) == fold(name)]
    return exact + [f"{column} (2)" for column in exact if f"{column} (2)" in columns]


def text_column(name: str, columns: Sequence[str]) -> str:
    """`name`, unless the table lacks it and is plainly nothing but texts."""
    only = len(columns) == 1 and (columns[0] == unnamed(0) or fold(columns[0]) in TEXT_NAMES)
    return columns[0] if only else name


def find_column(
    name: str, columns: Sequence[str], file: str, setting: str | None = None, paths: Sequence[str] = ()
) -> str:
    """`paths` lead into nested records, and are offered if the column is not found."""
    found = match_column(name, columns)
    if len(found) == 1:
        return found[0]
    how = f"Set `{setting}` to" if setting else "Give"
    if found:
        numbers = " and ".join(str(columns.index(column) + 1) for column in found)
        raise OutdomainError(f"{file}: columns {numbers} are both called '{name}'. {how} the number of one.")
    if list(columns) == column_names([], len(columns)):
        raise OutdomainError(
            f"{file} has no column '{name}': it seems to have no header. "
            f"{how} a column's number, from 1 to {len(columns)}, or set `header` to the header's line."
        )
    offered = dict.fromkeys([*columns, *paths])
    nested = [path for path in offered if fold(path).endswith(f".{fold(name)}")]
    meant = f" Did you mean {listed(nested)}?" * (len(nested) == 1)
    raise OutdomainError(
        f"{file} has no column '{name}'.{meant} Its columns are {listed(offered, 30)}. "
        f"{how} one of those, or its number."
    )
