"""The chance that an answer is right, and how wrong its mean was on each held-out source."""

import numpy as np
from pydantic import BaseModel
from scipy import sparse, special

from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment.scale import logs, sharpened
from outdomain.classifiers.deployment.tested import Tested, marks
from outdomain.classifiers.learners.calibration import calibration

_SUREST = 1e-5
_CLASS_PULL = 25.0  # toward no offset: a class needs about a hundred answers to earn half of its own
_LEAST_SLOPE = 0.05  # so that answers are still ranked where the scores say next to nothing
_CROSS_FITS = 10
# Errors are measured as angles, arcsin(√share), on which a share's noise is the same everywhere. Near one
# half, 0.01 is one point. Two or three sources can agree by luck, so a usual error is counted among them.
_USUAL_ERROR, _USUAL_WEIGHT = 0.04, 3
_SAME_SOURCE_ERROR = 0.01  # the final model is not quite the one that was tested
_NEW_SOURCE_ERROR = 0.08  # on a new source, where none was held out
_TAIL = 0.975
_STRETCH = 1.2  # without it, the interval held 89% of the sources of four public corpora
_MOST_FREEDOM = 6  # errors have heavy tails: now and then a source is unlike all the others
_DRIFT_PULL = 0.36  # toward none: as much as four sources that lie 0.3 of the rows' spread from the rest


