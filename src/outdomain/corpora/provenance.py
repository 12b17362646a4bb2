"""Which of a table's columns say where, or when, each text came from."""

import math
import re

import polars as pl

from outdomain.corpora.dates import is_date
from outdomain.corpora.parts import PART_NAMES
from outdomain.corpora.settings import GROUP
from outdomain.tables.text import fold

# What people call these columns, the likeliest first.
GROUP_NAMES = (
    *(GROUP, "site", "customer", "author", "user", "sender", "thread", "conversation", "source", "domain"),
    *("event", "project", "client", "company", "organisation", "organization", "tenant", "account", "outlet"),
    *("publisher", "publication", "website", "host", "forum", "subreddit", "repo", "repository", "product"),
    *("store", "branch", "hospital", "patient", "speaker", "reviewer", "document", "dataset", "corpus"),
)
TIME_NAMES = ("time", "created", "date", "timestamp", "datetime", "published", "posted", "year", "month")
_SAMPLE = 2_000
_OWN_WORDS = 0.06  # the least `_own_words` of a source; a column that has nothing to do with the text has 0


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _rank(name: str, usual: tuple[str, ...]) -> int:
    """The place among the usual names of one that this name holds; past them all if it holds none."""
    words = words_of(name)
    return next((n for n, each in enumerate(usual) if each in words or f"{each}s" in words), len(usual))


def _filled(cells: pl.Series) -> pl.Series:
    return cells.filter(cells.str.contains(r"\S")).str.strip_chars().str.to_lowercase()


def holds_dates(cells: pl.Series) -> bool:
    """Any number could be a date in some notation, so a column of numbers needs a name that says so."""
    values = _filled(cells).unique(maintain_order=True).head(200)
    named = _rank(cells.name, TIME_NAMES) < len(TIME_NAMES)
    if len(values) < 2 or not (named or values.str.contains(r"\d{4}\D|\D\d{4}|/\d+/").any()):
        return False
    numbers = values.cast(pl.Float64, strict=False).null_count() == 0
    return (named or not numbers) and sum(map(is_date, values)) >= 0.9 * len(values)


def likely_times(others: pl.DataFrame) -> list[str]:
    """The columns of dates, the likeliest to be the text's own first."""
    dated = [cells.name for cells in others if holds_dates(cells) and 2 * len(_filled(cells)) > len(cells)]
    return sorted(dated, key=lambda name: _rank(name, TIME_NAMES))


def _own_words(texts: pl.Series, labels: pl.Series, values: pl.Series) -> float:
    """How far, from 0 to 1, two texts of one class that share an uncommon word also share their value."""
    rows = pl.DataFrame({"text": texts, "label": labels, "value": values}).gather_every(
        math.ceil(len(texts) / _SAMPLE)
    )
    words = pl.col("text").str.head(2_000).str.to_lowercase().str.extract_all(r"\w{3,}").list.unique()
    used = rows.with_columns(word=words).explode("word", empty_as_null=False, keep_nulls=False)
    used = used.filter(pl.len().over("word") <= max(10, len(rows) / 50))

    def pairs(frame: pl.DataFrame, *keys: str) -> pl.DataFrame:
        size = pl.col("len").cast(pl.Float64)
        return frame.group_by(keys).len().group_by("label").agg((size * (size - 1) / 2).sum().alias("n"))

    counts = pairs(used, "label", "word")
    for suffix, each in (
        ("_same", pairs(used, "label", "word", "value")),
        ("_any", pairs(rows, "label")),
        ("_any_same", pairs(rows, "label", "value")),
    ):
        counts = counts.join(each, "label", suffix=suffix)
    total, same = counts["n"].sum(), counts["n_same"].sum()
    chance = (counts["n"] * counts["n_any_same"] / counts["n_any"].clip(1)).sum()
    return float(same - chance) / float(total - chance) if total - chance >= 100 else 0.0  # type: ignore[operator]


def likely_groups(others: pl.DataFrame, texts: pl.Series, labels: pl.Series) -> list[str]:
    """The columns that seem to name sources: by their names, or because each value has words of its own."""
    found = []
    for cells in others:
        values = _filled(cells)
        sizes, rank = values.unique_counts(), _rank(cells.name, GROUP_NAMES)
        if fold(cells.name) == GROUP and len(sizes) > 1:
            found.append((rank, 0.0, cells.name))
        elif (
            3 <= len(sizes) < len(values)
            and max(sizes) < 0.6 * len(cells)
            and not values.is_in(list(PART_NAMES)).all()
            and not holds_dates(cells)
        ):
            # Several labels under each value: or else the column is a finer label, or the label renamed.
            mixed = pl.DataFrame([cells.alias("value"), labels.alias("label")]).n_unique() > 1.5 * len(sizes)
            plain = values.str.len_chars().quantile(0.9) or 0
            could_be = mixed and plain <= 80 and 5 * len(sizes) <= len(values)
            own = _own_words(texts, labels, cells) if could_be else 0.0
            if own >= _OWN_WORDS or (rank < len(GROUP_NAMES) and (mixed or len(sizes) > labels.n_unique())):
                found.append((rank, -own, cells.name))
    return [name for *_, name in sorted(found)]
