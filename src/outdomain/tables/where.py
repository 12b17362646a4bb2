"""Keeping the rows whose columns hold given values."""

from collections.abc import Sequence

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables.findings import PLACES_KEPT, listed
from outdomain.tables.reader import Table
from outdomain.tables.settings import Where
from outdomain.tables.text import fold

ANSWER = "answer"  # the column in which labelling tools say whether a label was accepted
ACCEPTED = ("accept", "accepted", "approved")
REJECTED = ("reject", "rejected")
_IGNORED = ("ignore", "ignored", "skip", "skipped", "discarded", "")


def _key(value: str) -> str:
    return fold(value).removesuffix(".0")


def filtered(tables: Sequence[Table], where: Where) -> list[Table]:
    """The tables of one corpus or collection, with only the rows that pass every condition."""
    tables = list(tables)
    for column, wanted in where.items():
        keys, held = set(map(_key, wanted)), dict[str, None]()
        for index, table in enumerate(tables):
            cells = table.series(column, "where")
            values = cells.unique(maintain_order=True).to_list()
            held |= dict.fromkeys(values)
            keep = cells.is_in([value for value in values if _key(value) in keys])
            gone = table.lines.filter(~keep)
            reason = f"'{column}' is not {' or '.join(map(repr, wanted))}"
            table.findings.skip(reason, map(table.scan.place, gone.head(PLACES_KEPT)), len(gone))
            tables[index] = table.filter(keep)
        if held and not any(map(len, tables)):
            raise OutdomainError(
                f"No row of {tables[0].scan.name} has {listed(wanted)} under '{column}'. "
                f"It holds {listed(held)}. Check `where`."
            )
    return tables


def accepted(cells: pl.Series) -> Where:
    """The condition that keeps the accepted rows, if a column does nothing but accept and reject."""
    spellings = cells.unique()
    if len(spellings) > 30:
        return {}
    values = set(map(fold, spellings))
    kept = tuple(word for word in ACCEPTED if word in values)
    marks = values <= {*ACCEPTED, *REJECTED, *_IGNORED} and (
        values - {*kept, ""} or fold(cells.name) == ANSWER
    )
    return {cells.name: kept} if kept and marks else {}
