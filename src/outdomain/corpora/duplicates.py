"""Exact duplicates, and twins: texts that are equal or nearly so, such as templates, mirrors and quotations.

Two texts are twins if, with case, digits and boilerplate ignored, their sets of adjacent word pairs have a
Jaccard similarity of at least 0.6, or if one quotes the other whole. A family is a set of texts connected by
twins. Candidates come from MinHash with banding (Broder 1997; Leskovec, Rajaraman and Ullman, Mining of
Massive Datasets, chapter 3) and are then checked exactly, so a pair is never joined wrongly.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from outdomain.corpora.boilerplate import own_words
from outdomain.corpora.quotations import quotations
from outdomain.corpora.words import in_batches, mix, runs

SIMILARITY = 0.6
_BANDS, _ROWS = 32, 4  # a pair shares a band with probability 0.988 at similarity 0.6, and 0.9998 at 0.7
_PROMISING = 0.45  # 3.5 standard errors of the signatures' estimate below SIMILARITY
_PAIRS_A_BAND = 100_000


def canonical(texts: pl.Series) -> pl.Series:
    """The form that exact duplicates share: case, spacing and Unicode composition are ignored."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()


def codes(values: pl.Series) -> np.ndarray:
    """Number the distinct values from 0, in sorted order."""
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def components(size: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each of `size` nodes, the number of its connected component under the edges (left, right)."""
    graph = sparse.coo_array((np.ones(len(left), bool), (left, right)), shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def families(texts: pl.Series) -> np.ndarray:
    """For each text, the number of its family."""
    if texts.is_empty():
        return np.zeros(0, np.int64)
    _, first, copy_of = np.unique(codes(canonical(texts)), return_index=True, return_inverse=True)
    batches = in_batches(texts.gather(first))
    shingles = sparse.vstack([words.shingles() for words in batches], format="csr")
    owns = own_words(batches, shingles)
    if not all(own.all() for own in owns):
        messages = (words.only(own) for words, own in zip(batches, owns, strict=True))
        shingles = sparse.vstack([words.shingles() for words in messages], format="csr")
    family = components(len(first), *quotations(batches, owns))
    return _link(shingles, _signatures(shingles), family)[copy_of]


def _signatures(shingles: sparse.csr_array) -> np.ndarray:
    """(hashes, texts): the least of each text's shingles under each of a fixed set of permutations."""
    count = _BANDS * _ROWS
    factors, offsets = mix(np.arange(1, 2 * count + 1, dtype=np.uint64)).astype(np.uint32).reshape(2, -1)
    signatures = np.empty((count, shingles.shape[0]), np.uint32)
    for run in runs(np.diff(shingles.indptr), 50_000):  # small enough to stay in the cache
        starts = shingles.indptr[run.start : run.stop + 1]
        values = shingles.indices[starts[0] : starts[-1]].astype(np.uint32)
        for row, (factor, offset) in enumerate(zip(factors | 1, offsets, strict=True)):
            signatures[row, run] = np.minimum.reduceat(values * factor + offset, starts[:-1] - starts[0])
    return signatures


def _candidates(signatures: np.ndarray, band: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs that agree on a band: all of them, or if those are too many, the nearest in each bucket."""
    size = signatures.shape[1]
    key = np.zeros(size, np.uint64)
    for row in signatures[band * _ROWS : (band + 1) * _ROWS]:
        key = mix(key ^ row)
    # Within a bucket, three further hashes put the most alike side by side.
    for row in range((band + 1) * _ROWS, (band + 1) * _ROWS + 3):
        key = key << 8 | signatures[row % len(signatures)] & 0xFF
    order = np.argsort(key, kind="stable")
    bucket = key[order] >> 24
    places, budget = np.arange(size), max(size, _PAIRS_A_BAND)
    for distance in range(1, size):
        places = places[places + distance < size]
        places = places[bucket[places] == bucket[places + distance]]
        if not len(places) or budget <= 0:
            return
        budget -= len(places)
        yield order[places], order[places + distance]


def _link(shingles: sparse.csr_array, signatures: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Join the families that hold similar texts."""
    size = shingles.shape[0]
    sizes = np.diff(shingles.indptr).astype(np.int64)
    sketches = np.ascontiguousarray(signatures.astype(np.uint8).T)
    for band in range(_BANDS):
        found = list(_candidates(signatures, band))
        if not found:
            continue
        pairs = np.concatenate(found, axis=1)
        pairs = pairs[:, family[pairs[0]] != family[pairs[1]]]
        pairs = pairs[:, (sketches[pairs[0]] == sketches[pairs[1]]).mean(axis=1) >= _PROMISING]
        totals = sizes[pairs].sum(axis=0)
        shared = np.zeros(len(totals))
        for run in runs(totals, 4_000_000):
            shared[run] = np.diff(shingles[pairs[0, run]].multiply(shingles[pairs[1, run]]).indptr)
        left, right = family[pairs[:, shared >= SIMILARITY * (totals - shared) - 1e-9]]
        family = components(size, left, right)[family]
    return family
