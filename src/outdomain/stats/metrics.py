"""A run's figures, and how much each unit of the test set moves them.

Every metric here is a ratio of two sums over rows, or the mean of one such ratio a class. Its mean over folds
is the same thing with the rows weighted, so one jackknife serves a single test set, one source a fold, and
all that lies between.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

Metric = Literal[
    "accuracy", "balanced_accuracy", "micro_f1", "macro_f1", "average_precision", "precision", "recall", "f1"
]


@dataclass(frozen=True)
class Outcomes:
    """What one trained model answered: arrays with an entry a row. Classes are numbered.

    In a multi-label task, `truth` and `predicted` are (rows, classes) matrices of booleans.
    """

    seed: int
    fold: int
    truth: np.ndarray
    predicted: np.ndarray
    rows: np.ndarray  # positions in the corpus
    positive: int | None = None  # the class that matters, if one does
    scores: np.ndarray | None = None  # for that class

    def where(self, keep: np.ndarray) -> Self:
        scores = None if self.scores is None else self.scores[keep]
        return replace(
            self, truth=self.truth[keep], predicted=self.predicted[keep], rows=self.rows[keep], scores=scores
        )

    @property
    def multi_label(self) -> bool:
        return self.truth.ndim == 2

    @property
    def right(self) -> np.ndarray:
        """Whether each row's answer is right: of several labels, all of them."""
        same = self.truth == self.predicted
        return same.all(axis=1) if self.multi_label else same

    @property
    def is_positive(self) -> np.ndarray:
        if self.multi_label and self.positive is not None:
            return self.truth[:, self.positive]
        return np.zeros(len(self.rows), bool) if self.multi_label else self.truth == self.positive

    @property
    def has_positive(self) -> bool:
        return bool(self.is_positive.any())

    def entries(self, side: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each label of `truth` or of `predicted`: its row, its class, and whether the other side has it."""
        own = getattr(self, side)
        if not self.multi_label:
            return np.arange(len(own)), own, self.right
        line, label = np.divmod(np.flatnonzero(own), own.shape[1])
        return line, label, self.truth[line, label] & self.predicted[line, label]

    def counts(self, classes: int) -> np.ndarray:
        """(3, classes): each class's right answers, its rows, and its answers."""
        (_, truth, right), (_, given, _) = self.entries("truth"), self.entries("predicted")
        return np.array([np.bincount(each, minlength=classes) for each in (truth[right], truth, given)])

    @property
    def collapsed(self) -> bool:
        """Whether one class is the answer to every row, or to 98% of a test set that is far more varied."""
        if self.multi_label:
            return bool((self.predicted == self.predicted[0]).all() and (self.truth != self.truth[0]).any())
        answers = np.bincount(self.predicted) / len(self.predicted)
        deserved = np.mean(self.truth == answers.argmax())
        varied = (self.truth != self.truth[0]).any()
        return bool(varied and (answers.max() == 1 or (answers.max() >= 0.98 and deserved <= 0.8)))


def joined(runs: Sequence[Outcomes]) -> Outcomes:
    """Several runs' answers as one run's."""
    parts = [part for part in ("truth", "predicted", "rows", "scores") if getattr(runs[0], part) is not None]
    whole: dict = {part: np.concatenate([getattr(run, part) for run in runs]) for part in parts}
    return replace(runs[0], **whole)


class Terms(NamedTuple):
    """The parts of a metric's sums, with an entry a term."""

    line: np.ndarray  # the row that it comes from
    ratio: np.ndarray  # the ratio that it is part of
    above: np.ndarray  # what it adds to the numerator
    below: np.ndarray | float = 1.0  # and to the denominator: 1 or 0
    indirect: np.ndarray | float = 0.0  # what it adds to the numerator through other rows' terms


# These take a run, the set that each row is scored within, and each row's mass.


def _accuracy(run: Outcomes, *_: np.ndarray) -> Terms:
    return Terms(np.arange(len(run.truth)), np.zeros(len(run.truth), int), run.right)


def _by_class(*sides: str, only_positive: bool = False, together: bool = False) -> Callable[..., Terms]:
    """Right answers over a class's rows (recall), over its answers (precision), or over both (F1)."""

    def terms(run: Outcomes, *_: np.ndarray) -> Terms:
        line, ratio, right = map(np.concatenate, zip(*map(run.entries, sides), strict=True))
        if only_positive:
            line, right = line[ratio == run.positive], right[ratio == run.positive]
        return Terms(line, np.zeros_like(line) if only_positive or together else ratio, right)

    return terms


def _average_precision(run: Outcomes, sets: np.ndarray, mass: np.ndarray) -> Terms:
    """The mean, over the positive rows, of the precision among the rows that score as high or higher."""
    assert run.scores is not None
    line = np.lexsort((-run.scores, sets))
    hit, sets, mass, scores = run.is_positive[line], sets[line], mass[line], run.scores[line]
    tie = np.cumsum(np.r_[0, (np.diff(sets) != 0) | (scores[1:] != scores[:-1])])

    def summed(each: np.ndarray, downwards: bool = False) -> np.ndarray:
        """Over a row's set, from its top to that row, or from that row to its end. Ties are included."""
        running, (first, last) = np.r_[0, np.cumsum(each)], (tie, sets) if downwards else (sets, tie)
        return (
            running[np.cumsum(np.bincount(last))[last]]
            - running[np.r_[0, np.cumsum(np.bincount(first))][first]]
        )

    answers = summed(mass)
    precision = (summed(mass * hit) / answers).clip(0, 1)
    # A row enters the precision of each positive one below it. The divisor is that of a jackknife.
    reach = hit * mass / np.maximum(answers - mass, mass)
    indirect = hit * summed(reach, downwards=True) - summed(reach * precision, downwards=True)
    return Terms(line, np.zeros_like(line), hit * precision, hit, indirect)


class Definition(NamedTuple):
    name: str  # as it stands in a sentence
    terms: Callable[..., Terms]
    of_positive: bool = False  # it is about one class
    guessable: bool = False  # answers that ignore the text can outscore the majority class on it

    @property
    def heading(self) -> str:
        return self.name[0].upper() + self.name[1:]


METRICS: dict[Metric, Definition] = {
    "accuracy": Definition("accuracy", _accuracy),
    "balanced_accuracy": Definition("balanced accuracy", _by_class("truth")),
    "micro_f1": Definition("micro-F1", _by_class("truth", "predicted", together=True)),
    "macro_f1": Definition("macro-F1", _by_class("truth", "predicted"), guessable=True),
    "average_precision": Definition("average precision", _average_precision, of_positive=True),
    "precision": Definition("precision", _by_class("predicted", only_positive=True), True, True),
    "recall": Definition("recall", _by_class("truth", only_positive=True), True, True),
    "f1": Definition("F1", _by_class("truth", "predicted", only_positive=True), True, True),
}


def metrics_for(has_positive: bool, multi_label: bool = False) -> list[Metric]:
    # With one label a row, micro-F1 is accuracy. With several, answering all of them has a recall of 1.
    useless = "balanced_accuracy" if multi_label else "micro_f1"
    return [
        name for name, own in METRICS.items() if name != useless and (has_positive or not own.of_positive)
    ]


def by_set(run: Outcomes, metric: Metric, sets: np.ndarray, count: int) -> np.ndarray:
    """The figure of each of `count` sets of rows, such as sources. NaN where it has no denominator."""
    line, ratio, above, below, _ = METRICS[metric].terms(run, sets, np.ones(len(sets)))
    ratios = int(ratio.max(initial=0)) + 1
    cells, cell = np.unique(sets[line].astype(np.int64) * ratios + ratio, return_inverse=True)
    with np.errstate(invalid="ignore"):
        values = np.bincount(cell, above) / np.bincount(cell, below * np.ones(len(cell)))
        return np.bincount(cells // ratios, values, count) / np.bincount(cells // ratios, minlength=count)


def has_value(run: Outcomes, metric: Metric) -> bool:
    return not np.isnan(by_set(run, metric, np.zeros(len(run.rows), int), 1)[0])


def value(run: Outcomes, metric: Metric) -> float:
    """With no denominator it is 0, as in scikit-learn."""
    return float(np.nan_to_num(by_set(run, metric, np.zeros(len(run.rows), int), 1)[0]))


class Influence(NamedTuple):
    """A figure, and what it rests on. What was not tested has 0."""

    value: float
    by_unit: np.ndarray  # how far the figure falls when each unit is left out
    by_row: np.ndarray  # each row's pull on it
    by_fold: np.ndarray  # and each fold's
    weights: np.ndarray  # each row's share of it
    unseen: float  # the variance that small classes hide when their rows are nearly all right, or all wrong


def influence(
    folds: Sequence[Outcomes], shares: np.ndarray, metric: Metric, units: np.ndarray, pooled: bool
) -> Influence:
    """For the mean over `folds`, weighted by `shares`; if `pooled`, for their weighted rows scored as one.

    `units` numbers the unit of each row of the corpus.
    """
    run, lengths = joined(folds), [len(each.rows) for each in folds]
    fold = np.repeat(np.arange(len(folds)), lengths)
    mass = (shares / lengths)[fold]
    scored, shares = (np.zeros_like(fold), np.ones(1)) if pooled else (fold, shares)
    terms = METRICS[metric].terms(run, scored, mass)
    if not np.any(terms.below * np.ones(len(terms.line))):  # no denominator: every row counts as wrong
        terms = _accuracy(run)._replace(above=np.zeros(len(fold)))
    line, ratio, right, below, indirect = terms
    fold, scored, mass, row = fold[line], scored[line], mass[line], run.rows[line]
    ratios, count = int(ratio.max()) + 1, int(units.max()) + 1
    sizes = np.bincount(scored * ratios + ratio, mass * below, len(shares) * ratios).reshape(-1, ratios)
    scale = (shares / np.count_nonzero(sizes, axis=1))[scored] * mass / sizes[scored, ratio]
    weight = scale * below
    figure, totals = float(np.average(right, weights=weight)), np.bincount(ratio, weight)
    values = np.bincount(ratio, weight * right) / np.where(totals, totals, 1)
    residual = weight * (right - values[ratio]) + scale * indirect

    cells, cell = np.unique(ratio.astype(np.int64) * count + units[row], return_inverse=True)
    cell_ratio, cell_unit = np.divmod(cells, count)
    leverage = np.bincount(cell, weight) / totals[cell_ratio]
    # A class that lies in one unit leaves the mean with it.
    fall = (totals * (values - figure) / np.where(totals < 1 - 1e-9, 1 - totals, 1))[cell_ratio]
    np.divide(np.bincount(cell, residual), 1 - leverage, out=fall, where=leverage < 1 - 1e-9)
    by_row, weights = (np.bincount(row, each, len(units)) for each in (residual, weight))
    # Half a made-up row, shared among the classes, goes against each one's record.
    steps = (np.bincount(ratio, weight**2) * (2 * values - 1))[totals > 0] / totals[totals > 0]
    unseen = float(np.mean(steps**2)) / 2 if len(steps) > 1 or METRICS[metric].of_positive else 0.0
    by_unit, by_fold = np.bincount(cell_unit, fall, count), np.bincount(fold, residual, len(folds))
    return Influence(figure, by_unit, by_row, by_fold, weights, unseen)


def confusions(runs: Sequence[Outcomes], classes: int) -> sparse.csr_array:
    """(truth, predicted) counts, summed over the runs."""
    run = joined(runs)
    return sparse.csr_array((np.ones(len(run.truth)), (run.truth, run.predicted)), (classes, classes))