def sureness(scores: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The log odds that the model itself gives its answer."""
    if answers.ndim == 2:
        own = np.where(answers, scores, 1 - scores).prod(axis=1, dtype=np.float64)
    else:
        own = scores[np.arange(len(scores)), answers].astype(np.float64)
    return special.logit(own.clip(_SUREST, 1 - _SUREST))


def _angle(shares: np.ndarray | float) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(shares, 0, 1)))


def _design(scores: np.ndarray, answers: np.ndarray) -> sparse.csr_array:
    own = np.column_stack([np.ones(len(scores)), sureness(scores, answers)])
    return sparse.hstack([sparse.csr_array(own), sparse.csr_array(marks(answers, scores.shape[1]))]).tocsr()


def _fitted(design: sparse.csr_array, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt scaling with an offset for each class answered. With no rows, it leaves the odds as they are."""
    from scipy.optimize import minimize

    start, pull = np.zeros(design.shape[1]), np.full(design.shape[1], _CLASS_PULL)
    start[1], pull[:2] = 1, 1

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds, moved = design @ line, line - start
        total = weights @ (np.logaddexp(0, odds) - right * odds) + pull @ moved**2 / 2
        return total, design.T @ (weights * (special.expit(odds) - right)) + pull * moved

    bounds = [(None, None), (_LEAST_SLOPE, None), *[(None, None)] * (len(start) - 2)]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x


def cross_fitted(tested: Tested) -> np.ndarray:
    """Each row's confidence, by a calibration that has not seen its source."""
    design, right, weights = _design(tested.scores, tested.answers), tested.right, tested.weights
    turn = (tested.sources if tested.sources.any() else np.arange(len(right))) % _CROSS_FITS
    found = np.empty(len(right))
    for held in (turn == number for number in np.unique(turn)):
        found[held] = special.expit(design[held] @ _fitted(design[~held], right[~held], weights[~held]))
    return found


def _student(sources: int) -> float:
    return special.stdtrit(min(sources + _USUAL_WEIGHT, _MOST_FREEDOM), _TAIL)


def _spread(guessed: np.ndarray, found: np.ndarray, rows: np.ndarray, usual: float) -> np.ndarray:
    """The error to expect on one more source, beyond the noise of its rows. Each source has a row."""
    count, errors, noise = len(rows), np.abs(_angle(found) - _angle(guessed)), 0.25 / rows[:, None]
    assumed = usual**2 * (1 + 1 / max(count, 1))  # the calibration has the luck of its own sources too
    variance = ((errors**2 - noise).sum(axis=0).clip(0) + _USUAL_WEIGHT * assumed) / (count + _USUAL_WEIGHT)
    if not count:
        return np.sqrt(variance)
    # The interval also holds the largest error, or of many the one that leaves out 5%, whatever their shape.
    own = np.sort(errors * np.sqrt(variance / (variance + noise)), axis=0)
    largest = own[min(count, int(np.ceil((2 * _TAIL - 1) * (count + 1)))) - 1]
    return np.maximum(np.sqrt(variance), largest / _student(count))


class Drift(BaseModel):
    """How far accuracy falls below mean confidence, the rarer a source's words are in training."""

    slope: float = 0
    centre: float = 0
    least: float = 0  # the rarity of the most familiar source, below which nothing is known

    @classmethod
    def of(cls, rarities: np.ndarray, errors: np.ndarray, variance: float) -> "Drift":
        """Each source has a mean rarity and an error. `variance` is that of the rows' rarities."""
        apart = rarities - rarities.mean()
        slope = apart @ errors / (apart @ apart + _DRIFT_PULL * variance + 1e-12)
        return cls(slope=min(0, slope), centre=rarities.mean(), least=rarities.min())

    def __call__(self, rarity: float) -> float:
        return self.slope * (max(rarity, self.least) - self.centre)


def _drift(rarity: np.ndarray, large: list[np.ndarray], errors: np.ndarray) -> tuple[Drift, np.ndarray]:
    """Also what it adds to each source's guess, when it is fitted without that source."""
    known = [rarity[own][~np.isnan(rarity[own])] for own in large]
    if len(known) < 2 or not all(map(len, known)):
        return Drift(), np.zeros(len(large))
    means, variance = np.array([own.mean() for own in known]), float(np.nanvar(rarity))
    without = (
        Drift.of(np.delete(means, n), np.delete(errors, n), variance)(own) for n, own in enumerate(means)
    )
    return Drift.of(means, errors, variance), np.fromiter(without, float)


class Calibration(BaseModel):
    """From a model's scores to the chance that it is right, on text like that of some tested rows."""

    line: list[float]  # the intercept, the slope, then each class's offset
    drift: Drift
    rows: int
    sources: int  # that were large enough to show an error; 0 if the rows come from the training sources
    error: float  # of the guess at one source's accuracy, as an angle
    share_errors: list[float]  # and at each class's share
    sharpening: float  # that makes the scores the best probabilities, whose means are the classes' shares
    # A class's mean score among the rows of other classes, and among its own.
    score_without: list[float]
    score_with: list[float]

    @classmethod
    def of(cls, tested: Tested, confidence: np.ndarray, rarity: np.ndarray | None = None) -> "Calibration":
        """`confidence` is cross-fitted. `rarity` is that of each row's words, or NaN where it is unknown."""
        sharpening = calibration(logs(tested.scores), tested.truth).factor if tested.truth.ndim == 1 else 1
        scores, large = sharpened(tested.scores, sharpening), tested.large
        truth = marks(tested.truth, scores.shape[1])
        guessed, found = np.column_stack([confidence, scores]), np.column_stack([tested.right, truth])
        guessed, found = (
            np.reshape([each[own].mean(axis=0) for own in large], (-1, each.shape[1]))
            for each in (guessed, found)
        )
        rarity = np.full(len(scores), np.nan) if rarity is None else rarity
        drift, moves = _drift(rarity, large, found[:, 0] - guessed[:, 0])
        guessed[:, 0] += moves
        usual = _SAME_SOURCE_ERROR if tested.unit == "row" else _USUAL_ERROR
        errors = _spread(guessed, found, np.array([len(own) for own in large]), usual)
        without, within = (((scores * own).sum(axis=0) / own.sum(axis=0).clip(1)) for own in (~truth, truth))
        return cls(
            line=_fitted(_design(tested.scores, tested.answers), tested.right, tested.weights).tolist(),
            drift=drift,
            rows=len(scores),
            sources=0 if tested.unit == "row" else len(large),
            error=errors[0] * (1 if tested.unit == "row" else _STRETCH),
            share_errors=errors[1:].tolist(),
            sharpening=sharpening,
            score_without=without.tolist(),
            score_with=within.tolist(),
        )

    def confidence(self, scores: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return special.expit(_design(scores, answers) @ np.array(self.line))

    def _bounds(self, guesses: np.ndarray, errors: np.ndarray, rows: float, is_new: bool) -> np.ndarray:
        """(2, guesses). The sources' part is Student's; the rows, the file's and those tested, add theirs."""
        errors = np.maximum(errors, _NEW_SOURCE_ERROR) if is_new else errors
        between = errors * _student(self.sources)
        within = special.ndtri(_TAIL) * np.sqrt(0.25 / rows + 0.25 / self.rows)
        half = np.hypot(between, within)
        return np.sin((_angle(guesses) + np.array([-half, half])).clip(0, np.pi / 2)) ** 2

    def accuracy(
        self, confidence: float, rarity: float, chance: float, rows: float, is_new: bool
    ) -> HeldOutFigure:
        """From a file's means. It `is_new` if it has shifted, and no source was held out."""
        guess = np.clip(confidence + self.drift(rarity), min(confidence, chance), (1 + confidence) / 2)
        (low,), (high,) = self._bounds(np.array([guess]), np.array([self.error]), rows, is_new)
        return HeldOutFigure(value=guess, low=min(low, guess), high=max(high, guess))

    def shares(self, scores: np.ndarray, rows: float, is_new: bool) -> list[HeldOutFigure]:
        """From a file's mean scores."""
        low, high = self._bounds(scores, np.array(self.share_errors), rows, is_new)
        # Mean scores lean toward the shares in training. The interval reaches what they would be if only
        # the shares had moved. As the guess itself, that is worse wherever the text has changed too.
        gap = np.array(self.score_with) - self.score_without
        moved = np.where(gap > 0.1, (scores - self.score_without) / gap.clip(0.1), scores).clip(0, 1)
        ends = self._bounds(moved, np.zeros(len(moved)), rows, False)
        low, high = np.min([low, ends[0], scores], axis=0), np.max([high, ends[1], scores], axis=0)
        return [HeldOutFigure(value=v, low=a, high=b) for v, a, b in zip(scores, low, high, strict=True)]
