"""A linear head on a frozen encoder's embeddings."""

import warnings
from pathlib import Path

import numpy as np

from outdomain import runtime
from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import linear
from outdomain.classifiers.learners.calibration import calibration
from outdomain.classifiers.learners.linear import Linear
from outdomain.classifiers.settings import Descent, Frozen
from outdomain.features.rows import Rows

# The recipe in the KERMIT authors' example. Their paper on DarkNet text gives none.
_SHORT = Descent(epochs=5, learning_rate=3e-5, batch_size=16, patience=None)
_INVERSE_PENALTIES = (1, 3, 10, 30, 100, 300, 1000)
_Trained = tuple[Linear, np.ndarray, float]  # a head, its development logits, and the C that did best there


def _one_label(train: np.ndarray, dev: np.ndarray, training: Training, refit: bool) -> _Trained:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    labels, dev_labels = training.train.labels, training.dev.labels
    regression = LogisticRegression(max_iter=1000, tol=1e-5, warm_start=True)
    tried = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for c in _INVERSE_PENALTIES:
            head = Linear.of(regression.set_params(C=c).fit(train, labels))
            tried.append((calibration(head.logits(dev), dev_labels, training.goal.emphasis).loss, c, head))
            if len(tried) > 2 and tried[-3][0] < tried[-2][0] < tried[-1][0]:
                break
        _, c, head = min(tried, key=lambda attempt: attempt[0])
        dev_logits = head.logits(dev)
        if refit:
            head = Linear.of(regression.set_params(C=c).fit(np.concatenate([train, dev]), training.labels))
    return head, dev_logits, c


def _several_labels(train: np.ndarray, dev: np.ndarray, training: Training, refit: bool) -> _Trained:
    from outdomain.classifiers.learners.logistic import Regressions

    regressions, labels, last = Regressions(train), training.train.labels, None

    def dev_logits(c: float, chosen: np.ndarray) -> np.ndarray:
        nonlocal last
        last = regressions.fit(labels[:, chosen], c, last)
        return last.logits(dev)

    c = linear.best_penalty(dev_logits, _INVERSE_PENALTIES, training, train.size // 20)
    head = regressions.fit(labels, c)
    final = Regressions(np.concatenate([train, dev])).fit(training.labels, c, head) if refit else head
    return final, head.logits(dev), c


def _converged(settings: Frozen, train: np.ndarray, dev: np.ndarray, training: Training) -> _Trained:
    """Logistic regression. It overwrites the embeddings."""
    # Centred and brought to unit mean norm, embeddings of any model suit the same range of penalties.
    mean = train.mean(axis=0)
    scale = float(np.sqrt(train.var(axis=0).sum())) or 1.0
    for embeddings in (train, dev):
        embeddings -= mean
        embeddings /= scale
    regress = _several_labels if training.multi_label else _one_label
    head, dev_logits, c = regress(train, dev, training, settings.refit or training.every_row)
    weights = head.weights / scale
    return Linear(weights, head.bias - mean @ weights), dev_logits, c


def _truncated(settings: Frozen, rows: Rows) -> int:
    return int(rows.column(settings.embeddings, "truncated").sum())


def _number_format(settings: Frozen, parts: list[Rows]) -> str:
    """What the embeddings were computed in. The nodes of a cluster may differ."""
    formats = {name for rows in parts for name in rows.column(settings.embeddings, "number_format").unique()}
    named = " and ".join(sorted(formats))
    if len(formats) > 1:
        runtime.tell(
            f"The embeddings of {settings.checkpoint.name} were made on different CPUs, in {named}. They "
            "differ only by rounding. Set `precision: float32` to have one format everywhere."
        )
    return named


def fit(settings: Frozen, training: Training, seed: int, folder: Path) -> Fit:
    parts = training.train, training.dev
    train, dev = (part.rows.matrix(settings.embeddings) for part in parts)
    notes = {
        "truncated": sum(_truncated(settings, part.rows) for part in parts),
        "number_format": _number_format(settings, [part.rows for part in parts]),
    }
    if settings.schedule == "converged":
        head, dev_logits, c = _converged(settings, train, dev, training)
        return Fit(notes={**notes, "c": c}, dev_scores=head.save(folder, (dev_logits, training.dev.labels)))

    from outdomain.classifiers.learners.descent import descend

    examples = (train, training.train.labels), (dev, training.dev.labels)
    (weight, bias), progress = descend(_SHORT, *examples, len(training.classes), seed)
    head = Linear(weight.T, bias)
    head.save(folder, (head.logits(dev), training.dev.labels) if training.multi_label else None)
    return Fit(notes={**notes, **progress})


class _Scorer:
    def __init__(self, settings: Frozen, folder: Path) -> None:
        self._settings, self._score = (
            settings,
            linear.load(folder, lambda rows: rows.matrix(settings.embeddings)),
        )

    def __call__(self, rows: Rows) -> np.ndarray:
        return self._score(rows)

    def truncated(self, rows: Rows) -> int:
        return _truncated(self._settings, rows)


def load(settings: Frozen, folder: Path) -> Scorer:
    return _Scorer(settings, folder)
