"""Texts that other texts quote whole, found by rolling hashes (Karp and Rabin 1987)."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from outdomain.corpora.words import Words, look_up, mix, runs

FEWEST_WORDS = 5
FEWEST_BITS = 40  # of surprise, by the corpus's word frequencies: less turns up in other texts by chance
MOST, MOST_SHARE = 20, 0.05  # of the texts: one that is inside more than both is a footer

_SAMPLE = 4000  # in fewer words than this, even a rare one looks common
_BASE = 0x9E3779B97F4A7C15


class _Passages:
    """A 64-bit hash of any run of a batch's words, in constant time."""

    def __init__(self, words: Words) -> None:
        size = len(words.hashes)
        powers, self.inverses = (
            np.cumprod(np.full(size, base, np.uint64)) for base in (_BASE, pow(_BASE, -1, 2**64))
        )
        self.sums = np.zeros(size + 1, np.uint64)
        np.cumsum(mix(words.hashes.astype(np.uint64)) * powers, out=self.sums[1:])

    def at(self, starts: np.ndarray, lengths: np.ndarray | int) -> np.ndarray:
        return (self.sums[starts + lengths] - self.sums[starts]) * self.inverses[starts]


def _quotable(batches: list[Words], owns: list[np.ndarray]) -> Iterator[pl.DataFrame]:
    """Each text that says enough, from the first of its own words to the last."""
    vocabulary, counts = np.unique(np.concatenate([words.hashes for words in batches]), return_counts=True)
    surprise, first = np.log2(max(counts.sum(), _SAMPLE) / counts), 0
    for words, own in zip(batches, owns, strict=True):
        message, places = words.only(own), np.flatnonzero(own)
        bits = np.add.reduceat(look_up(message.hashes, vocabulary, surprise, 0), message.starts)
        texts = np.flatnonzero((message.lengths >= FEWEST_WORDS) & (bits >= FEWEST_BITS))
        starts = places[message.starts[texts]]
        lengths = places[(message.starts + message.lengths - 1)[texts]] + 1 - starts
        passages = _Passages(words)
        opening, whole = passages.at(starts, FEWEST_WORDS), passages.at(starts, lengths)
        yield pl.DataFrame({"quoted": first + texts, "opening": opening, "length": lengths, "whole": whole})
        first += len(words.lengths)


def _quoting(batches: list[Words], quotable: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Where a text's opening words occur, try each length that a text with that opening has."""
    shapes = quotable.select("opening", "length").unique().sort("opening")
    openings, firsts, counts = np.unique(shapes["opening"].to_numpy(), return_index=True, return_counts=True)
    lengths, first = shapes["length"].to_numpy(), 0
    for words in batches:
        passages, ends = _Passages(words), np.cumsum(words.lengths)
        every = passages.at(np.arange(len(words.hashes) - FEWEST_WORDS + 1), FEWEST_WORDS)
        places = np.flatnonzero(look_up(every, openings, counts, 0))
        opening = np.searchsorted(openings, every[places])
        for run in runs(counts[opening], 1_000_000):
            tries = counts[opening[run]]
            shape = np.repeat(firsts[opening[run]] - np.cumsum(tries) + tries, tries) + np.arange(tries.sum())
            start, length = np.repeat(places[run], tries), lengths[shape]
            text = np.repeat(np.searchsorted(ends, places[run], "right"), tries)
            fits = (start + length <= ends[text]) & (length < words.lengths[text])
            found = pl.DataFrame(
                {"quoting": first + text[fits], "whole": passages.at(start[fits], length[fits])}
            )
            yield found.join(quotable, "whole").select("quoted", "quoting").unique()
        first += len(words.lengths)


def quotations(batches: list[Words], owns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a text and one that quotes it. Of texts with the same words, the first stands for all."""
    quotable = pl.concat(_quotable(batches, owns)).unique("whole", keep="first")
    if not (found := list(_quoting(batches, quotable))):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    most = max(MOST, MOST_SHARE * sum(len(words.lengths) for words in batches))
    pairs = pl.concat(found).unique()
    pairs = pairs.filter(pl.col("quoting") != pl.col("quoted")).filter(pl.len().over("quoted") <= most)
    return pairs["quoted"].to_numpy(), pairs["quoting"].to_numpy()
