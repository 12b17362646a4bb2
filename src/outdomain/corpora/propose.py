"""Proposing which of a table's columns hold the text, the label, the group and the time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from outdomain.corpora.label_forms import Form, propose_form, recognise
from outdomain.corpora.labels import MOST_CLASSES
from outdomain.corpora.profiles import Profile
from outdomain.corpora.provenance import likely_groups, likely_times
from outdomain.corpora.settings import GROUP
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables.grid import Scan
from outdomain.tables.header import TEXT_NAMES, TITLE_NAMES, unnamed
from outdomain.tables.limits import Allowance
from outdomain.tables.reader import Table, batches, collect
from outdomain.tables.settings import Columns, Reading, Where, each
from outdomain.tables.text import fold
from outdomain.tables.where import ACCEPTED, REJECTED, accepted

# What people and their tools call these columns, the likeliest first.
LABEL_NAMES = (
    *("label", "choice", "accept", "class", "category", "cat", "intent", "target", "sentiment", "topic"),
    *("queue", "tag", "type"),
)
_SAMPLE = 20 * 2**20  # bytes: a file sorted by class shows a single one in its first rows
# What a labelling tool records of its own work: who labelled a text and when, and what a model suggested.
_OFFERED = re.compile(r"_|(?:predictions?|suggestions?|drafts|options|tokens|spans)\.")
_CANCELLED = re.compile(r"annotations\.0\..*cancell?ed")
_OF_THE_TOOL = re.compile(r"annotat|(?:created|updated)_|last_|lead_time|project\Z|file_upload")


@dataclass(frozen=True)
class Proposal:
    columns: list[str]
    text: Columns | None  # a name, or a number where the column has none
    label: Columns | None
    multi_label: Form | None
    where: Where
    group: str | None
    time: str | None
    likely_groups: list[str]
    by_name: bool  # whether the text and the label were given or have usual names
    label_by_name: bool
    label_is_sure: bool  # whether it was given, or is called `label`
    headless: bool
    other_texts: list[str]  # columns of free text that were left out
    other_labels: list[str]  # columns that would do as well, where the label is not the one called so


def _sample(path: Path, reading: Reading, text: Columns | None, label: Columns | None) -> Table:
    """The start of a table, with a column for each path into its nested records."""
    scan = Scan(shown(path.name), reading, [*each(text), *each(label)], flatten=True)
    if not scan.expect or not all(name.isdecimal() for name in scan.expect):
        scan.expect = [*each(text or "text"), *each(label or "label")]

    def frames() -> Iterator[pl.DataFrame]:
        size = 0.0
        for frame in batches(path, scan):
            yield frame
            if (size := size + frame.estimated_size()) > _SAMPLE:
                return

    if not len(table := collect(frames(), scan, Allowance())):
        raise OutdomainError(f"{scan.name} has no rows under its header. Export it again.")
    return table


def _partly_nested(table: Table) -> list[str]:
    parents = {path.rpartition(".")[0] for path in table.scan.paths}.intersection(table.columns)
    return [name for name in parents if table.frame[name].str.contains(r"\A[^\[{]").any()]


def _best(role: str, names: Sequence[str], fits: list[tuple[Profile, bool, float]]) -> list[Profile]:
    """`fits` has each column, whether its values suit the role, and how well."""
    ranked = [
        ((fold(column.name) == role, suits, column.likeness(names), merit), column)
        for column, suits, merit in fits
        if suits or column.likeness(names) > 1
    ]
    return [max(ranked, key=lambda entry: entry[0])[1]] if ranked else []


def _texts(columns: list[Profile], headless: bool) -> list[Profile]:
    """The main text, after its title. Where there are no names to go by, every column of free text."""
    least = max((c.length for c in columns if not c.numeric and not c.packed), default=0) / 3
    wordy = [c for c in columns if (c.words >= 2 or c.length > 15) and not (c.numeric or c.packed)]
    main = _best("text", TEXT_NAMES, [(c, c in wordy and c.length > least, c.length) for c in columns])
    if headless:
        return [c for c in columns if c in main or (c.prose and 2 * c.distinct > c.filled)]
    if main and main[0].likeness(TITLE_NAMES) > 1:  # the titles are longer than the bodies
        return main + [c for c in columns if c.prose and c.likeness(TEXT_NAMES) > 1][:1]
    return [c for c in columns if main and c not in main and c.prose and c.likeness(TITLE_NAMES) > 1][
        :1
    ] + main


def _could_be_classes(column: Profile, table: Table) -> bool:
    rows = len(table)
    if 2 <= column.distinct <= min(MOST_CLASSES, max(2, rows // 2)) and column.filled > rows / 10:
        return True
    return column.likeness(LABEL_NAMES) > 1 and recognise(table.frame[column.name]) is not None


def _label(columns: list[Profile], classes: list[Profile], where: Where, rows: int) -> list[Profile]:
    named = [c for c in classes if c.likeness(LABEL_NAMES)]
    # What annotators chose outranks whatever came with the texts.
    columns = [c for c in named if fold(c.name).startswith("annotations.")] or columns
    # Beside a column of named classes, one of numbers or of yes and no is more often bookkeeping.
    merits = {c: (not c.numeric) - c.yes_or_no / 2 - c.distinct / rows / 2 for c in columns if c.filled}
    merits |= {
        c: -1 for c in merits if fold(c.name) == GROUP or c.name in where
    }  # only if nothing else can be
    best = _best("label", LABEL_NAMES, [(c, c in classes, merit) for c, merit in merits.items()])
    # Where every text was offered one label, whether it was accepted is the class.
    return [c for c in classes if c.name in where and best and best[0].distinct == 1][:1] or best


def _conditions(others: pl.DataFrame, labels: Sequence[str] = (), several: bool = False) -> Where:
    """What leaves out the rows that annotators rejected or passed over.

    With `several` labels a row, a later export's unread rows would pass for rows that have no label.
    """
    where: Where = {}
    for cells in others:
        if cells.name not in labels:
            where |= accepted(cells)
        elif accepted(cells) and (answers := set(map(fold, cells.unique())) - {""}) - {*ACCEPTED, *REJECTED}:
            where[cells.name] = tuple(sorted(answers & {*ACCEPTED, *REJECTED}))
        if _CANCELLED.fullmatch(cells.name) and (several or (cells != "false").any()):
            where[cells.name] = ("false",)
    return where


def _setting(names: Sequence[str], columns: list[str]) -> Columns | None:
    """A column's number stands for a name that is missing, is a number or is used twice."""
    places = {name: columns.index(name) for name in names}
    usable = tuple(
        str(index + 1) if name == unnamed(index) or name.isdecimal() or f"{name} (2)" in columns else name
        for name, index in places.items()
    )
    return usable if len(usable) > 1 else next(iter(usable), None)


