"""From probabilities to answers. The likeliest class is the best answer only where accuracy counts."""

from dataclasses import dataclass

import numpy as np

from outdomain.classifiers.card import Decision
from outdomain.classifiers.objective import OF_ONE_CLASS, MetricName, Objective
from outdomain.classifiers.platt import fit_platt, log_odds, sigmoid

_POWERS = (0, 0.25, 0.5, 0.75, 1)  # of a class's share, by which its probability is divided
_FEW_HITS = 10  # held-out rows of a label, at which what is seen and what is expected count alike
_TINY = 1e-7  # about what float32 can tell from 1


def _log_odds(probabilities: np.ndarray | float) -> np.ndarray:
    clipped = np.clip(np.asarray(probabilities, np.float64), _TINY**4, 1 - _TINY)
    return np.log(clipped) - np.log1p(-clipped)


def adjusted(decision: Decision | None, scores: np.ndarray) -> np.ndarray:
    """Shares that are largest for the class to answer, and lead by more the surer that answer is.

    Of several labels, each is an answer from 0.5 upwards.
    """
    if decision is None:
        return scores
    if decision.thresholds:
        return sigmoid(_log_odds(scores) - _log_odds(np.array(decision.thresholds)))
    tilted = scores * np.array(decision.weights or 1.0) + _TINY**4
    if decision.threshold is not None:
        rival = np.delete(tilted, decision.column, axis=1).max(axis=1)
        above = _log_odds(scores[:, decision.column]) - _log_odds(decision.threshold)
        tilted = tilted.astype(np.float64)
        tilted[:, decision.column] = rival * np.exp(above)
    return tilted / tilted.sum(axis=1, keepdims=True)


def answers(decision: Decision | None, scores: np.ndarray) -> np.ndarray:
    """Each row's class, as a column of `scores`; or, in a multi-label task, booleans in their shape."""
    if decision and decision.thresholds:
        return scores >= np.array(decision.thresholds, np.float32)
    return adjusted(decision, scores).argmax(axis=1)


def _platt(scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Each row's chance of being positive, by Platt scaling. A few rows barely move the slope from 1."""
    hits, misses = is_positive.sum(), (~is_positive).sum()
    targets = np.where(is_positive, (hits + 1) / (hits + 2), 1 / (misses + 2))
    odds = _log_odds(scores)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * odds + line[1]
        errors = np.exp(-np.logaddexp(0, -logits)) - targets
        total = (np.logaddexp(0, logits) - targets * logits).sum() + (line[0] - 1) ** 2
        return total, np.array([errors @ odds + 2 * (line[0] - 1), errors.sum()])

    from scipy.optimize import minimize

    slope, shift = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(0, None), (None, None)]).x
    return np.exp(-np.logaddexp(0, -(slope * odds + shift)))


