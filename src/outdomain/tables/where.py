"""Keeping the rows whose columns hold given values."""

from collections import Counter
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
_IGNORED = ("ignore", "ignored", "skip", "skipped", "discarded")


def _key(value: str) -> str:
    return fold(value).removesuffix(".0").removesuffix(".")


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


def annotated(labels: Sequence[str]) -> Where:
    """For labels from Label Studio, the condition that leaves out the tasks that are skipped or unread."""
    from_there = any(name.startswith("annotations.0.") for name in labels)
    return {"annotations.0.was_cancelled": ("false",)} if from_there else {}


def accepted(cells: pl.Series) -> Where:
    """The condition that keeps the accepted rows, if a column accepts and rejects, but for a few slips."""
    if cells.n_unique() > 30:
        return {}
    counts = Counter[str]()
    for value, count in cells.alias("value").value_counts().iter_rows():
        counts[_key(value)] += count
    kept = tuple(word for word in ACCEPTED if counts[word])
    others = sum(counts[word] for word in (*REJECTED, *_IGNORED))
    known = others + sum(counts[word] for word in kept) + counts[""]
    marks = kept and known >= 0.9 * len(cells) and (others or fold(cells.name) == ANSWER)
    return {cells.name: kept} if marks else {}
