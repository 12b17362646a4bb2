"""How unlike the training text a row is: by its words, and by its meaning if the model has an encoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from outdomain.classifiers.deployment.words import Presence
from outdomain.corpora.words import mix

UNFAMILIAR = 0.95  # so one fresh row in twenty is
PLAIN = 0.5  # a row whose words are more familiar than this is not worth running an encoder for
_NEIGHBOURS = 3  # in a prototype: it is no one text's vector
_MOST_PROTOTYPES, _MOST_NEIGHBOURS = 8192, 16_384
_MOST_CELLS = 2**21
_AT_ONCE = 256
_WORDS_WEIGHT = 0.4  # beside the distance, each in its own standard deviations
_KNOTS = 200

Arrays = dict[str, np.ndarray]


def _cells(words: Presence, classes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each entry, where a table counts its word: in any class, and in its text's class."""
    hashes = words.hashes[words.word]
    within = hashes | (classes[words.text].astype(np.uint64) + np.uint64(1)) << np.uint64(32)
    return (mix(hashes) % size).astype(np.int64), (mix(within) % size).astype(np.int64)


def _word_table(words: Presence, classes: np.ndarray, chosen: np.ndarray, size: int) -> np.ndarray:
    """How many of the chosen texts hold each word, and then their number. Many words share each cell."""
    cells = np.concatenate([each[chosen[words.text]] for each in _cells(words, classes, size)])
    return np.append(np.bincount(cells, minlength=size), chosen.sum()).clip(0, 2**16 - 1).astype(np.uint16)


def _rarity(table: np.ndarray, words: Presence, classes: np.ndarray) -> np.ndarray:
    """From 0 to 1: how seldom training rows of a text's class use its words. Rare words count for more."""
    anywhere, within = (table[cells] + 1.0 for cells in _cells(words, classes, len(table) - 1))
    weights = np.log((table[-1] + 2.0) / anywhere).clip(1e-3)
    total = np.bincount(words.text, weights, words.texts)
    rare = np.bincount(words.text, weights / np.sqrt(within), words.texts)
    return np.where(total > 0, rare / total.clip(1e-9), 1)


def _doubt(scores: np.ndarray) -> np.ndarray:
    return np.log(1 - scores.max(axis=1).astype(np.float64).clip(0, 1 - 1e-4))


def _directions(vectors: np.ndarray, centre: np.ndarray | float = 0) -> np.ndarray:
    moved = np.asarray(vectors - centre, np.float32)
    return moved / np.linalg.norm(moved, axis=1, keepdims=True).clip(1e-9)


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _AT_ONCE) for start in range(0, max(count, 1), _AT_ONCE)]


def _distances(directions: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    nearest = [(directions[own] @ prototypes.T).max(axis=1, initial=-1) for own in _blocks(len(directions))]
    return 1 - np.concatenate(nearest)


def _members(directions: np.ndarray, seeds: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """For each seed, the rows of the pool that are nearest to it."""
    among, found = directions[pool], []
    for own in _blocks(len(seeds)):
        cosines, nearest = directions[seeds[own]] @ among.T, []
        for _ in range(_NEIGHBOURS):
            nearest.append(cosines.argmax(axis=1))
            cosines[np.arange(len(cosines)), nearest[-1]] = -2
        found.append(pool[np.column_stack(nearest)])
    return np.concatenate(found)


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


@dataclass(frozen=True)
class Probes:
    """Tested rows that are kept out of the index at first, to show how novel a fresh row is."""

    rows: np.ndarray
    scores: np.ndarray
    sources: np.ndarray | None  # of every row of the corpus, if sources were held out
    hidden: np.ndarray  # whether each row of the corpus is a probe, or a twin of one


class Novelty:
    def __init__(self, scales: Scales, arrays: Arrays) -> None:
        self.scales, self.arrays = scales, arrays
        self._prototypes = _directions(arrays["prototypes"]) if scales.meaning else None

    def __call__(
        self,
        words: Presence,
        scores: np.ndarray,
        embed: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    ) -> tuple[np.ndarray, np.ndarray]:
        """As a `Scale`. `embed` takes a mask of rows, and gives a mask that holds it, with vectors."""
        signals = np.column_stack(
            [_rarity(self.arrays["words"], words, scores.argmax(axis=1)), _doubt(scores)]
        )
        novelty, beyond = self.scales.words(signals)
        if self.scales.meaning and self._prototypes is not None:
            embedded, vectors = embed(novelty >= PLAIN)
            if embedded.any():
                distances = _distances(_directions(vectors, self.arrays["centre"]), self._prototypes)
                signals = np.column_stack([signals[embedded], distances])
                novelty[embedded], beyond[embedded] = self.scales.meaning(signals)
        return novelty, beyond


def learn_novelty(
    words: Presence, classes: np.ndarray, vectors: np.ndarray | None, distinct: np.ndarray, probes: Probes
) -> tuple[Novelty, np.ndarray]:
    """The index, and the probes' novelty. `distinct` lists a row for each text, in random order."""
    size = int(min(_MOST_CELLS, 2 ** np.ceil(np.log2(16 * len(words.hashes) + 16))))
    arrays = {"words": _word_table(words, classes, np.ones(words.texts, bool), size)}
    answered = classes.copy()
    answered[probes.rows] = probes.scores.argmax(axis=1)
    if vectors is not None:
        arrays["centre"] = np.asarray(vectors.mean(axis=0), np.float32)
        directions, hidden = _directions(vectors, arrays["centre"]), probes.hidden[distinct]
        pool = distinct[~hidden][:_MOST_NEIGHBOURS]
        members = _members(directions, pool[:_MOST_PROTOTYPES], pool)
        rest = distinct[hidden][: _MOST_PROTOTYPES - len(members)]
        every = np.concatenate([members, _members(directions, rest, distinct[:_MOST_NEIGHBOURS])])
        means = sum(directions[column] for column in every.T)
        arrays["prototypes"] = np.round(127 * means / np.abs(means).max(axis=1, keepdims=True).clip(1e-9))
        arrays["prototypes"] = arrays["prototypes"].astype(np.int8)
        prototypes = _directions(arrays["prototypes"][: len(members)])

    def signals(known: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Of some probes, if only the `known` rows had been trained on."""
        rows, table = probes.rows[own], _word_table(words, classes, known & ~probes.hidden, size)
        found = [_rarity(table, words, answered)[rows], _doubt(probes.scores[own])]
        if vectors is not None:
            found.append(_distances(directions[rows], prototypes[known[members].all(axis=1)]))
        return np.column_stack(found)

    fresh = signals(np.ones(words.texts, bool), np.ones(len(probes.rows), bool))
    unseen = [fresh]
    if probes.sources is not None and len(turns := np.unique((turn := probes.sources % 8)[probes.rows])) > 1:
        unseen += [signals(turn != each, turn[probes.rows] == each) for each in turns]
    units = 1 / fresh.std(axis=0).clip(1e-3)
    scales = [Scale.of(fresh[:, :2], units[:2])]
    if vectors is not None:
        scales.append(Scale.of(fresh, np.append(_WORDS_WEIGHT * np.array(scales[0].weights), units[2])))
    for scale in scales:
        sums = [each[:, : len(scale.weights)] @ np.array(scale.weights) for each in unseen]
        scale.limit = max(float(np.quantile(each, 0.99)) for each in sums)
    novelty = scales[-1](fresh)[0]
    return Novelty(Scales(**dict(zip(("words", "meaning"), scales, strict=False))), arrays), novelty
