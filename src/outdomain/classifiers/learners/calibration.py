"""Temperature scaling (Guo et al. 2017), which makes scores readable as probabilities."""

from typing import NamedTuple

import numpy as np

from outdomain.classifiers.platt import fit_platt, log_losses

_FACTORS = np.geomspace(0.01, 100, 81)


class Calibration(NamedTuple):
    factor: float  # on the logits; it changes no prediction
    loss: float  # the mean log loss with it


def softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def calibration(logits: np.ndarray, labels: np.ndarray, emphasis: np.ndarray | None = None) -> Calibration:
    """The best fit to held-out labels.

    They are smoothed by one pseudo-row, or a small flawless development set would ask for certainty.
    `emphasis` weighs each class's rows, and raises its odds alike, which leaves the best factor where it was.
    """
    rows, shifted = len(labels), logits - logits.max(axis=1, keepdims=True)
    emphasis = np.ones(logits.shape[1]) if emphasis is None else emphasis
    weights = emphasis[labels] / emphasis[labels].sum()
    on_target = (rows * weights @ shifted[np.arange(rows), labels] + shifted.mean()) / (rows + 1)
    losses = [
        weights @ np.log(np.exp(factor * shifted) @ emphasis) - factor * on_target for factor in _FACTORS
    ]
    lift = weights @ np.log(emphasis[labels])
    return Calibration(float(_FACTORS[np.argmin(losses)]), float(min(losses) - lift))


def calibrated_loss(logits: np.ndarray, labels: np.ndarray, emphasis: np.ndarray | None = None) -> float:
    """The mean log loss once calibrated, whether a row has one label or several."""
    if labels.ndim == 1:
        return calibration(logits, labels, emphasis).loss
    return float(log_losses(fit_platt(logits, labels).logits(logits), labels).mean())
