"""Which words each text holds, and how often the training rows use them."""

import zlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from outdomain.corpora.words import WORD, masked, mix

CHARACTERS = 4000  # of a text; more would change little, and memory would grow with it
_MOST_CELLS = 2**21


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
        word = entries["name"].replace_strict(names, np.arange(len(names))).cast(pl.Int32)
        hashes = np.array([zlib.crc32(name.encode()) for name in names], np.uint64)
        return cls(len(texts), entries["text"].to_numpy(), word.to_numpy(), names, hashes)

    def counts(self, weights: np.ndarray) -> np.ndarray:
        """For each word, the summed weights of the texts that hold it."""
        return np.bincount(self.word, weights[self.text], len(self.hashes))


class Usage:
    """Texts' words, as cells of a table that counts the training rows with each word: in all, and by class.

    Many words share each cell, so the table does not say which words there were. It ends with its rows.
    """

    def __init__(self, words: Presence, classes: np.ndarray, size: int | None = None) -> None:
        self._words = words
        self.size = size or int(min(_MOST_CELLS, 2 ** np.ceil(np.log2(16 * len(words.hashes) + 16))))
        own = words.hashes[words.word] | (classes[words.text] + 1).astype(np.uint64) << 32
        anywhere = (mix(words.hashes) % self.size).astype(np.int32)[words.word]
        self._cells = anywhere, (mix(own) % self.size).astype(np.int32)

    def table(self, chosen: np.ndarray) -> np.ndarray:
        cells = np.concatenate([each[chosen[self._words.text]] for each in self._cells])
        counts = np.append(np.bincount(cells, minlength=self.size), chosen.sum())
        return counts.clip(0, 2**16 - 1).astype(np.uint16)

    def _sums(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._words.text, values, self._words.texts)

    def rarity(self, table: np.ndarray) -> np.ndarray:
        """From 0 to 1: how seldom rows of a text's class use its words. Rare words count for more."""
        anywhere, within = (table[cells] + 1.0 for cells in self._cells)
        weights = np.log((table[-1] + 2.0) / anywhere).clip(1e-3)
        total = self._sums(weights)
        return np.where(total > 0, self._sums(weights / np.sqrt(within)) / total.clip(1e-9), 1)

    def unknown(self, table: np.ndarray) -> np.ndarray:
        """The share of each text's words that no row has. One odd word alone is not yet all of a text."""
        return self._sums(table[self._cells[0]] == 0) / (self._sums(None) + 1)
