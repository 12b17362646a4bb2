"""A linear head on which terms a text holds: what naive Bayes and the stylistic classifier share."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import bags, linear
from outdomain.classifiers.learners.linear import Linear
from outdomain.features.rows import Rows

Terms = Callable[[Rows], Iterable[list[str]]]


def fit(
    terms: Terms, solve: Callable[[csr_array, np.ndarray], Linear], training: Training, folder: Path
) -> Fit:
    vocabulary, counts = bags.learn_bags(terms(training.train.rows))
    head = solve(counts.sign(), training.train.labels)
    dev = bags.count_bags(terms(training.dev.rows), vocabulary).sign()
    held_out = head.logits(dev), training.dev.labels
    if training.every_row:
        vocabulary, counts = bags.learn_bags(chain(terms(training.train.rows), terms(training.dev.rows)))
        head = solve(counts.sign(), training.labels)
    bags.save_vocabulary(vocabulary, folder / "terms.json")
    dev_scores = head.save(folder, held_out)
    return Fit(top_features=head.top_features(list(vocabulary), training.classes), dev_scores=dev_scores)


def load(terms: Terms, folder: Path) -> Scorer:
    vocabulary = bags.load_vocabulary(folder / "terms.json")
    return linear.load(folder, lambda rows: bags.count_bags(terms(rows), vocabulary).sign())
