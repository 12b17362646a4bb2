"""scikit-learn's LinearSVC problem, solved by Newton's method (Keerthi and DeCoste 2005).

A bleached bag has few columns, and its common ones are nearly collinear. liblinear then needs a thousand
passes for each class, and more as the rows grow. Here the classes share their passes, and a preconditioner
built from the common columns' Gram matrix takes the collinearity out.
"""

import numpy as np
from scipy import linalg, sparse

from outdomain.classifiers.learners.linear import Linear
from outdomain.classifiers.learners.newton import dots, newton_step, ratio

_COMMON_COLUMNS = 500
_GRAM_ROWS = 20_000
_CLASSES_AT_ONCE = 16
_TOLERANCE = 1e-6  # a step's gain, as a share of the objective
_MOST_STEPS = 100


class _Problem:
    """Minimises |w|² / 2 + c · Σ max(0, 1 - sign · x·w)² for each column of signs."""

    def __init__(self, features: sparse.csr_array, c: float) -> None:
        rows = features.shape[0]
        self.x = sparse.hstack([features, np.ones((rows, 1))], format="csr", dtype=np.float32)
        self.c = np.float32(c)
        self._squares = self.x.power(2).sum(axis=0)
        self._common = np.argsort(-self._squares, kind="stable")[:_COMMON_COLUMNS]
        sample = self.x[:: -(-rows // _GRAM_ROWS)][:, self._common]
        values, self._axes = linalg.eigh((sample.T @ sample).toarray() * (rows / sample.shape[0]))
        self._values = values.clip(min=0)

    def _direction(self, gradient: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """The Newton step. `curvature` is the loss's, at each row."""
        mean = curvature.mean(axis=0)
        rare, common = 1 + self._squares[:, None] * mean, 1 + self._values[:, None] * mean

        def precondition(residual: np.ndarray) -> np.ndarray:
            scaled = residual / rare
            scaled[self._common] = self._axes @ (self._axes.T @ residual[self._common] / common)
            return scaled

        def times_hessian(search: np.ndarray) -> np.ndarray:
            return search + self.x.T @ (curvature * (self.x @ search))

        return newton_step(gradient, times_hessian, precondition)

    def solve(self, signs: np.ndarray) -> np.ndarray:
        """(features + 1, classes) from (rows, classes). The last row is the bias."""
        weights, margins = np.zeros((self.x.shape[1], signs.shape[1]), np.float32), np.zeros_like(signs)
        for _ in range(_MOST_STEPS):
            curvature = 2 * self.c * (signs * margins < 1)
            gradient = weights + self.x.T @ (curvature * (margins - signs))
            step = self._direction(gradient, curvature)
            moved, length = self.x @ step, np.ones(signs.shape[1], np.float32)
            for _ in range(5):  # Newton's method again, along the step
                reached = margins + length * moved
                pull = 2 * self.c * (signs * reached < 1) * moved
                slope = dots(weights + length * step, step) + dots(pull, reached - signs)
                length -= ratio(slope, dots(step, step) + dots(pull, moved))
            weights += length * step
            margins += length * moved
            errors = np.maximum(1 - signs * margins, 0)
            objective = dots(weights, weights) / 2 + self.c * dots(errors, errors)
            if (-dots(gradient, step) / 2 <= _TOLERANCE * objective).all():
                break
        return weights


def newton_svm(features: sparse.csr_array, labels: np.ndarray, c: float) -> Linear:
    """Each class against the rest, or each label against its absence."""
    problem, classes = (
        _Problem(features, c),
        np.arange(labels.max() + 1 if labels.ndim == 1 else labels.shape[1]),
    )
    classes = classes[1:] if len(classes) == 2 and labels.ndim == 1 else classes
    blocks = np.split(classes, range(_CLASSES_AT_ONCE, len(classes), _CLASSES_AT_ONCE))
    held = (labels[:, None] == block if labels.ndim == 1 else labels[:, block] for block in blocks)
    weights = np.hstack([problem.solve(np.where(block, 1, -1).astype(np.float32)) for block in held])
    return (Linear.against_rest if labels.ndim == 1 else Linear)(weights[:-1], weights[-1])
