"""How unlike the training text a row is: by its words, and by its meaning if the model has an encoder."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from outdomain.classifiers.deployment.prototypes import (
    Arrays,
    directions,
    distances,
    learn_prototypes,
    unpacked,
)
from outdomain.classifiers.deployment.words import Presence, Usage

UNFAMILIAR = 0.95  # so one fresh row in twenty is
_WORDS_WEIGHT = 0.4  # beside the distance, each in its own standard deviations
_FOREIGN = 0.4  # the least share of unknown words that can be more than the model was tested on
_FOREIGN_STEP = 0.1  # in that share: it counts as a standard deviation of the other signals does
_KNOTS, _TURNS = 200, 8


def _doubt(scores: np.ndarray) -> np.ndarray:
    return np.log(1 - scores.max(axis=1).astype(np.float64).clip(0, 1 - 1e-4))


class Scale(BaseModel):
    """From some signals to the share of fresh rows, from the training sources, that are more familiar."""

    weights: list[float]  # the fresh rows' weighted sum has a standard deviation of 1
    knots: list[float]  # evenly spaced quantiles of that sum
    limit: float  # hardly any tested row lay beyond this sum
    foreign: float = _FOREIGN  # or had a larger share of unknown words

    @classmethod
    def of(cls, fresh: np.ndarray, held_out: list[np.ndarray]) -> "Scale":
        """From the signals of fresh rows, and of each set of held-out ones. A distance comes third."""
        weights = 1 / fresh.std(axis=0).clip(1e-3)
        weights[:2] *= _WORDS_WEIGHT / ((fresh[:, :2] @ weights[:2]).std() or 1)
        weights /= (fresh @ weights).std() or 1
        count = min(_KNOTS, len(fresh))
        knots = np.quantile(fresh @ weights, np.arange(1, count + 1) / (count + 1), method="weibull")
        limit = max(np.quantile(each @ weights, 0.99) for each in held_out)
        return cls(weights=weights.tolist(), knots=knots.tolist(), limit=limit)

    def __call__(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The novelty, which keeps rising beyond the last knot; and how far each row is beyond the limit."""
        sums, step = signals @ np.array(self.weights), 1 / (len(self.knots) + 1)
        inside = np.interp(sums, self.knots, step * np.arange(1, len(self.knots) + 1))
        above, below = (sums - self.knots[-1]).clip(0), (self.knots[0] - sums).clip(0)
        return inside + step * (above / (1 + above) - below / (1 + below)), (sums - self.limit).clip(0)


class Novelties(NamedTuple):
    """An entry a row."""

    novelty: np.ndarray
    beyond: np.ndarray  # how far it lies beyond the rows that were tested; 0 if it does not
    rarity: np.ndarray  # of its words


class Novelty:
    def __init__(self, scale: Scale, arrays: Arrays) -> None:
        self.scale, self.arrays = scale, arrays
        self._prototypes = unpacked(arrays) if "prototypes" in arrays else None

    def __call__(self, words: Presence, scores: np.ndarray, vectors: np.ndarray | None) -> Novelties:
        """`vectors` are None if the model has no encoder, or there are no rows."""
        table = self.arrays["words"]
        usage = Usage(words, scores.argmax(axis=1), len(table) - 1)
        signals = [usage.rarity(table), _doubt(scores)]
        if self._prototypes is not None:
            signals.append(
                np.empty(0) if vectors is None else distances(directions(vectors), self._prototypes)
            )
        novelty, beyond = self.scale(np.column_stack(signals))
        # A model can be sure of a text in another language, and its encoder find it close to something.
        foreign = (usage.unknown(table) - self.scale.foreign).clip(0) / _FOREIGN_STEP
        least = np.where(foreign > 0, 1 - (1 - UNFAMILIAR) / (1 + foreign), 0)
        return Novelties(np.maximum(novelty, least), np.maximum(beyond, foreign), signals[0])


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
        packed, members = learn_prototypes(rows := directions(sample.vectors), sample.distinct, hidden)
        arrays, prototypes = arrays | packed, unpacked(packed)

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

    scale = Scale.of(held_out[0][:, 1:], [each[:, 1:] for each in held_out])
    scale.foreign = max(_FOREIGN, np.quantile(np.concatenate(held_out[1:] or held_out)[:, 0], 0.98))
    return Novelty(scale, arrays), scale(held_out[0][:, 1:])[0], rarity
