"""Exact duplicates, and twins: texts that are equal or nearly so, such as templates and mirrors.

Two texts are twins if, with case and digits ignored, their sets of adjacent word pairs have a Jaccard
similarity of at least 0.6. A family is a set of texts connected by twins. Candidates come from MinHash with
banding (Broder 1997; Leskovec, Rajaraman and Ullman, Mining of Massive Datasets, chapter 3) and are then
checked exactly, so a pair is never joined wrongly.
"""

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

SIMILARITY = 0.6
_BANDS, _ROWS = 32, 4  # a pair shares a band with probability 0.988 at similarity 0.6, and 0.9998 at 0.7
_PROMISING = 0.45  # 3.5 standard errors of the signatures' estimate below SIMILARITY
_PAIRS_A_BAND = 100_000

# Scripts written without spaces are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[\w--[{_UNSPACED}]]+|[{_UNSPACED}\p{{So}}]"


def canonical(texts: pl.Series) -> pl.Series:
    """The form that exact duplicates share: case, spacing and Unicode composition are ignored."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()


def hashed_words(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """A 32-bit hash of each word of each text, ignoring case and digits, and each text's number of words."""
    masked = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\d+", "0")
    found = pl.col("words")
    frame = pl.DataFrame({"words": masked.str.extract_all(_WORD), "text": texts})
    whole = pl.concat_list(pl.col("text").str.strip_chars())  # for a text of punctuation alone
    lists = frame.select(pl.when(found.list.len() > 0).then(found).otherwise(whole)).to_series()
    words = lists.explode()
    vocabulary = words.unique()
    hashes = pl.Series([zlib.crc32(word.encode()) for word in vocabulary.to_list()], dtype=pl.UInt64)
    return words.replace_strict(vocabulary, hashes).to_numpy(), lists.list.len().to_numpy().astype(np.int64)


def batches(texts: pl.Series) -> Iterator[pl.Series]:
    """The texts, a few megabytes at a time."""
    return (texts[run] for run in _runs(texts.str.len_bytes().to_numpy(), 4_000_000))


def codes(values: pl.Series) -> np.ndarray:
    """Number the distinct values from 0, in sorted order."""
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def components(size: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each of `size` nodes, the number of its connected component under the edges (left, right)."""
    graph = sparse.coo_array((np.ones(len(left), bool), (left, right)), shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _runs(sizes: np.ndarray, budget: int) -> Iterator[slice]:
    """Cut a sequence into runs whose sizes add up to about `budget`, to bound memory."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes, dtype=np.int64) // budget)) + 1
    return (slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(sizes)]) if stop > start)


def families(texts: pl.Series) -> np.ndarray:
    """For each text, the number of its family."""
    if texts.is_empty():
        return np.zeros(0, np.int64)
    _, first, copy_of = np.unique(codes(canonical(texts)), return_index=True, return_inverse=True)
    shingles = sparse.vstack([_shingles(batch) for batch in batches(texts.gather(first))], format="csr")
    return _link(shingles, _signatures(shingles))[copy_of]


def _mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. Polars' own hash may change between versions, and a split must not."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def _shingles(texts: pl.Series) -> sparse.csr_array:
    """A row a text, marking its hashed word pairs. Its start and end count as a word."""
    hashed, lengths = hashed_words(texts)
    ends = np.cumsum(lengths)
    pairs = _mix(np.insert(hashed, ends - lengths, 0) << 32 | np.insert(hashed, ends, 0))
    starts = np.concatenate([[0], np.cumsum(lengths + 1)]).astype(np.int32)
    columns = (pairs >> 34).astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(pairs), bool), columns, starts), shape=(len(texts), 2**30))
    matrix.sum_duplicates()
    return matrix


def _signatures(shingles: sparse.csr_array) -> np.ndarray:
    """(hashes, texts): the least of each text's shingles under each of a fixed set of permutations."""
    count = _BANDS * _ROWS
    factors, offsets = _mix(np.arange(1, 2 * count + 1, dtype=np.uint64)).astype(np.uint32).reshape(2, -1)
    signatures = np.empty((count, shingles.shape[0]), np.uint32)
    for run in _runs(np.diff(shingles.indptr), 50_000):  # small enough to stay in the cache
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
        key = _mix(key ^ row)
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


def _link(shingles: sparse.csr_array, signatures: np.ndarray) -> np.ndarray:
    size = shingles.shape[0]
    sizes = np.diff(shingles.indptr).astype(np.int64)
    sketches = np.ascontiguousarray(signatures.astype(np.uint8).T)
    family = np.arange(size)
    for band in range(_BANDS):
        found = list(_candidates(signatures, band))
        if not found:
            continue
        pairs = np.concatenate(found, axis=1)
        pairs = pairs[:, family[pairs[0]] != family[pairs[1]]]
        pairs = pairs[:, (sketches[pairs[0]] == sketches[pairs[1]]).mean(axis=1) >= _PROMISING]
        totals = sizes[pairs].sum(axis=0)
        shared = np.zeros(len(totals))
        for run in _runs(totals, 4_000_000):
            shared[run] = np.diff(shingles[pairs[0, run]].multiply(shingles[pairs[1, run]]).indptr)
        left, right = family[pairs[:, shared >= SIMILARITY * (totals - shared) - 1e-9]]
        family = components(size, left, right)[family]
    return family
