"""The forms in which a row's several labels are written: joined, as a list, as scores, or as 0/1 columns."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import polars as pl

from outdomain.corpora.label_sets import SETS, flat, named
from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

Form = str | Literal[True]
"""The setting `multi_label`: a separator, or True for lists and scores."""

_SEPARATORS, _IN_NAMES = "|;#,\n", "+&/ "  # the latter are common within one class's name, too
_YES, _NO, _UNKNOWN = ("true", "yes", "y", "t", "x", "✓"), ("false", "no", "n", "f"), ("-1", "-1.0", "?")
_LEAST_SCORE = 0.5
_LONGEST = 100_000  # characters of a cell that is parsed
_QUOTED = r"""'[^']*'|"[^"]*\""""
_ARRAY = re.compile(rf"\[\s*(?:(?:{_QUOTED}|[-\d.]+)\s+)*(?:{_QUOTED}|[-\d.]+)\s*\]")  # as NumPy prints one
_HALF = re.compile(r"\d+,[05]")  # a rating with a decimal comma
_BARE_LIST = re.compile(r"[\[{]([^\[\]{}:]*)[\]}]")  # as Spark and PostgreSQL do


def _structure(cell: str) -> list[Any] | dict[Any, Any] | None:
    """The list or dictionary that a cell spells, in JSON or as a program printed it."""
    if not cell.startswith(("[", "{", "(")) or len(cell) > _LONGEST:
        return None
    if _ARRAY.fullmatch(cell):
        cell = f"[{','.join(re.findall(rf'{_QUOTED}|[-0-9.]+', cell))}]"
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(found := parse(cell), dict | list | tuple | set):
                return found if isinstance(found, dict) else list(found)
    bare = _BARE_LIST.fullmatch(cell)
    return [name.strip(' "') for name in bare[1].split(",")] if bare else None


def _is_score(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _names(found: list[Any] | dict[Any, Any]) -> list[str] | None:
    """None if it holds anything but labels, or their scores."""
    if isinstance(found, dict):
        if len(found) == 1 and isinstance(inner := next(iter(found.values())), list):
            return _names(inner)  # such as {"choices": [...]}
        scores = {str(name): score for name, score in found.items() if score is not None}
        are_scores = all(map(_is_score, scores.values()))
        return [name for name, score in scores.items() if score >= _LEAST_SCORE] if are_scores else None
    plain = all(isinstance(name, str | int | float | None) for name in found)
    return [str(name) for name in found if name is not None] if plain else None


def _are_indicators(found: Sequence[Any]) -> bool:
    """Whether they are lists such as [0, 1, 0], in which a label is known by its position."""
    lists = [each for each in found if each != []]
    are_scores = all(isinstance(each, list) and all(map(_is_score, each)) for each in lists)
    return are_scores and len(lists) > 1 and len({len(each) for each in lists}) == 1


def _is_unknown(found: Any) -> bool:
    """Whether it is a list such as [-1, -1, 0], which would otherwise be the labels -1 and 0."""
    are_marks = isinstance(found, list) and all(mark in (-1, 0, 1) for mark in found)
    return are_marks and -1 in found and len(set(found)) < len(found)


def label_sets(cells: pl.Series, form: Form | None, place: Callable[[int], str]) -> pl.Series:
    """Each cell's labels, sorted. A list or a dictionary is read as one, whatever the separator."""
    cells = cells.fill_null("").str.strip_chars()
    distinct = cells.unique(maintain_order=True)
    parsed = [_structure(cell) if cell else [] for cell in distinct]
    if _are_indicators(parsed):
        parsed = [dict(enumerate(each or ())) for each in parsed]
    sets = []
    for cell, found in zip(distinct, parsed, strict=True):
        if _is_unknown(found):
            raise OutdomainError(
                f"{place(cells.index_of(cell) or 0)}: {listed([cell])} has a -1, where each label needs a 0 "
                "or a 1. Write 0 if it means no, or empty the cell if nobody has labelled the row."
            )
        names = cell.split(form) if isinstance(form, str) else [cell]
        if found is not None and (names := _names(found)) is None:
            raise OutdomainError(
                f"{place(cells.index_of(cell) or 0)}: {listed([cell])} is neither a list of labels nor a "
                "dictionary of their scores from 0 to 1. Point `label` at the part of it that holds them."
            )
        sets.append(sorted({name.strip() for name in names} - {""}))
    positions = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    return pl.Series(cells.name, sets, SETS).gather(positions)


def parted(labels: pl.Series, classes: Sequence[str]) -> pl.Series:
    """Sets of labels, where one that only joins some of `classes`, by any usual separator, becomes those."""
    known = {fold(name): name for name in sorted(classes, key=len, reverse=True)}
    one = re.compile(rf"\s*({'|'.join(map(re.escape, known))})\s*(?:[{_SEPARATORS}]|\Z)")
    parts = {}
    for name in flat(labels).unique():
        folded = "|".join(map(fold, name.splitlines()))
        if fold(name) not in known and not one.sub("", folded):
            parts[name] = [known[each] for each in one.findall(folded)]
    if not parts:
        return labels
    sets = [sorted({part for name in row for part in parts.get(name, [name])}) for row in labels.to_list()]
    return pl.Series(labels.name, sets, SETS)


def blank_means_none(cells: pl.Series) -> bool:
    """Among dictionaries of scores, or lists of 0 and 1, a blank is a row that nobody has labelled."""
    cells = cells.drop_nulls().str.strip_chars()
    if cells.str.contains(r"(?s)\A\{[^\[]*:[^\[]*\z").any():
        return False
    return not _are_indicators([_structure(cell) for cell in cells.unique() if cell])


def _joins_labels(counts: Counter[str], separator: str) -> bool:
    """Whether the parts of joined cells are labels in their own right.

    Those of a hierarchy, such as billing/refund, are not: the last part is never alone, and never first.
    """
    parts = {cell: [name for name in map(fold, cell.split(separator)) if name] for cell in counts}
    joined = {cell: names for cell, names in parts.items() if len(names) > 1}
    if all(_HALF.fullmatch(cell) for cell in joined):
        return False
    known = {names[0] for names in parts.values() if len(names) == 1}
    if separator in _SEPARATORS:
        known |= {names[0] for names in joined.values()} & {n for names in joined.values() for n in names[1:]}
    sure = [cell for cell, names in joined.items() if known.issuperset(names)]
    rows = sum(counts[cell] for cell in sure)
    if separator in _IN_NAMES:
        return len(sure) >= 3 and 2 * rows >= sum(counts[cell] for cell in joined)
    return rows >= 2 and 4 * rows >= sum(counts[cell] for cell in joined)


def recognise(cells: pl.Series) -> Form | None:
    """The setting that a column needs, if it plainly holds several labels in a row."""
    values = cells.drop_nulls().str.strip_chars().to_frame("cell").group_by("cell", maintain_order=True).len()
    counts = Counter(dict(values.head(20_000).iter_rows()))
    structures = filter(None, map(_structure, counts))
    if any(len(found) > 1 or isinstance(found, dict) for found in structures if _names(found) is not None):
        return True
    present = (each for each in _SEPARATORS + _IN_NAMES if any(each in cell for cell in counts))
    return next((separator for separator in present if _joins_labels(counts, separator)), None)


def _marks(cells: pl.Series) -> pl.Series:
    """From 0 to 1; -1 where the label is not known, -2 for a blank, and null for anything else."""
    spelt = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0) | dict.fromkeys(_UNKNOWN, -1.0) | {"": -2.0}
    distinct = cells.unique()
    words = distinct.fill_null("").str.strip_chars().str.to_lowercase()
    numbers = words.str.replace(",", ".").cast(pl.Float32, strict=False)
    numbers = numbers.set(~numbers.is_between(0, 1).fill_null(False), None)
    marks = words.replace_strict(spelt, default=None, return_dtype=pl.Float32).fill_null(numbers)
    return cells.replace_strict(distinct, marks, return_dtype=pl.Float32)


