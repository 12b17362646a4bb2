"""A logistic regression for each label, on dense features. The labels share their passes over the rows."""

import numpy as np
from scipy import linalg

from outdomain.classifiers.learners.linear import Linear
from outdomain.classifiers.learners.newton import newton_step
from outdomain.classifiers.platt import log_losses, sigmoid

_LABELS_AT_ONCE = 64
_MOST_STEPS = 50
_TOLERANCE = 1e-4  # a step's gain, as a share of the loss


class Regressions:
    """Solves scikit-learn's LogisticRegression problem for centred features, by Newton's method."""

    def __init__(self, features: np.ndarray) -> None:
        # Along the principal axes, the Hessian's diagonal is a good preconditioner.
        spread, self._axes = linalg.eigh(features.T @ features)
        self._x = np.ones((len(features), features.shape[1] + 1), np.float32)
        np.matmul(features, self._axes, out=self._x[:, :-1])
        self._spread = np.append(spread.clip(0), len(features)).astype(np.float32)[:, None]

    def fit(self, labels: np.ndarray, c: float, start: Linear | None = None) -> Linear:
        weights = np.zeros((self._x.shape[1], labels.shape[1]), np.float32)
        weights[-1] = np.log((labels.sum(axis=0) + 0.5) / ((~labels).sum(axis=0) + 0.5))
        if start:
            weights[:-1], weights[-1] = self._axes.T @ start.weights, start.bias
        for first in range(0, labels.shape[1], _LABELS_AT_ONCE):
            block = slice(first, first + _LABELS_AT_ONCE)
            self._solve(weights[:, block], labels[:, block].astype(np.float32), c)
        return Linear(self._axes @ weights[:-1], weights[-1])

    def _step(
        self, chances: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: np.ndarray
    ) -> np.ndarray:
        x, curvature = self._x, chances * (1 - chances)
        diagonal = penalty + self._spread * curvature.mean(axis=0)
        return newton_step(
            x.T @ (chances - targets) + penalty * weights,
            lambda search: x.T @ (curvature * (x @ search)) + penalty * search,
            lambda residual: residual / diagonal,
        )

    def _solve(self, weights: np.ndarray, targets: np.ndarray, c: float) -> None:
        x, penalty = self._x, np.full_like(self._spread, 1 / c)
        penalty[-1] = 1e-4  # next to none on the bias, which stays finite if every row has the label
        logits = x @ weights

        def loss(logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
            fit = log_losses(logits, targets)
            return fit.sum(axis=0, dtype=np.float64) + (penalty * weights**2).sum(axis=0) / 2

        before = loss(logits, weights)
        for _ in range(_MOST_STEPS):
            step = self._step(sigmoid(logits), targets, weights, penalty)
            moved, length = x @ step, np.ones(len(before), np.float32)
            for _ in range(_MOST_STEPS):
                after = loss(logits + length * moved, weights + length * step)
                if not (worse := after > before * (1 + _TOLERANCE)).any():
                    break
                length[worse] /= 2
            weights += length * step
            logits += length * moved
            if (before - after <= 10 * _TOLERANCE * after).all():
                break
            before = after
