"""Texts as sequences of hashed words, which is how twins are found and vocabularies compared."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

BATCH_BYTES = 4_000_000
# Scripts written without spaces are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = rf"[\w--[{_UNSPACED}]]+|[{_UNSPACED}\p{{So}}]"


def masked(texts: pl.Series) -> pl.Series:
    """In lower case, with each number as 0."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\d+", "0")


def runs(sizes: np.ndarray, budget: int) -> Iterator[slice]:
    """Cut a sequence into runs whose sizes add up to about `budget`, to bound memory."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes, dtype=np.int64) // budget)) + 1
    return (slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(sizes)]) if stop > start)


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. Polars' own hash may change between versions, and a split must not."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def look_up(values: np.ndarray, keys: np.ndarray, entries: np.ndarray, default: int) -> np.ndarray:
    """Each value's entry in a table of distinct keys."""
    table = pl.Series(entries)
    return (
        pl.Series(values)
        .replace_strict(pl.Series(keys), table, default=default, return_dtype=table.dtype)
        .to_numpy()
    )


@dataclass(frozen=True)
class Words:
    """Some texts' words, end to end, with case, digits and punctuation ignored. No text is empty."""

    hashes: np.ndarray  # 32 bits a word
    lengths: np.ndarray  # of each text

    @classmethod
    def of(cls, texts: pl.Series) -> "Words":
        found = pl.col("words")
        frame = pl.DataFrame({"words": masked(texts).str.extract_all(WORD), "text": texts})
        whole = pl.concat_list(pl.col("text").str.strip_chars())  # for a text of punctuation alone
        lists = frame.select(pl.when(found.list.len() > 0).then(found).otherwise(whole)).to_series()
        words = lists.explode()
        vocabulary = words.unique()
        hashes = pl.Series([zlib.crc32(word.encode()) for word in vocabulary.to_list()], dtype=pl.UInt32)
        lengths = lists.list.len().to_numpy().astype(np.int64)
        return cls(words.replace_strict(vocabulary, hashes).to_numpy(), lengths)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def only(self, kept: np.ndarray) -> "Words":
        return Words(self.hashes[kept], np.add.reduceat(kept, self.starts, dtype=np.int64))

    def pairs(self) -> np.ndarray:
        """A 30-bit hash of each two adjacent words. A text's start and its end each count as a word."""
        hashes, starts = self.hashes.astype(np.uint64), self.starts
        joined = np.insert(hashes, starts, 0) << 32 | np.insert(hashes, starts + self.lengths, 0)
        return (mix(joined) >> 34).astype(np.int32)

    def shingles(self) -> sparse.csr_array:
        """A row a text, marking its pairs."""
        pairs, starts = self.pairs(), np.concatenate([[0], np.cumsum(self.lengths + 1)]).astype(np.int32)
        matrix = sparse.csr_array((np.ones(len(pairs), bool), pairs, starts), (len(self.lengths), 2**30))
        matrix.sum_duplicates()
        return matrix


def in_batches(texts: pl.Series) -> list[Words]:
    """The texts' words, a few megabytes of text at a time."""
    return [Words.of(texts[run]) for run in runs(texts.str.len_bytes().to_numpy(), BATCH_BYTES)]
