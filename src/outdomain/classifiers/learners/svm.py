"""An RBF support vector machine on word counts, as in Choshen et al. 2019.

scikit-learn can store its SVC only as a pickle, so the support vectors are saved and the vote is taken here.
"""

from itertools import chain, combinations
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import bags, weights
from outdomain.classifiers.learners.views import viewed
from outdomain.classifiers.settings import Svm

_FILE = "svm.safetensors"
_CHUNK = 512


def _votes(machine: dict[str, np.ndarray], counts: csr_array) -> np.ndarray:
    """One-against-one votes. The summed margins, squashed below one vote, break ties and grade the scores."""
    sizes, dual = machine["sizes"], machine["dual"]
    parts = (machine["data"], machine["indices"], machine["indptr"])
    support = csr_array(parts, shape=(sizes.sum(), counts.shape[1]))
    owned = [slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]
    votes, margins = np.zeros((2, counts.shape[0], len(sizes)))
    for start in range(0, counts.shape[0], _CHUNK):
        rows = slice(start, start + _CHUNK)
        chunk = counts[rows]
        distances = (
            chunk.power(2).sum(1)[:, None] + support.power(2).sum(1) - 2 * (chunk @ support.T).toarray()
        )
        kernel = np.exp(-machine["gamma"] * distances)
        for (i, j), bias in zip(combinations(range(len(sizes)), 2), machine["bias"], strict=True):
            margin = (
                kernel[:, owned[i]] @ dual[j - 1, owned[i]] + kernel[:, owned[j]] @ dual[i, owned[j]] + bias
            )
            votes[rows, i] += margin > 0
            votes[rows, j] += margin <= 0
            margins[rows, i] += margin
            margins[rows, j] -= margin
    return margins if len(sizes) == 2 else votes + margins / (3 * (np.abs(margins) + 1))


def _machine(settings: Svm, counts: csr_array, labels: np.ndarray) -> dict[str, np.ndarray]:
    from sklearn.svm import SVC

    counts = counts.astype(np.float64)
    variance = counts.power(2).mean() - counts.mean() ** 2
    gamma = 1 / (counts.shape[1] * variance) if variance > 0 else 1.0  # scikit-learn's "scale"
    fitted = SVC(C=settings.c, gamma=gamma, tol=1e-5).fit(counts, labels)
    sign = -1 if len(fitted.classes_) == 2 else 1  # scikit-learn flips libsvm's signs for two classes
    support = counts[fitted.support_]
    return {
        "data": support.data,
        "indices": support.indices,
        "indptr": support.indptr,
        "sizes": fitted.n_support_,
        "dual": sign * fitted.dual_coef_.toarray(),
        "bias": sign * fitted.intercept_,
        "gamma": np.array([gamma]),
    }


def fit(settings: Svm, training: Training, seed: int, folder: Path) -> Fit:
    vocabulary, counts = bags.learn_bags(viewed(settings, training.train.rows))
    machine = _machine(settings, counts, training.train.labels)
    dev = _votes(machine, bags.count_bags(viewed(settings, training.dev.rows), vocabulary))
    if training.every_row:
        both = chain(viewed(settings, training.train.rows), viewed(settings, training.dev.rows))
        vocabulary, counts = bags.learn_bags(both)
        machine = _machine(settings, counts, training.labels)
    bags.save_vocabulary(vocabulary, folder / "terms.json")
    dev_scores = weights.save(folder / _FILE, machine, (dev, training.dev.labels))
    return Fit(notes={"support_vectors": int(machine["sizes"].sum())}, dev_scores=dev_scores)


def load(settings: Svm, folder: Path) -> Scorer:
    vocabulary = bags.load_vocabulary(folder / "terms.json")
    return weights.load(
        folder / _FILE,
        lambda machine: lambda rows: _votes(machine, bags.count_bags(viewed(settings, rows), vocabulary)),
    )
