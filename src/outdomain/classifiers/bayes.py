"""Bernoulli naive Bayes on word presence, as in Choshen et al. 2019."""

from pathlib import Path

import numpy as np

from outdomain.classifiers import bags
from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.linear import Head
from outdomain.classifiers.settings import Bayes
from outdomain.classifiers.views import viewed


def fit(settings: Bayes, training: Training, seed: int, folder: Path) -> Fit:
    from sklearn.naive_bayes import BernoulliNB

    vocabulary, counts = bags.learn_bags(viewed(settings, training.train.rows))
    bayes = BernoulliNB(alpha=settings.alpha).fit(counts, training.train.labels)
    # The log joint probability is linear in which words are present.
    present = bayes.feature_log_prob_
    absent = np.log1p(-np.exp(present))
    head = Head((present - absent).T, bayes.class_log_prior_ + absent.sum(axis=1))
    dev = bags.presence(bags.count_bags(viewed(settings, training.dev.rows), vocabulary))
    head.calibrated(dev, training.dev.labels).save(folder)
    bags.save_vocabulary(vocabulary, folder / "terms.json")
    return Fit(telling=head.telling(list(vocabulary), training.classes))


def load(settings: Bayes, folder: Path) -> Scorer:
    vocabulary, head = bags.load_vocabulary(folder / "terms.json"), Head.load(folder)
    return lambda rows: head.scores(bags.presence(bags.count_bags(viewed(settings, rows), vocabulary)))
