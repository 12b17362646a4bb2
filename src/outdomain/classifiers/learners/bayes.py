"""Bernoulli naive Bayes on word presence, as in Choshen et al. 2019."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import presence
from outdomain.classifiers.learners.linear import Linear, each_label, in_proportion
from outdomain.classifiers.learners.views import viewed
from outdomain.classifiers.settings import Bayes


def _head(features: csr_array, labels: np.ndarray, alpha: float) -> Linear:
    from sklearn.naive_bayes import BernoulliNB

    if labels.ndim == 2:
        return in_proportion(partial(_heads, alpha=alpha), features, labels)
    bayes = BernoulliNB(alpha=alpha).fit(features, labels)
    # The log joint probability is linear in which words are present.
    present = bayes.feature_log_prob_
    absent = np.log1p(-np.exp(present))
    return Linear((present - absent).T, bayes.class_log_prior_ + absent.sum(axis=1))


def _heads(features: csr_array, labels: np.ndarray, alpha: float) -> Linear:
    return each_label(partial(_head, features, alpha=alpha), features.shape[1], labels)


def fit(settings: Bayes, training: Training, seed: int, folder: Path) -> Fit:
    return presence.fit(partial(viewed, settings), partial(_head, alpha=settings.alpha), training, folder)


def load(settings: Bayes, folder: Path) -> Scorer:
    return presence.load(partial(viewed, settings), folder)
