"""A linear SVM for each label, on terms that are scaled by how much they say of it (Wang and Manning 2012).

A text's other words are about its other labels, and unscaled they would drown the few about this one.
"""

import warnings

import numpy as np
from scipy.sparse import csr_array

from outdomain.classifiers.learners.linear import Linear, each_label

_ALL_ROWS = 6_000_000  # that the SVMs of all labels see between them
_LEAST_ROWS = 8000  # that one of them sees


def linear_svm(
    c: float,
    features: csr_array,
    labels: np.ndarray,
    tolerance: float = 0.01,
    weights: np.ndarray | None = None,
) -> Linear:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return Linear.of(
            LinearSVC(C=c, dual=True, tol=tolerance, random_state=0).fit(features, labels, weights)
        )


def _sample(has: np.ndarray, likeness: np.ndarray, half: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their weights: a label's own, the others that are most like them, and some for the rest."""
    others = np.flatnonzero(has == 0)
    near, far = np.split(others[np.argsort(-likeness[others], kind="stable")], [half])
    whole, drawn = np.r_[np.flatnonzero(has), near], far[np.linspace(0, len(far) - 1, half).astype(int)]
    return np.r_[whole, drawn], np.r_[np.ones(len(whole)), np.full(half, len(far) / half)]


def svm_a_label(c: float, count: int, features: csr_array, labels: np.ndarray) -> Linear:
    """For some or all of a task's `count` labels. If rows and labels are both many, each sees a sample."""
    everywhere = np.bincount(features.indices, minlength=features.shape[1])

    def solve(has: np.ndarray) -> Linear:
        inside = np.bincount(features[np.flatnonzero(has)].indices, minlength=len(everywhere)) + 1
        outside = everywhere - inside + 2
        evidence = np.log(inside / inside.sum() / (outside / outside.sum()))
        seen, weights, most = features, None, max(_LEAST_ROWS, _ALL_ROWS // count, 4 * int(has.sum()))
        if len(has) - has.sum() > most:
            rows, weights = _sample(has, features @ evidence.clip(0).astype(np.float32), most // 2)
            seen, has = features[rows], has[rows]
        scale = np.sqrt(np.abs(evidence))
        scaled = csr_array((seen.data * scale[seen.indices], seen.indices, seen.indptr), seen.shape)
        model = linear_svm(c, scaled, has, 0.1, weights)
        return Linear(model.weights * scale[:, None], model.bias)

    return each_label(solve, features.shape[1], labels)
