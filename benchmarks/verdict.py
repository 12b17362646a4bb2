"""Splitting, auditing and intervals, beside the stock ways.

    OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 python benchmarks/verdict.py

Times are CPU seconds. The corpora are made up: words drawn by Zipf's law, with a tenth of the rows
edited copies of others.
"""

import resource
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from datasketch import MinHash, MinHashLSH
from scipy.stats import bootstrap
from sklearn.metrics import f1_score

from outdomain.corpora.audit import audit
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.duplicates import SIMILARITY, components, families
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import split_documents
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import Outcomes

WORDS = pl.Series([str(n).translate(str.maketrans("0123456789", "etaoinshrd")) for n in range(50_000)])


def timed(job, *arguments):
    start = time.process_time()
    result = job(*arguments)
    return result, time.process_time() - start


def joined(words):
    return WORDS.gather(words.ravel()).reshape(words.shape).arr.join(" ")


def varied(rows, length=40):
    random, weights = np.random.default_rng(0), 1 / np.arange(3, len(WORDS) + 3)
    words = random.choice(len(WORDS), (rows, length), p=weights / weights.sum())
    copies = rows // 10
    edited = random.random((copies, length)) < 0.05
    words[:copies] = np.where(edited, words[:copies], words[random.integers(copies, rows, copies)])
    return joined(words)


def templated(rows, slots, length=40):
    words = np.tile(np.arange(length), (rows, 1))
    words[:, :slots] = np.random.default_rng(0).integers(len(WORDS), size=(rows, slots))
    return joined(words)


def quoting(rows):
    """A tenth of the rows quote another, and every row ends in one footer."""
    texts, replies = varied(rows, length=20), rows // 10
    quoted = texts.head(replies) + " " + texts.tail(replies)
    return pl.concat([quoted, texts.slice(replies)]) + " " + " ".join(WORDS.tail(20))


def stock_families(texts):
    """datasketch's documented recipe, with our bands and the same exact check."""
    pairs = [{f"{a} {b}".encode() for a, b in pairwise(["", *text.split(), ""])} for text in texts]
    index, edges = MinHashLSH(num_perm=128, params=(32, 4)), []
    for row, sketch in enumerate(MinHash.generator(pairs, num_perm=128)):
        for other in index.query(sketch):
            if len(pairs[row] & pairs[other]) >= SIMILARITY * len(pairs[row] | pairs[other]) - 1e-9:
                edges.append((row, other))
        index.insert(row, sketch)
    return components(len(texts), *np.array(edges).T)


def twins(rows=30_000):
    texts = varied(rows)
    (ours, fast), (theirs, slow) = timed(families, texts), timed(stock_families, texts.to_list())
    alike = np.mean(np.bincount(ours)[ours] == np.bincount(theirs)[theirs])
    print(f"Twins among {rows:,} rows: {fast:.2f} s, datasketch {slow:.2f} s, {slow / fast:.1f}x")
    print(
        f"  {ours.max() + 1:,} and {theirs.max() + 1:,} families; {alike:.2%} of rows in one of the same size"
    )


def growth():
    for make in (varied, quoting):
        for rows in (20_000, 200_000):
            family, seconds = timed(families, make(rows))
            print(
                f"Twins among {rows:,} {make.__name__} rows: {seconds:.2f} s, {family.max() + 1:,} families"
            )


def intervals(rows=3000, groups=300):
    random = np.random.default_rng(0)
    truth, units = random.integers(10, size=rows), np.arange(rows) % groups
    right = random.random(rows) < random.beta(6, 2, groups)[units]
    run = Outcomes(0, 0, truth, np.where(right, truth, random.integers(10, size=rows)), np.arange(rows))
    members = np.arange(rows).reshape(-1, groups).T

    def figure(drawn):
        chosen = members[drawn].ravel()
        return f1_score(run.truth[chosen], run.predicted[chosen], average="macro")

    ours, fast = timed(lambda: estimate([run], "macro_f1", units).interval())
    theirs, slow = timed(
        lambda: bootstrap([np.arange(groups)], figure, n_resamples=1000, method="percentile", rng=0)
    )
    print(f"Macro-F1 of {rows:,} rows: {fast:.4f} s, scipy's bootstrap {slow:.2f} s, {slow / fast:.0f}x")
    print("  {:.3f} to {:.3f}, and {:.3f} to {:.3f}".format(*ours, *theirs.confidence_interval))


def scale(name, texts, settings):
    labels = WORDS.gather(np.random.default_rng(0).integers(20, size=len(texts)))
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"text": texts, "label": labels}).write_csv(path := Path(folder, "corpus.csv"))
        (documents, _), reading = timed(read_corpus, Corpus(data=path))
    split, splitting = timed(split_documents, documents, settings)
    found, auditing = timed(audit, documents, split)
    print(
        f"{len(texts):,} {name}: read {reading:.1f} s, split {splitting:.1f} s, audit {auditing:.1f} s, "
        f"{reading + splitting + auditing:.1f} s in all; {found.near_duplicates:,} near-duplicates"
    )


if __name__ == "__main__":
    twins()
    growth()
    intervals()
    scale("varied rows", varied(20_000), Split())
    scale("varied rows", varied(200_000), Split())
    scale("near-identical rows", templated(200_000, slots=2), Split(kind="shuffled"))
    scale("rows that fall just short of being twins", templated(200_000, slots=11), Split())
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
