"""A logarithmic pool of other models: p ∝ exp(Σ w · log p), with the weights fitted on development rows."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.card import CARD, read_card
from outdomain.classifiers.learners import shortcut
from outdomain.classifiers.learners.calibration import softmax
from outdomain.classifiers.saved import Model, held_out_scores, settings_of
from outdomain.classifiers.settings import Ensemble
from outdomain.features.rows import Rows

_FLOOR = 1e-4  # no member may veto a class outright
_PULL = 10.0  # toward equal weights. It is not scaled by the rows, so it fades as the development set grows
_CROSS_FITS = 5
_SHORTCUT = "shortcut.json"


def _logs(scores: list[np.ndarray]) -> np.ndarray:
    return np.log(np.stack(scores, axis=-1) + _FLOOR)  # (rows, classes, members)


def _pool(scores: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return softmax(_logs(scores) @ weights)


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


def _cross_fitted(logs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scored on the rows that fitted its weights, a pool would look better than its members unfairly."""
    scores, turn = np.empty(logs.shape[:2]), np.arange(len(labels)) % _CROSS_FITS
    for held in (turn == number for number in np.unique(turn)):
        scores[held] = softmax(logs[held] @ fit_weights(logs[~held], labels[~held]))
    return scores


def fit(settings: Ensemble, training: Training, seed: int, folder: Path) -> Fit:
    sources = [training.built_on[name] for name in settings.members]
    logs, labels = _logs([held_out_scores(source) for source in sources]), training.dev.labels
    weights, dev_scores = fit_weights(logs, labels), _cross_fitted(logs, labels)
    notes: dict[str, Any] = {"weights": dict(zip(settings.members, weights.tolist(), strict=True))}
    used = np.flatnonzero(weights)
    for number, member in enumerate(used):
        _link_model(sources[member], folder / "members" / str(number))
    (folder / "weights.json").write_text(json.dumps(weights[used].tolist()))

    cheap = np.flatnonzero([not settings_of(read_card(sources[member])).is_costly for member in used])
    if settings.shortcut and 0 < len(cheap) < len(used):
        logs = logs[..., used[cheap]]
        first = _cross_fitted(logs, labels)
        least = shortcut.threshold(first, dev_scores, np.bincount(training.train.labels))
        if least is not None:
            sure = shortcut.margins(first) >= least
            dev_scores[sure], notes["shortcut_share"] = first[sure], float(sure.mean())
            saved = {
                "members": cheap.tolist(),
                "weights": fit_weights(logs, labels).tolist(),
                "margin": least,
            }
            (folder / _SHORTCUT).write_text(json.dumps(saved))
    return Fit(notes=notes, dev_scores=dev_scores)


def load(settings: Ensemble, folder: Path) -> Scorer:
    weights = np.array(json.loads((folder / "weights.json").read_text()))
    # The ensemble's own card lists its members' files, and they were checked against it.
    folders = (folder / "members" / str(number) for number in range(len(weights)))
    members = [Model(read_card(member), member) for member in folders]
    if not (folder / _SHORTCUT).exists():
        return lambda rows: _pool([member.score_rows(rows) for member in members], weights)
    cheap = json.loads((folder / _SHORTCUT).read_text())

    def score(rows: Rows) -> np.ndarray:
        first = {number: members[number].score_rows(rows) for number in cheap["members"]}
        scores = _pool(list(first.values()), np.array(cheap["weights"]))
        doubtful = shortcut.margins(scores) < cheap["margin"]
        if doubtful.any():
            rest = rows.subset(doubtful)
            every = [
                first[number][doubtful] if number in first else member.score_rows(rest)
                for number, member in enumerate(members)
            ]
            scores[doubtful] = _pool(every, weights)
        return scores

    return score
