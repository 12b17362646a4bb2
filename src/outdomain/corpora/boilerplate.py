"""Footers, disclaimers and other passages that many texts carry beside a message of their own.

A template is shared too, but most of its texts have no message, only a word or two in each slot.
"""

import numpy as np
from scipy import sparse

from outdomain.corpora.words import Words, look_up

PASSAGE = 10  # words; a shorter one cannot make twins of two messages
MESSAGE = 4  # words in a row
MANY, MANY_SHARE = 10, 0.01  # of the texts, both


def own_words(batches: list[Words], shingles: sparse.csr_array) -> list[np.ndarray]:
    """For each batch, which of its words are not boilerplate. A text with no other words keeps them all."""
    many = max(MANY, MANY_SHARE * shingles.shape[0])
    pairs, texts = np.unique(shingles.indices, return_counts=True)
    common = np.flatnonzero(texts >= many / 2)
    numbers, texts = np.arange(1, len(common) + 1, dtype=np.int32), np.r_[0, texts[common]].astype(np.int32)
    # Each pair's number among the common ones; 0 for the others.
    numbered = [look_up(words.pairs(), pairs[common].astype(np.int32), numbers, 0) for words in batches]
    gone = [np.zeros(len(found), bool) for found in numbered]
    # Each text loses its commonest passages first, so that a template above a footer is still a template.
    while True:
        votes, candidates = np.zeros(len(texts)), []
        for words, found, taken in zip(batches, numbered, gone, strict=True):
            places, has_message = _passages(words, texts[found], taken, many)
            votes += np.bincount(found[places], np.where(has_message, 1, -1), len(texts))
            candidates.append(places)
        if not (votes > 0).any():
            return [_left(words, taken) for words, taken in zip(batches, gone, strict=True)]
        for places, found, taken in zip(candidates, numbered, gone, strict=True):
            starts = places[votes[found[places]] > 0]
            for step in range(PASSAGE - 1):
                taken[starts + step] = True


def _least(values: np.ndarray, room: np.ndarray, width: int) -> np.ndarray:
    """The least of `width` values from each place on, or 0 where its text has less room than that."""
    least = np.where(room >= width, values, values.dtype.type(0))
    for step in range(1, width):
        np.minimum(least[:-step], values[step:], out=least[:-step])
    return least


def _passages(
    words: Words, texts: np.ndarray, gone: np.ndarray, many: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where each text's commonest passages start, and for each whether its text has a message besides.

    `texts` says how many texts have each pair. A passage is as common as its rarest pair.
    """
    sizes = words.lengths + 1
    ends = np.cumsum(sizes)
    starts, room = ends - sizes, np.repeat(ends, sizes) - np.arange(len(texts))
    passages = _least(np.where(gone, 0, texts), room, PASSAGE - 1)
    level = np.maximum.reduceat(passages, starts)
    half = np.repeat(np.where(level >= many, level / 2, np.inf), sizes)
    places = np.flatnonzero(passages >= half)
    message = np.maximum.reduceat(_least((texts < half) & ~gone, room, MESSAGE + 1), starts)
    return places, np.repeat(message, sizes)[places]


def _left(words: Words, gone: np.ndarray) -> np.ndarray:
    """The words that are in none of the pairs that are gone."""
    starts = words.starts + np.arange(len(words.lengths))
    left = ~(np.delete(gone, starts) | np.delete(gone, starts + words.lengths))
    return left | np.repeat(~np.maximum.reduceat(left, words.starts), words.lengths)
