"""How unlike the training text a row is: by its words, and by its meaning if the model has an encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from outdomain.classifiers.deployment.prototypes import directions, distances, learn_prototypes
from outdomain.classifiers.deployment.words import Presence, Usage

UNFAMILIAR = 0.95  # so one fresh row in twenty is
_PLAIN = 0.5  # a row whose words are more familiar than this is not worth running an encoder for
_WORDS_WEIGHT = 0.4  # beside the distance, each in its own standard deviations
_FOREIGN = 0.4  # the least share of unknown words that can be more than the model was tested on
_FOREIGN_STEP = 0.1  # in that share: it counts as a standard deviation of the other signals does
_KNOTS, _TURNS = 200, 8

Arrays = dict[str, np.ndarray]
Embed = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a mask of the rows that need a vector, to a mask of those that have one and their vectors."""


def _doubt(scores: np.ndarray) -> np.ndarray:
    return np.log(1 - scores.max(axis=1).astype(np.float64).clip(0, 1 - 1e-4))


class Scale(BaseModel):
    """From some signals to the share of fresh rows, from the training sources, that are more familiar."""

    weights: list[float]  # the fresh rows' weighted sum has a standard deviation of 1
    knots: list[float]  # evenly spaced quantiles of that sum
    limit: float = 0  # hardly any tested row lay beyond this sum

    @classmethod
    def of(cls, signals: np.ndarray, weights: np.ndarray) -> "Scale":
        weights = weights / ((signals @ weights).std() or 1)
        count = min(_KNOTS, len(signals))
        knots = np.quantile(signals @ weights, np.arange(1, count + 1) / (count + 1), method="weibull")
        return cls(weights=weights.tolist(), knots=knots.tolist())

    def __call__(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The novelty, which keeps rising beyond the last knot; and how far each row is beyond the limit."""
        sums, step = signals @ np.array(self.weights), 1 / (len(self.knots) + 1)
        inside = np.interp(sums, self.knots, step * np.arange(1, len(self.knots) + 1))
        above, below = (sums - self.knots[-1]).clip(0), (self.knots[0] - sums).clip(0)
        return inside + step * (above / (1 + above) - below / (1 + below)), (sums - self.limit).clip(0)


class Scales(BaseModel):
    words: Scale
    meaning: Scale | None = None
    foreign: float  # a larger share of unknown words is rare among the tested rows


class Novelties(NamedTuple):
    """An entry a row."""

    novelty: np.ndarray
    beyond: np.ndarray  # how far it lies beyond the rows that were tested; 0 if it does not
    rarity: np.ndarray  # of its words


class Novelty:
    def __init__(self, scales: Scales, arrays: Arrays) -> None:
        self.scales, self.arrays = scales, arrays
        self._prototypes = directions(arrays["prototypes"]) if scales.meaning else None

    def __call__(self, words: Presence, scores: np.ndarray, embed: Embed) -> Novelties:
        table = self.arrays["words"]
        usage = Usage(words, scores.argmax(axis=1), len(table) - 1)
        signals = np.column_stack([usage.rarity(table), _doubt(scores)])
        novelty, beyond = self.scales.words(signals)
        if self.scales.meaning and self._prototypes is not None:
            embedded, vectors = embed(novelty >= _PLAIN)
            if embedded.any():
                far = distances(directions(vectors, self.arrays["centre"]), self._prototypes)
                novelty[embedded], beyond[embedded] = self.scales.meaning(
                    np.column_stack([signals[embedded], far])
                )
        # A model can be sure of a text in another language, and its encoder find it close to something.
        foreign = (usage.unknown(table) - self.scales.foreign).clip(0) / _FOREIGN_STEP
        least = np.where(foreign > 0, 1 - (1 - UNFAMILIAR) / (1 + foreign), 0)
        return Novelties(np.maximum(novelty, least), np.maximum(beyond, foreign), signals[:, 0])


@dataclass(frozen=True)
class Sample:
    """Training rows. Those that are `hidden` are kept out of the index at first, and stand for fresh rows."""

    words: Presence
    classes: np.ndarray
    vectors: np.ndarray | None
    distinct: np.ndarray  # a row for each text, in random order
    hidden: np.ndarray
    sources: np.ndarray | None  # if they were held out
    tested: np.ndarray  # the rows that have held-out `scores`
    scores: np.ndarray


def learn_novelty(sample: Sample) -> tuple[Novelty, np.ndarray, np.ndarray]:
    """Also, for the tested rows: the hidden ones' novelty; and each one's rarity, were its source unseen."""
    hidden, tested, every = sample.hidden, sample.tested, np.ones(len(sample.hidden), bool)
    answered = sample.classes.copy()
    answered[tested] = sample.scores.argmax(axis=1)
    trained, asked = Usage(sample.words, sample.classes), Usage(sample.words, answered)
    arrays = {"words": trained.table(every)}
    if sample.vectors is not None:
        arrays["centre"] = np.asarray(sample.vectors.mean(axis=0), np.float32)
        rows = directions(sample.vectors, arrays["centre"])
        arrays["prototypes"], members = learn_prototypes(rows, sample.distinct, hidden)
        prototypes = directions(arrays["prototypes"])

    def signals(known: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Of some tested rows, if only the `known` rows had been trained on: unknown words, then the rest."""
        table, at = trained.table(known), tested[own]
        found = [asked.unknown(table)[at], asked.rarity(table)[at], _doubt(sample.scores[own])]
        if sample.vectors is not None:
            found.append(distances(rows[at], prototypes[known[members].all(axis=1)]))
        return np.column_stack(found)

    held_out, rarity = [signals(~hidden, hidden[tested])], np.full(len(tested), np.nan)
    if sample.sources is not None and len(turns := np.unique((turn := sample.sources % _TURNS)[tested])) > 1:
        for own in (turn == each for each in turns):
            rarity[own[tested]] = asked.rarity(trained.table(~own))[tested[own[tested]]]
            held_out += (
                [signals(~own & ~hidden, (own & hidden)[tested])] if (own & hidden)[tested].any() else []
            )

    fresh = held_out[0][:, 1:]
    units = 1 / fresh.std(axis=0).clip(1e-3)
    scales = [Scale.of(fresh[:, :2], units[:2])]
    if sample.vectors is not None:
        scales.append(Scale.of(fresh, np.append(_WORDS_WEIGHT * np.array(scales[0].weights), units[2])))
    for scale in scales:
        sums = [each[:, 1 : 1 + len(scale.weights)] @ np.array(scale.weights) for each in held_out]
        scale.limit = max(float(np.quantile(each, 0.99)) for each in sums)
    foreign = max(_FOREIGN, np.quantile(np.concatenate(held_out[1:] or held_out)[:, 0], 0.98))
    found = Scales(words=scales[0], meaning=scales[1] if scales[1:] else None, foreign=foreign)
    return Novelty(found, arrays), scales[-1](fresh)[0], rarity
