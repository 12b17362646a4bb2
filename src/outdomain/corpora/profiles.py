"""What a column's name and values say of its kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from outdomain.corpora.provenance import holds_dates, words_of
from outdomain.tables.text import fold

_VALUES = 20_000  # of a column, on which its kind is judged
_ID = re.compile(r"(?:\A| )(?:id|uuid|hash|index|file|filename|path|url)\Z|\Afile ")
_FILE = r"\A\S.*\.(?:csv|tsv|txt|jsonl?|xlsx?|parquet|pdf|docx?|html?|eml|zip|png|jpe?g)\z"


@dataclass(frozen=True)
class Profile:
    name: str
    filled: int
    distinct: int
    length: float
    words: float
    numeric: bool
    yes_or_no: bool
    prose: bool  # free text, of which few rows are alike
    packed: bool  # lists or dictionaries
    reference: bool  # an id or a file's name

    @classmethod
    def of(cls, cells: pl.Series) -> "Profile":
        filled = cells.filter(cells.str.contains(r"\S"))
        distinct = filled.unique().str.strip_chars().str.to_lowercase().n_unique()
        values = filled.gather_every(1 + len(filled) // _VALUES).str.strip_chars().str.to_lowercase()

        def mean(counts: pl.Series) -> float:
            return float(counts.sum()) / max(len(values), 1)

        # Some scripts put no spaces between words.
        phrases = mean(values.str.contains(r"\p{L}\S*\s+\S*\p{L}|[\p{Han}\p{Hiragana}\p{Thai}]{4}"))
        packed = mean(values.str.contains(r"\A[\[{].*[\]}]\z"))
        return cls(
            cells.name,
            len(filled),
            distinct,
            mean(values.str.len_chars()),
            mean(values.str.count_matches(r"\p{L}+")),
            not values.str.contains(r"\p{L}").any(),
            bool(values.is_in(["yes", "no", "y", "n", "true", "false", "x"]).all()),
            phrases > 0.5 > packed and 4 * distinct > len(filled) and not holds_dates(cells),
            packed > 0.5,
            mean(values.str.contains(_FILE)) > 0.9 or bool(_ID.search(" ".join(words_of(cells.name)))),
        )

    @property
    def own_name(self) -> str:
        """The last step of a path."""
        return fold(self.name).rpartition(".")[2]

    def likeness(self, names: Sequence[str]) -> int:
        """How much the name says for a role: most if it is a usual one, less if it holds one."""
        words = words_of(self.name)
        exact = [
            2 * len(names) - rank for rank, name in enumerate(names) if self.own_name in (name, name + "s")
        ]
        return max(exact, default=int(any(name in words for name in names if name not in ("accept", "cat"))))