@dataclass(frozen=True)
class Goal:
    """A task's objective, for one model's classes."""

    metric: MetricName
    shares: np.ndarray  # of each class, in training
    positive: int | None = None

    @property
    def emphasis(self) -> np.ndarray:
        """How much a row of each class counts, in a loss that stands in for the metric."""
        if self.metric in OF_ONE_CLASS:
            is_positive = np.arange(len(self.shares)) == self.positive
            return np.sqrt(np.where(is_positive, 1 / self.shares - 1, 1))
        return self.shares ** -{"accuracy": 0, "macro_f1": 0.5, "balanced_accuracy": 1}[self.metric]

    def _of_counts(self, right: np.ndarray, rows: np.ndarray, answered: np.ndarray) -> np.ndarray:
        """The metric, from counts whose last axis has an entry a class. F1 stands for average precision."""
        if self.metric == "accuracy":
            return right.sum(axis=-1) / rows.sum()
        if self.metric == "balanced_accuracy":
            return (right / np.maximum(rows, _TINY)).sum(axis=-1) / np.count_nonzero(rows)
        f1 = 2 * right / np.maximum(rows + answered, _TINY)
        if self.metric == "macro_f1":
            return f1.sum(axis=-1) / np.count_nonzero(rows + answered, axis=-1)
        return f1[..., self.positive]

    def figure(self, scores: np.ndarray, labels: np.ndarray, decision: Decision | None) -> float:
        if self.metric == "average_precision":
            own = np.sort(scores[:, self.positive])
            hits = np.sort(scores[self._is_positive(labels), self.positive])
            precision = (len(hits) - np.searchsorted(hits, hits)) / (len(own) - np.searchsorted(own, hits))
            return float(precision.sum() / max(len(hits), 1))
        return self._of_answers(answers(decision, scores), labels)

    def _is_positive(self, labels: np.ndarray) -> np.ndarray:
        return labels == self.positive

    def _of_answers(self, given: np.ndarray, labels: np.ndarray) -> float:
        sides = labels[given == labels], labels, given
        return float(self._of_counts(*(np.bincount(each, minlength=len(self.shares)) for each in sides)))

    def _threshold(self, scores: np.ndarray, chances: np.ndarray) -> float:
        """The best by the counts that are expected. Those that were seen are too few to peak in its place."""
        order = np.argsort(-scores, kind="stable")
        scores, chances = scores[order].astype(np.float64), chances[order]
        found, answered = np.cumsum(chances), np.arange(1, len(scores) + 1)
        rows, left = np.array([len(scores) - found[-1], found[-1]]), len(scores) - answered
        right = np.stack([left - (found[-1] - found), found], axis=1)
        two = Goal(self.metric, rows / len(scores), 1)
        figures = two._of_counts(right, rows, np.stack([left, answered], axis=1))
        below = np.append(scores[1:], 0)
        last = np.where(scores > below, figures, -1).argmax()  # no threshold parts equal scores
        return float((scores[last] + below[last]) / 2)

    def decide(self, scores: np.ndarray, labels: np.ndarray) -> Decision | None:
        """The decision that serves the metric best on held-out rows; None for the likeliest class."""
        if self.metric == "accuracy":
            return None
        if self.metric in OF_ONE_CLASS or len(self.shares) == 2:
            column = int(self.shares.argmin()) if self.positive is None else self.positive
            if len(np.unique(labels == column)) < 2:  # there is nothing to tune on
                return Decision(weights=self.emphasis.tolist())
            own = scores[:, column]
            return Decision(column=column, threshold=self._threshold(own, _platt(own, labels == column)))
        tried = [Decision(weights=(self.shares**-power).tolist()) if power else None for power in _POWERS]
        return max(tried, key=lambda decision: self.figure(scores, labels, decision))

    def blind(self) -> Decision | None:
        """The decision of a baseline, whose scores are always `shares`."""
        return None

    def best_figure(self, scores: np.ndarray, labels: np.ndarray) -> float:
        return self.figure(scores, labels, self.decide(scores, labels))


class MultiLabelGoal(Goal):
    """Labels are (rows, classes) booleans, and each label has a threshold."""

    @property
    def emphasis(self) -> np.ndarray:
        return np.ones(len(self.shares))

    def _is_positive(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, self.positive]

    def _of_answers(self, given: np.ndarray, labels: np.ndarray) -> float:
        if self.metric == "accuracy":
            return float((given == labels).all(axis=1).mean())
        right, rows, answered = (each.sum(axis=0) for each in (given & labels, labels, given))
        if self.metric == "micro_f1" or not (rows + answered).any():
            return float(2 * right.sum() / max((rows + answered).sum(), 1))
        return float(self._of_counts(right, rows, answered))

    def _thresholds(self, scores: np.ndarray, chances: np.ndarray, trust: np.ndarray) -> Decision:
        """One threshold is best for micro-F1, and one each for macro-F1 (Lipton et al. 2014).

        `trust` says how far each label moves from the first to the second.
        """
        f1, count = Goal("f1", self.shares), len(self.shares)
        shared = 0.5 if self.metric == "accuracy" else f1._threshold(scores.ravel(), chances.ravel())
        thresholds = np.full(count, shared)
        alone = [self.positive] if self.positive is not None and self.metric in OF_ONE_CLASS else []
        for label in range(count) if self.metric == "macro_f1" else alone:
            own = f1._threshold(scores[:, label], chances[:, label])
            thresholds[label] += trust[label] * (own - shared)
        return Decision(thresholds=thresholds.tolist())

    def decide(self, scores: np.ndarray, labels: np.ndarray) -> Decision:
        logits, hits = log_odds(scores), labels.sum(axis=0)
        # A fitted curve is smooth where rows are few, but its shape misleads where they are many.
        expected = fit_platt(logits, labels)(logits)
        chances = expected + (labels - expected) * (hits / (hits + _FEW_HITS))
        return self._thresholds(scores, chances, hits / (hits + 1))

    def blind(self) -> Decision:
        """The labels that it is best to give to every row. Giving none would be too easy to beat."""
        shares = self.shares[None]
        return self._thresholds(shares, shares, np.ones(len(self.shares)))


def goal_of(objective: Objective, classes: list[str], labels: np.ndarray) -> Goal:
    kind = Goal if labels.ndim == 1 else MultiLabelGoal
    counts = np.bincount(labels, minlength=len(classes)) if labels.ndim == 1 else labels.sum(axis=0)
    if objective.positive in classes:
        return kind(objective.metric, counts / len(labels), classes.index(objective.positive))
    return kind("macro_f1" if objective.metric in OF_ONE_CLASS else objective.metric, counts / len(labels))
