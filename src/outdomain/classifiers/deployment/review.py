"""How accurate the surest answers are, and so how many must be left to people."""

import numpy as np
from pydantic import BaseModel
from scipy import special

from outdomain.classifiers.deployment.tested import Tested

_STEPS = 200
_SURE = special.ndtri(0.9)  # a threshold that only just served the tested rows would fail half of the time


class Step(BaseModel):
    """The tested rows whose confidence is at least `confidence`."""

    confidence: float
    share: float  # of all the rows
    accuracy: float
    least: float  # a one-sided 90% bound on it


def _step(
    confidence: float, kept: np.ndarray, tested: Tested, right: np.ndarray, weights: np.ndarray
) -> Step:
    own = weights * kept / (weights @ kept)
    accuracy, rows = float(own @ right), 1 / (own @ own)
    pulls = np.bincount(tested.sources, own * (right - accuracy))
    if len(pulls) > 1 and (variance := pulls @ pulls * len(pulls) / (len(pulls) - 1)) > 1e-12:
        rows = min(rows, accuracy * (1 - accuracy) / variance)  # where sources differ, rows are worth less
    added = _SURE**2 / rows  # Wilson's bound
    least = (accuracy + added / 2 - np.sqrt(added * accuracy * abs(1 - accuracy) + added**2 / 4)) / (
        1 + added
    )
    return Step(confidence=confidence, share=float(np.mean(weights * kept)), accuracy=accuracy, least=least)


def trade_off(tested: Tested, confidence: np.ndarray) -> list[Step]:
    """From every row to the surest few."""
    right, weights = tested.right, tested.weights
    cuts = np.unique(np.quantile(confidence, np.arange(_STEPS) / _STEPS, method="lower"))
    # The first step keeps any row, even one that is less sure than all of these.
    return [_step(cut, confidence >= cut, tested, right, weights) for cut in (0.0, *cuts[1:])]


def step_for(steps: list[Step], target: float) -> Step | None:
    """The one that keeps the most rows and reaches the target."""
    return next((step for step in steps if step.least >= target), None)
