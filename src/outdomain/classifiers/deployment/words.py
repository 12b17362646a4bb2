"""Which words each text holds, as hashes."""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from outdomain.corpora.words import WORD, masked

CHARACTERS = 4000  # of a text; more would change little, and memory would grow with it


@dataclass(frozen=True)
class Presence:
    """An entry for each distinct word of each text."""

    texts: int
    text: np.ndarray  # each entry's text
    word: np.ndarray  # and its position in `names` and `hashes`
    names: pl.Series
    hashes: np.ndarray

    @classmethod
    def of(cls, texts: pl.Series) -> "Presence":
        lists = masked(texts.str.head(CHARACTERS)).str.extract_all(WORD)
        entries = lists.to_frame("name").with_row_index("text").explode("name").drop_nulls()
        entries = entries.unique(maintain_order=True)
        names = entries["name"].unique(maintain_order=True)
        word = entries["name"].replace_strict(
            names, pl.int_range(len(names), eager=True), return_dtype=pl.Int32
        )
        hashes = np.array([zlib.crc32(name.encode()) for name in names], np.uint64)
        return cls(len(texts), entries["text"].to_numpy(), word.to_numpy(), names, hashes)

    def counts(self, weights: np.ndarray) -> np.ndarray:
        """For each word, the summed weights of the texts that hold it."""
        return np.bincount(self.word, weights[self.text], len(self.hashes))
