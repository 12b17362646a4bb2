"""Platt scaling for each label of a multi-label task. With several models' logits, it pools them too."""

from typing import NamedTuple

import numpy as np

_FLOOR = 1e-6
_SHARED_PULL = 0.1  # toward the logits' plain mean
_OWN_PULL = (10.0, 1.0)  # of a label's own slopes, and of its own shift, toward those that all labels share
_MOST_STEPS = 30
_TOLERANCE = 1e-6  # a step's gain, as a share of the loss


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-80, 80)))


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Bounded, so that no model can veto a label outright."""
    return np.log((probabilities + _FLOOR) / (1 - probabilities + _FLOOR))


def log_losses(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets * logits


class Platt(NamedTuple):
    slopes: np.ndarray  # (labels, models)
    shifts: np.ndarray  # (labels,)

    def logits(self, given: np.ndarray) -> np.ndarray:
        """(rows, labels), from (rows, labels, models) logits. One model's need no third axis."""
        return np.einsum("rlm,lm->rl", np.atleast_3d(given), self.slopes) + self.shifts

    def __call__(self, given: np.ndarray) -> np.ndarray:
        return sigmoid(self.logits(given))


def _regress(inputs: np.ndarray, targets: np.ndarray, centre: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """A logistic regression for each of (problems, terms, rows) inputs, pulled to `centre`, by Newton."""

    def losses(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = (weights[:, None].astype(np.float32) @ inputs)[:, 0]
        fit = log_losses(logits, targets).sum(axis=1, dtype=np.float64)
        return fit + (weights - centre) ** 2 @ pull, logits

    weights = np.tile(centre, (len(inputs), 1))
    loss, logits = losses(weights)
    for _ in range(_MOST_STEPS):
        chances = sigmoid(logits)
        gradient = inputs @ (chances - targets)[..., None] + (2 * pull * (weights - centre))[..., None]
        hessian = (inputs * (chances * (1 - chances))[:, None]) @ inputs.mT + np.diag(2 * pull)
        step, before = np.linalg.solve(hessian, gradient)[..., 0], loss
        for _ in range(_MOST_STEPS):
            loss, logits = losses(weights - step)
            if not (worse := loss > before * (1 + _TOLERANCE)).any():
                break
            step[worse] /= 2
        weights -= step
        if (before - loss <= 10 * _TOLERANCE * loss).all():
            break
    return weights


def fit_platt(logits: np.ndarray, labels: np.ndarray) -> Platt:
    """From held-out rows. A label with few of them keeps close to the line that all labels share."""
    logits = np.atleast_3d(logits)
    models = logits.shape[2]
    inputs = np.ones((models + 1, *labels.T.shape), np.float32)
    inputs[:models] = logits.T
    # Platt's targets, or a small flawless development set would ask for certainty.
    hits = labels.sum()
    targets = np.where(labels.T, (hits + 1) / (hits + 2), 1 / (labels.size - hits + 2)).astype(np.float32)
    equal, weak = np.r_[np.full(models, 1 / models), 0], np.full(models + 1, _SHARED_PULL)
    shared = _regress(inputs.reshape(1, models + 1, -1), targets.reshape(1, -1), equal, weak)[0]
    shared[:models] = shared[:models].clip(1e-3)  # held-out rows that are too few must not reverse a model
    pull = np.r_[np.full(models, _OWN_PULL[0] / shared[:models].sum() ** 2), _OWN_PULL[1]]
    inputs = inputs.swapaxes(0, 1)
    own = _regress(inputs, targets, shared, pull)
    # A label that would reverse a model is fitted again without it, or its shift would still offset that one.
    slopes, used = own[:, :models], np.ones((len(own), models), bool)
    while (again := (slopes < 0).any(axis=1)).any():
        used &= slopes >= 0
        inputs[:, :models][~used] = 0
        own[again] = _regress(inputs[again], targets[again], shared, pull)
        slopes[~used] = 0
    return Platt(slopes, own[:, models])
