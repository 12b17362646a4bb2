"""Proposing which of a table's columns hold the text, the label, the group and the time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from outdomain.corpora.labels import MOST_CLASSES
from outdomain.corpora.provenance import likely_groups, likely_times, words_of
from outdomain.corpora.settings import GROUP
from outdomain.files import shown
from outdomain.tables.grid import Scan
from outdomain.tables.header import TEXT_NAMES, unnamed
from outdomain.tables.limits import Allowance
from outdomain.tables.reader import batches, collect
from outdomain.tables.settings import Reading
from outdomain.tables.text import fold

# What people call these columns, the likeliest first.
LABEL_NAMES = ("label", "class", "category", "intent", "target", "sentiment", "topic", "queue", "tag", "type")
_BATCHES = 10  # a file sorted by class shows a single one in its first rows


@dataclass(frozen=True)
class _Column:
    name: str
    filled: int
    distinct: int
    length: float
    words: float
    numeric: bool
    yes_or_no: bool

    @classmethod
    def of(cls, cells: pl.Series) -> "_Column":
        values = cells.filter(cells.str.contains(r"\S")).str.strip_chars().str.to_lowercase()
        counts, size = values.unique_counts(), max(len(values), 1)
        return cls(
            cells.name,
            len(values),
            len(counts),
            float(values.str.len_chars().sum()) / size,
            float(values.str.count_matches(r"\p{L}+").sum()) / size,
            not values.str.contains(r"\p{L}").any(),
            bool(values.is_in(["yes", "no", "y", "n", "true", "false", "x"]).all()),
        )

    def likeness(self, names: Sequence[str]) -> int:
        """How much the name says for a role: most if it is a usual one, less if it holds one."""
        words = words_of(self.name)
        exact = [
            2 * len(names) - rank for rank, name in enumerate(names) if fold(self.name) in (name, name + "s")
        ]
        return max(exact, default=int(any(name in words for name in names)))


@dataclass(frozen=True)
class Proposal:
    columns: list[str]
    text: str | None  # a name, or a number where the column has none
    label: str | None
    group: str | None
    time: str | None
    likely_groups: list[str]
    by_name: bool  # whether the text and the label were given or have usual names
    headless: bool
    other_labels: list[str]  # columns that would do as well, where the label was judged by its values


def propose(path: Path, reading: Reading, text: str | None = None, label: str | None = None) -> Proposal:
    """Judge the columns that are not given by their names, then by their values."""
    scan = Scan(shown(path.name), reading, [name for name in (text, label) if name])
    if not scan.expect or not all(name.isdecimal() for name in scan.expect):
        scan.expect = [text or "text", label or "label"]
    table = collect(islice(batches(path, scan), _BATCHES), scan, Allowance())
    free = {name: _Column.of(table.frame[name]) for name in table.columns}
    given = {key: table.series(name, key).name for key, name in (("text", text), ("label", label)) if name}
    chosen: dict[str, _Column | None] = {key: free[name] for key, name in given.items()}

    def choose(role: str, names: Sequence[str], fits: list[tuple[_Column, bool, float]]) -> None:
        """`fits` has each column, whether its values suit the role, and how well."""
        ranked = [
            ((fold(column.name) == role, suits, column.likeness(names), merit), column)
            for column, suits, merit in fits
            if (suits or column.likeness(names) > 1) and column not in chosen.values()
        ]
        chosen.setdefault(role, max(ranked, key=lambda entry: entry[0])[1] if ranked else None)

    rows, columns = len(table), list(free.values())
    longest = (
        max(column.length for column in columns if not column.numeric)
        if any(not c.numeric for c in columns)
        else 0
    )
    choose(
        "text",
        TEXT_NAMES,
        [
            (c, (c.words >= 2 or c.length > 15) and not c.numeric and c.length > longest / 3, c.length)
            for c in columns
        ],
    )
    most = min(MOST_CLASSES, max(2, rows // 2))
    classes = [c for c in columns if 2 <= c.distinct <= most and c.filled > rows / 10]
    # Beside a column of named classes, one of numbers or of yes and no is more often bookkeeping.
    merits = {c: (not c.numeric) - c.yes_or_no / 2 - c.distinct / max(rows, 1) / 2 for c in columns if rows}
    merits |= {c: -1 for c in merits if fold(c.name) == GROUP}  # the label only if nothing else can be
    choose("label", LABEL_NAMES, [(c, c in classes, merit) for c, merit in merits.items()])
    rest = table.frame.select(pl.selectors.by_name([c.name for c in columns if c not in chosen.values()]))
    texts, labels = chosen["text"], chosen["label"]
    groups = (
        likely_groups(rest, table.frame[texts.name], table.frame[labels.name]) if texts and labels else []
    )
    for role, likely in (("group", groups), ("time", likely_times(rest))):
        chosen[role] = free[likely[0]] if likely else None

    def setting(role: str) -> str | None:
        if not (column := chosen[role]):
            return None
        index = table.columns.index(column.name)
        unusable = column.name == unnamed(index) or column.name.isdecimal() or f"{column.name} (2)" in free
        return str(index + 1) if unusable else column.name

    roles = (("text", TEXT_NAMES), ("label", LABEL_NAMES))
    by_name = all(role in given or ((c := chosen[role]) and c.likeness(names)) for role, names in roles)
    headless = table.columns == [unnamed(index) for index in range(len(table.columns))]
    judged = "label" not in given and (found := chosen["label"]) and not found.likeness(LABEL_NAMES)
    others = [c.name for c in classes if judged and c not in chosen.values()]
    return Proposal(
        table.columns,
        setting("text"),
        setting("label"),
        setting("group"),
        setting("time"),
        groups,
        by_name,
        headless,
        others,
    )
