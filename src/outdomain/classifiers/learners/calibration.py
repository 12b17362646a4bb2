"""Temperature scaling (Guo et al. 2017), which makes scores readable as probabilities."""

from typing import NamedTuple

import numpy as np

_FACTORS = np.geomspace(0.01, 100, 81)


class Calibration(NamedTuple):
    factor: float  # on the logits; it changes no prediction
    loss: float  # the mean log loss with it


def softmax(logits: np.ndarray) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def calibration(logits: np.ndarray, labels: np.ndarray) -> Calibration:
    """The best fit to held-out labels.

    They are smoothed by one pseudo-row, or a small flawless development set would ask for certainty.
    """
    rows, shifted = len(labels), logits - logits.max(axis=1, keepdims=True)
    on_target = (rows * shifted[np.arange(rows), labels].mean() + shifted.mean()) / (rows + 1)
    losses = [np.log(np.exp(factor * shifted).sum(axis=1)).mean() - factor * on_target for factor in _FACTORS]
    return Calibration(float(_FACTORS[np.argmin(losses)]), float(min(losses)))
