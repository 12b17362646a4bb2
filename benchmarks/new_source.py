"""How often the 90% range for one new source holds a real source's figure.

    OUTDOMAIN_DATA=... OMP_NUM_THREADS=1 python benchmarks/new_source.py [CORPUS ...]

Each source is left out of the whole procedure in turn. The others are dealt into the default folds, a
model is chosen and the range is made. That model is trained on them all and scored on the source left out.
Two quick models stand in for a run's: TF-IDF with a linear SVM, and naive Bayes.
"""

import os
import sys
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import MultinomialNB

from outdomain.classifiers.evaluation.cheap import CheapModel
from outdomain.classifiers.objective import objective
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.duplicates import codes, families
from outdomain.corpora.fold_count import EACH_IN_TURN, GROUPED_FOLDS
from outdomain.corpora.settings import Corpus
from outdomain.corpora.split_sampling import deal_units
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import Outcomes, by_set, joined, value
from outdomain.stats.ranges import new_source_range
from outdomain.stats.selection import selection_bias


def trials(documents, metrics):
    """For each source and metric: its figure, and the ends of the range that the other sources gave."""
    cheap, source, family = CheapModel(documents), codes(documents["group"]), families(documents["text"])
    count = source.max() + 1

    def answers(fold, train, test):
        """Each model's, but for twins of its training rows."""
        train, test = np.flatnonzero(train), np.flatnonzero(test & ~np.isin(family, family[train]))
        bayes = MultinomialNB(alpha=0.3).fit(cheap.counts[train], cheap.labels[train])
        found = cheap.fit(train)(test).argmax(axis=1), bayes.predict(cheap.counts[test])
        return [Outcomes(0, fold, cheap.labels[test], own, test) for own in found]

    for new in range(count):
        old, fold = source != new, np.full(len(source), -1)
        folds = count - 1 if count - 1 <= EACH_IN_TURN else GROUPED_FOLDS
        fold[old] = deal_units(cheap.labels[old], source[old], folds, np.random.default_rng(0))
        models = list(zip(*(answers(n, old & (fold != n), fold == n) for n in range(folds)), strict=True))
        final = answers(0, old, ~old)
        for metric in metrics:
            figures = [estimate(runs, metric, source) for runs in models]
            run = joined(models[best := int(np.argmax([figure.value for figure in figures]))])
            own, rows = (
                by_set(run, metric, source[run.rows], count),
                np.bincount(source[run.rows], None, count),
            )
            low, high = new_source_range(own[rows > 0] - selection_bias(figures, True), rows[rows > 0])
            yield metric, value(final[best], metric), low, high


def main(names):
    print(
        "| Corpus | Metric | Sources | Held | Mean width | Sources' own span |\n|---|---|---:|---:|---:|---:|"
    )
    totals = {"accuracy": [], "macro_f1": [], "the task's metric": []}
    for name in names:
        path = Path(os.environ["OUTDOMAIN_DATA"], "sources", f"{name}.csv")
        documents = read_corpus(Corpus(data=path, group="domain"))[0]
        found, default = list(trials(documents, ["accuracy", "macro_f1"])), objective(documents).metric
        for metric in ("accuracy", "macro_f1"):
            own, low, high = 100 * np.array([row[1:] for row in found if row[0] == metric]).T
            held = (low <= own) & (own <= high)
            for total in (metric, *["the task's metric"] * (metric == default)):
                totals[total] += zip(held, high - low, strict=True)
            cells = len(own), held.sum(), f"{np.mean(high - low):.1f}", f"{own.min():.0f} to {own.max():.0f}"
            print(f"| {name} | {metric}{' (default)' * (metric == default)} |", *(f"{c} |" for c in cells))
    for metric, pairs in totals.items():
        held, width = np.mean(pairs, axis=0)
        print(f"| All | {metric} | {len(pairs)} | {held:.1%} | {width:.1f} | |")


if __name__ == "__main__":
    if "OUTDOMAIN_DATA" not in os.environ:
        sys.exit("Set OUTDOMAIN_DATA to a folder whose sources/ holds tables of text, label and domain.")
    main(sys.argv[1:] or ["crisis", "reviews", "sentences", "stance"])
