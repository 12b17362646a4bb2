"""A logarithmic pool of other models: p ∝ exp(Σ w · log p), with the weights fitted on held-out rows.

In a multi-label task, each label has such a pool of its own, over the members' log odds.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.card import CARD, Decision, read_card
from outdomain.classifiers.decision import adjusted
from outdomain.classifiers.learners import shortcut
from outdomain.classifiers.learners.calibration import softmax
from outdomain.classifiers.platt import Platt, fit_platt, log_odds
from outdomain.classifiers.saved import Model, held_out_scores, settings_of
from outdomain.classifiers.settings import Ensemble
from outdomain.features.rows import Rows
from outdomain.files import link_or_copy

_FLOOR = 1e-4  # no member may veto a class outright
_PULL = 10.0  # toward equal weights. It is not scaled by the rows, so it fades as they grow in number
_CROSS_FITS = 5
_SHORTCUT, _BY_LABEL = "shortcut.json", "by_label.safetensors"


def _logs(scores: list[np.ndarray]) -> np.ndarray:
    return np.log(np.stack(scores, axis=-1) + _FLOOR)  # (rows, classes, members)


def _odds(scores: list[np.ndarray]) -> np.ndarray:
    return log_odds(np.stack(scores, axis=-1))


def _pool(scores: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    return softmax(_logs(scores) @ weights)


def fit_weights(logs: np.ndarray, labels: np.ndarray, emphasis: np.ndarray | None = None) -> np.ndarray:
    """Non-negative weights that minimise the summed log loss plus a pull toward equal ones.

    `emphasis` weighs each class's rows and raises its odds alike, so the pool's probabilities stay true.
    """
    from scipy.optimize import minimize

    equal, rows = np.full(logs.shape[2], 1 / logs.shape[2]), np.arange(len(labels))
    emphasis = np.ones(logs.shape[1]) if emphasis is None else emphasis
    worth = emphasis[labels] / emphasis[labels].mean()

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        error = softmax(logs @ weights + np.log(emphasis))
        loss = -worth @ np.log(error[rows, labels] + 1e-300) + _PULL * ((weights - equal) ** 2).sum()
        error[rows, labels] -= 1
        return loss, np.einsum("rc,rcm->m", error * worth[:, None], logs) + 2 * _PULL * (weights - equal)

    weights = minimize(objective, equal, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(equal)).x
    return weights if weights.any() else equal


def _link_model(source: Path, target: Path) -> None:
    """Copy a model's own files, as hard links where the file system has them."""
    for name in (CARD, *read_card(source).files):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        link_or_copy(source / name, target / name)


def _cross_fitted(logs: np.ndarray, labels: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """Scored on the rows that fitted its weights, a pool would look better than its members unfairly."""
    scores, turn = np.empty(logs.shape[:2]), np.arange(len(labels)) % _CROSS_FITS
    for held in (turn == number for number in np.unique(turn)):
        if labels.ndim == 2:
            scores[held] = fit_platt(logs[~held], labels[~held])(logs[held])
        else:
            scores[held] = softmax(logs[held] @ fit_weights(logs[~held], labels[~held], emphasis))
    return scores


def _held_out(settings: Ensemble, training: Training) -> tuple[np.ndarray, np.ndarray]:
    """The members' log scores and the labels: on the development rows, then on those of other folds."""
    own = [held_out_scores(training.built_on[name]) for name in settings.members]
    stacked = _odds if training.multi_label else _logs
    found = [(stacked(own), training.dev.labels)]
    if pooled := training.pooled:
        # A final model's members may have learnt from its development rows.
        found = [] if training.every_row else found
        found.append((stacked([pooled.scores[name] for name in settings.members]), pooled.labels))
    logs, labels = map(np.concatenate, zip(*found, strict=True))
    return logs, labels


def fit(settings: Ensemble, training: Training, seed: int, folder: Path) -> Fit:
    sources = [training.built_on[name] for name in settings.members]
    (logs, labels), goal = _held_out(settings, training), training.goal
    scores = _cross_fitted(logs, labels, goal.emphasis)
    if training.multi_label:
        slopes, shifts = fit_platt(logs, labels)
        weights = slopes.mean(axis=0) if slopes.any() else np.ones(len(sources))
        save_file(
            {"slopes": np.ascontiguousarray(slopes[:, weights > 0]), "shifts": shifts.copy()},
            folder / _BY_LABEL,
        )
    else:
        weights = fit_weights(logs, labels, goal.emphasis)
    notes: dict[str, Any] = {"weights": dict(zip(settings.members, weights.tolist(), strict=True))}
    notes["weighed_on"] = len(labels)
    used = np.flatnonzero(weights)
    for number, member in enumerate(used):
        _link_model(sources[member], folder / "members" / str(number))
    (folder / "weights.json").write_text(json.dumps(weights[used].tolist()))

    cheap = np.flatnonzero([not settings_of(read_card(sources[member])).is_costly for member in used])
    # Average precision ranks all rows together, and the cheap members' scores would not rank with the pool's.
    # And of many labels, a row nearly always has one that they doubt.
    can_skip = goal.metric != "average_precision" and not training.multi_label
    if settings.shortcut and can_skip and 0 < len(cheap) < len(used):
        logs = logs[..., used[cheap]]
        first, decision = _cross_fitted(logs, labels, goal.emphasis), goal.decide(scores, labels)
        tilted = adjusted(decision, first)
        least = shortcut.threshold(tilted, adjusted(decision, scores), np.bincount(training.train.labels))
        if least is not None:
            sure = shortcut.margins(tilted) >= least
            scores[sure], notes["shortcut_share"] = first[sure], float(sure.mean())
            saved = {
                "members": cheap.tolist(),
                "weights": fit_weights(logs, labels, goal.emphasis).tolist(),
                "margin": least,
                "decision": decision and decision.model_dump(),
            }
            (folder / _SHORTCUT).write_text(json.dumps(saved))
    dev_scores = scores[:0] if training.every_row else scores[: len(training.dev.labels)]
    return Fit(notes=notes, dev_scores=dev_scores, held_out=(scores, labels))


def load(settings: Ensemble, folder: Path) -> Scorer:
    weights = np.array(json.loads((folder / "weights.json").read_text()))
    # The ensemble's own card lists its members' files, and they were checked against it.
    folders = (folder / "members" / str(number) for number in range(len(weights)))
    members = [Model(read_card(member), member) for member in folders]
    if (folder / _BY_LABEL).exists():
        pool = Platt(**load_file(folder / _BY_LABEL))
        return lambda rows: pool(_odds([member.score_rows(rows) for member in members]))
    if not (folder / _SHORTCUT).exists():
        return lambda rows: _pool([member.score_rows(rows) for member in members], weights)
    cheap = json.loads((folder / _SHORTCUT).read_text())
    decision = Decision(**cheap["decision"]) if cheap.get("decision") else None

    def score(rows: Rows) -> np.ndarray:
        first = {number: members[number].score_rows(rows) for number in cheap["members"]}
        scores = _pool(list(first.values()), np.array(cheap["weights"]))
        doubtful = shortcut.margins(adjusted(decision, scores)) < cheap["margin"]
        if doubtful.any():
            rest = rows.subset(doubtful)
            every = [
                first[number][doubtful] if number in first else member.score_rows(rest)
                for number, member in enumerate(members)
            ]
            scores[doubtful] = _pool(every, weights)
        return scores

    return score
