"""Made-up corpora, as `DOCUMENTS`."""

import numpy as np
import polars as pl

from outdomain.corpora.schemas import DOCUMENTS


def documents(texts, labels, groups=None, parts=None, times=None):
    ids, nothing = [f"r{number}" for number in range(len(texts))], [None] * len(texts)
    columns = {
        "id": ids,
        "text_id": ids,
        "text": list(texts),
        "label": list(labels),
        "group": nothing if groups is None else list(groups),
        "time": nothing if times is None else list(times),
        "part": nothing if parts is None else list(parts),
        "place": [f"data.csv, line {number + 2}" for number in range(len(texts))],
        "tree": nothing,
    }
    return pl.DataFrame(columns, schema=DOCUMENTS)


def word(number):
    """A word of letters alone, since digits do not tell texts apart."""
    return "q" + str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def sentences(count, seed=0, length=12, vocabulary=5000):
    """Texts that are unrelated to each other."""
    words = np.array([word(number) for number in range(vocabulary)])
    return [
        " ".join(row) for row in words[np.random.default_rng(seed).integers(vocabulary, size=(count, length))]
    ]


def corpus(rows, classes=("a", "b"), seed=0):
    return documents(sentences(rows, seed), [classes[row % len(classes)] for row in range(rows)])


def skipped(findings):
    return {entry.reason: entry.places for entry in findings.skipped}
