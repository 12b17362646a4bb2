"""How often the 90% range for one new source holds a real source's figure.

    OUTDOMAIN_DATA=... OMP_NUM_THREADS=1 python benchmarks/new_source.py [CORPUS ...]

Each source is left out of the whole procedure in turn. Among the others, each is held out, a model is chosen
and the range is made. That model is then trained on them all and scored on the source that was left out.
Two quick models stand in for a run's: TF-IDF with a linear SVM, and naive Bayes.
"""

import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import MultinomialNB

from outdomain.classifiers.evaluation.cheap import CheapModel
from outdomain.classifiers.objective import objective
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.duplicates import codes, families
from outdomain.corpora.settings import Corpus
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import Outcomes, value
from outdomain.stats.ranges import new_source_range
from outdomain.stats.selection import selection_bias


def trials(documents, metrics):
    """For each source and metric: its figure, and the ends of the range that the other sources gave."""
    cheap, source, family = CheapModel(documents), codes(documents["group"]), families(documents["text"])
    every = range(source.max() + 1)

    @cache
    def without(left):
        """Each model's answers on each of these sources, but for twins of its training rows."""
        held = np.isin(source, list(left))
        train, fresh = np.flatnonzero(~held), held & ~np.isin(family, family[~held])
        svm, bayes = cheap.fit(train), MultinomialNB(alpha=0.3).fit(cheap.counts[train], cheap.labels[train])
        found = {}
        for each in left:
            rows = np.flatnonzero(fresh & (source == each))
            answers = svm(rows).argmax(axis=1), bayes.predict(cheap.counts[rows])
            found[each] = [Outcomes(0, each, cheap.labels[rows], own, rows) for own in answers]
        return found

    for new in every:
        models = list(zip(*(without(frozenset({new, old}))[old] for old in every if old != new), strict=True))
        for metric in metrics:
            figures = [estimate(runs, metric, source) for runs in models]
            best = int(np.argmax([figure.value for figure in figures]))
            own, rows = np.array([(value(run, metric), len(run.rows)) for run in models[best]]).T
            low, high = new_source_range(own - selection_bias(figures, disjoint=True), rows)
            yield metric, value(without(frozenset({new}))[new][best], metric), low, high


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
    main(sys.argv[1:] or ["crisis", "reviews", "sentences", "stance"])