def cells_of(columns: Sequence[pl.Series], place: Callable[[int], str]) -> pl.Series:
    """A column for each label, as one of lists in JSON. It is blank where nobody has labelled the row."""
    marks = np.empty((len(columns[0]), len(columns)), np.int8)
    for index, column in enumerate(columns):
        if (own := _marks(column)).has_nulls():
            row = own.is_null().arg_true()[0]
            raise OutdomainError(
                f"{place(row)}: column '{column.name}' has {listed([column[row]])}. When `label` lists "
                "several columns, each holds 0 and 1, yes and no, or a mark and a blank."
            )
        marks[:, index] = np.floor(own.to_numpy() + 1 - _LEAST_SCORE)
    # Where a 0 says no, a row of blanks says nothing.
    unlabelled = (marks == -1).any(axis=1) | ((marks == -2).all(axis=1) & (marks == 0).any())
    quoted = named(marks == 1, [json.dumps(column.name) for column in columns])
    return ("[" + quoted.list.join(",") + "]").set(pl.Series(unlabelled), "").alias("label")


def propose_form(others: pl.DataFrame, label: str | None, by_name: bool = False) -> dict[str, Any] | None:
    """The settings `label` and `multi_label`, if a table's columns other than its text hold several labels.

    `label` is the column that would be taken otherwise, and `by_name` whether its name or the user chose it.
    """
    if label and (form := recognise(others[label])):
        return {"label": label, "multi_label": form}
    if label and by_name:
        return None

    def is_indicator(cells: pl.Series) -> bool:
        marks = _marks(cells)
        return marks.is_in([1.0, 0.0, -1.0, -2.0]).fill_null(False).all() and 0 < (marks == 1).sum() < len(
            marks
        )

    indicators = [cells.name for cells in others if is_indicator(cells)]
    if len(indicators) >= (2 if label is None or label in indicators else 3):
        return {"label": indicators}
    for cells in () if label else others:
        if (form := recognise(cells)) not in (None, " "):
            with suppress(OutdomainError):
                if 2 * flat(label_sets(cells, form, str)).n_unique() <= len(cells):
                    return {"label": cells.name, "multi_label": form}
    return None
