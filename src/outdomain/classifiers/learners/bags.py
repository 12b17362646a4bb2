"""Bags of terms as sparse matrices. Written here so that prediction need not import scikit-learn."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

Vocabulary = dict[str, int]


def matrix(numbered: Iterable[Iterable[int]], vocabulary: Vocabulary) -> csr_array:
    found, ends = array("i"), array("i", [0])
    for row in numbered:
        found.extend(row)
        ends.append(len(found))
    parts = (np.ones(len(found), np.float32), np.asarray(found, np.int32), np.asarray(ends, np.int32))
    counts = csr_array(parts, shape=(len(ends) - 1, max(len(vocabulary), 1)))
    counts.sum_duplicates()
    return counts


def learn_bags(documents: Iterable[Iterable[str]]) -> tuple[Vocabulary, csr_array]:
    """Every term, numbered in order of appearance, and each document's counts."""
    vocabulary: Vocabulary = defaultdict(count().__next__)
    counts = matrix((map(vocabulary.__getitem__, terms) for terms in documents), vocabulary)
    return dict(vocabulary), counts


def columns(terms: Iterable[str], vocabulary: Vocabulary) -> Iterable[int]:
    """Those of the terms that the vocabulary knows."""
    return array("i", [column for column in map(vocabulary.get, terms) if column is not None])


def count_bags(documents: Iterable[Iterable[str]], vocabulary: Vocabulary) -> csr_array:
    return matrix((columns(terms, vocabulary) for terms in documents), vocabulary)


def save_vocabulary(vocabulary: Vocabulary, path: Path) -> None:
    path.write_text(json.dumps(list(vocabulary)))


def load_vocabulary(path: Path) -> Vocabulary:
    return {term: column for column, term in enumerate(json.loads(path.read_text()))}
