"""The stylistic classifier: a linear SVM on a binary bag of bleached tokens."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import presence
from outdomain.classifiers.learners.linear import in_proportion
from outdomain.classifiers.settings import Bleach
from outdomain.features.rows import Rows
from outdomain.features.settings import Bleached


def _terms(rows: Rows) -> Iterator[list[str]]:
    return (text.split() for text in rows.column(Bleached(), "bleached"))


def fit(settings: Bleach, training: Training, seed: int, folder: Path) -> Fit:
    from outdomain.classifiers.learners.hinge import newton_svm

    return presence.fit(_terms, partial(in_proportion, partial(newton_svm, c=settings.c)), training, folder)


def load(settings: Bleach, folder: Path) -> Scorer:
    return presence.load(_terms, folder)
