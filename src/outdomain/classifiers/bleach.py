"""The stylistic classifier: a linear SVM on a binary bag of bleached tokens."""

from collections.abc import Iterator
from pathlib import Path

from outdomain.classifiers import bags
from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.linear import Head, linear_svm
from outdomain.classifiers.settings import Bleach
from outdomain.features.rows import Rows
from outdomain.features.settings import Bleached


def _terms(rows: Rows) -> Iterator[list[str]]:
    return (text.split() for text in rows.column(Bleached(), "bleached"))


def fit(settings: Bleach, training: Training, seed: int, folder: Path) -> Fit:
    vocabulary, counts = bags.learn_bags(_terms(training.train.rows))
    head = linear_svm(bags.presence(counts), training.train.labels, settings.c)
    dev = bags.presence(bags.count_bags(_terms(training.dev.rows), vocabulary))
    head.calibrated(dev, training.dev.labels).save(folder)
    bags.save_vocabulary(vocabulary, folder / "terms.json")
    return Fit(telling=head.telling(list(vocabulary), training.classes))


def load(settings: Bleach, folder: Path) -> Scorer:
    vocabulary, head = bags.load_vocabulary(folder / "terms.json"), Head.load(folder)
    return lambda rows: head.scores(bags.presence(bags.count_bags(_terms(rows), vocabulary)))