def propose(
    path: Path, reading: Reading, text: Columns | None = None, label: Columns | None = None
) -> Proposal:
    """Judge the columns that are not given by their names, then by their values."""
    table = _sample(path, reading, text, label)
    headless = table.columns == [unnamed(index) for index in range(len(table.columns))]

    def frame(columns: Iterable[Profile]) -> pl.DataFrame:
        return pl.DataFrame([table.frame[column.name] for column in columns])

    texts = [Profile.of(table.series(name, "text")) for name in each(text)]
    labels = [Profile.of(table.series(name, "label")) for name in each(label)]
    given = {column.name for column in texts + labels}
    free = [
        Profile.of(cells)
        for cells in table.frame
        if cells.name not in given and not _OFFERED.match(cells.name)
    ]
    # Where a list's elements are told apart by name, its first one is now this and now that.
    mixed = tuple(re.sub(r"\.\w+=.*", ".0.", path) for path in table.scan.paths if "=" in path)
    # Where a field holds now a record and now a plain value, a path into it misses the plain ones.
    mixed += tuple(f"{name}." for name in _partly_nested(table))
    free = [column for column in free if not column.name.startswith(mixed)]
    is_export = any(re.match(r"annotations\.0\.|lead_time\Z", name) for name in table.columns)
    own = [column for column in free if not (is_export and _OF_THE_TOOL.match(column.name))]

    texts = texts or _texts(own, headless)
    free = [column for column in free if column not in texts and column.filled]
    usable = [c for c in free if c.likeness(LABEL_NAMES) or (c in own and not c.reference)]
    classes = [column for column in usable if _could_be_classes(column, table)]
    labels = labels or _label(usable, classes, _conditions(frame(free)), len(table))
    label_by_name = bool(label or (labels and labels[0].likeness(LABEL_NAMES)))
    chosen, form = [column.name for column in labels], None
    if len(chosen) < 2:
        others = frame(dict.fromkeys([*usable, *labels]))
        several = propose_form(others, next(iter(chosen), None), label_by_name) or {"label": chosen}
        chosen, form = each(several["label"]), several.get("multi_label")
    where = _conditions(frame(free), chosen, several=bool(form))

    spare = [column for column in own if column in free and column.name not in {*chosen, *where}]
    groups = (
        likely_groups(frame(spare), table.frame[texts[-1].name], table.frame[chosen[0]])
        if texts and chosen
        else []
    )
    group, time = (
        each(_setting(likely[:1], table.columns)) for likely in (groups, likely_times(frame(spare)))
    )
    sure = bool(label or (labels and labels[0].own_name in ("label", "labels")))
    rivals = [c for c in classes if not sure and (c.likeness(LABEL_NAMES) or not label_by_name)]
    # Beside a column called `text`, the reader names an unread title itself.
    titles = [c for c in spare if c.likeness(TITLE_NAMES) > 1 and "text" not in table.columns]
    nesting = {path.partition(".")[0] for path in table.scan.paths if "." in path}
    return Proposal(
        columns=sorted(
            (name for name in table.columns if name not in nesting),
            key=lambda name: is_export and not name.startswith("data."),  # the user's own come first
        ),
        text=_setting([column.name for column in texts], table.columns),
        label=_setting(chosen, table.columns),
        multi_label=form,
        where=where,
        group=next(iter(group), None),
        time=next(iter(time), None),
        likely_groups=groups,
        by_name=label_by_name and bool(text or any(column.likeness(TEXT_NAMES) for column in texts)),
        label_by_name=label_by_name,
        label_is_sure=sure,
        headless=headless,
        other_texts=[column.name for column in spare if (column.prose or column in titles) and not text],
        other_labels=[column.name for column in rivals if column.name not in {*chosen, *where}],
    )
