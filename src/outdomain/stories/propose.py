"""Proposing the columns of a table of stories that have other names than the usual ones."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from outdomain.corpora.propose import LABEL_NAMES
from outdomain.errors import OutdomainError
from outdomain.stories.collection import USUAL_NAMES, holds_numbers, names_systems
from outdomain.tables.grid import Scan
from outdomain.tables.header import match_column
from outdomain.tables.names import is_table
from outdomain.tables.reader import batches
from outdomain.tables.settings import Reading, each
from outdomain.tables.text import fold

# A column is proposed if its name has one of these words.
_WORDS = {
    "prompt": {"prompt", "premise"},
    "text": {"story", "text", "output", "response", "completion", "generation"},
    "system": {"system", "generator", "model", "llm"},
    "ratings": {"rating", "score", "stars", "grade"},
}
_NAMING = ("text", "id", "prompt", "group", "system", "ratings", "scores")


class Proposal(NamedTuple):
    are_stories: bool  # whether the header speaks of generated stories, and of no label
    columns: dict[str, str]  # for each setting that is not given and has no column of its usual name


def propose(path: Path, reading: Reading, given: dict[str, Any]) -> Proposal:
    """`given` holds the collection's settings that the user has made."""
    sample = pl.DataFrame()
    with suppress(OutdomainError):  # whoever reads the table next will say what is wrong
        sample = next(batches(path, Scan(path.name, reading, ())), sample) if is_table(path) else sample

    def found(*names: str) -> list[str]:
        return [column for name in names for column in match_column(name, sample.columns)]

    usual = {**USUAL_NAMES, "ratings": ("rating",), "scores": ()}
    used = {setting: found(*each(given.get(setting)) or usual[setting]) for setting in _NAMING}
    # Where each system has a column, so have its stories and its ratings.
    wanted = ["prompt"] if len(used["system"]) > 1 and "system" in given else _WORDS
    columns: dict[str, str] = {}
    for setting in (setting for setting in wanted if setting not in given and not used[setting]):
        taken = {*columns.values(), *(column for own in used.values() for column in own)}
        fitting = [cells for cells in sample if cells.name not in taken and _fits(cells, setting)]
        if fitting:
            columns[setting] = max(fitting, key=lambda cells: cells.str.len_chars().sum()).name
    has = {setting for setting in _WORDS if used[setting] or setting in columns}
    if sum(map(bool, (found("story"), found("prompt"), found(*usual["system"])))) >= 2:
        return Proposal("text" in has and not found("label"), columns)
    return Proposal(has >= {"text", "prompt", "system"} and not found(*LABEL_NAMES), columns)


def _fits(cells: pl.Series, setting: str) -> bool:
    if not _WORDS[setting] & set(re.findall(r"[^\W\d_]+", fold(cells.name))):
        return False
    if setting == "system":
        return names_systems(cells.to_list()) and cells.n_unique() < len(cells)
    return holds_numbers(cells.to_list()) == (setting == "ratings")
