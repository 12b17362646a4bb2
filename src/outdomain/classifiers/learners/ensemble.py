"""A logarithmic pool of other models: p ∝ exp(Σ w · log p), with the weights fitted on development rows."""

import json
import shutil
from pathlib import Path

import numpy as np

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.card import CARD, read_card
from outdomain.classifiers.learners.calibration import softmax
from outdomain.classifiers.saved import Model, held_out_scores
from outdomain.classifiers.settings import Ensemble

_FLOOR = 1e-4  # no member may veto a class outright
_PULL = 10.0  # toward equal weights. It is not scaled by the rows, so it fades as the development set grows
_CROSS_FITS = 5


def _logs(scores: list[np.ndarray]) -> np.ndarray:
    return np.log(np.stack(scores, axis=-1) + _FLOOR)  # (rows, classes, members)


def fit_weights(logs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Non-negative weights that minimise the summed log loss plus a pull toward equal ones."""
    from scipy.optimize import minimize

    equal, rows = np.full(logs.shape[2], 1 / logs.shape[2]), np.arange(len(labels))

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        error = softmax(logs @ weights)
        loss = -np.log(error[rows, labels] + 1e-300).sum() + _PULL * ((weights - equal) ** 2).sum()
        error[rows, labels] -= 1
        return loss, np.einsum("rc,rcm->m", error, logs) + 2 * _PULL * (weights - equal)

    weights = minimize(objective, equal, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(equal)).x
    return weights if weights.any() else equal


def _link_model(source: Path, target: Path) -> None:
    """Copy a model's own files, as hard links where the file system has them."""
    for name in (CARD, *read_card(source).files):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            (target / name).hardlink_to(source / name)
        except OSError:
            shutil.copy2(source / name, target / name)


def fit(settings: Ensemble, training: Training, seed: int, folder: Path) -> Fit:
    logs = _logs([held_out_scores(training.built_on[name]) for name in settings.members])
    labels = training.dev.labels
    # Scored on the rows that fitted its weights, the ensemble would look better than its members unfairly.
    dev_scores, turn = np.empty(logs.shape[:2]), np.arange(len(labels)) % _CROSS_FITS
    for held in (turn == number for number in np.unique(turn)):
        dev_scores[held] = softmax(logs[held] @ fit_weights(logs[~held], labels[~held]))
    weights = dict(zip(settings.members, fit_weights(logs, labels).tolist(), strict=True))
    used = [name for name, weight in weights.items() if weight > 0]
    for number, name in enumerate(used):
        _link_model(training.built_on[name], folder / "members" / str(number))
    (folder / "weights.json").write_text(json.dumps([weights[name] for name in used]))
    return Fit(notes={"weights": weights}, dev_scores=dev_scores)


def load(settings: Ensemble, folder: Path) -> Scorer:
    weights = np.array(json.loads((folder / "weights.json").read_text()))
    # The ensemble's own card lists its members' files, and they were checked against it.
    folders = (folder / "members" / str(number) for number in range(len(weights)))
    members = [Model(read_card(member), member) for member in folders]
    return lambda rows: softmax(_logs([member.score_rows(rows) for member in members]) @ weights)
