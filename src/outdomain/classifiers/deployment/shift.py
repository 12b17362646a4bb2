"""Whether a file is unlike every training source, and in which words.

A file from one training source, or from any mix of them, has not shifted. So a word must be commoner than in
the source that uses it most, or rarer than in the one that uses it least, and by a margin: in a large file,
any trifle would be significant.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from scipy import special

from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment.words import Presence

ALPHA = 0.01  # for the words together, and again for the unfamiliar rows
ENOUGH_ROWS = 100  # for a new source to show
_ODDS = 2  # the margin
_LEAST_SHARE = 0.05  # of a file's rows: a change in fewer is no shift
_LEAST_MOVE = 0.02  # of a class's share
_MOST_UNSEEN = 0.03  # the rate that is allowed for a word that small sources happen to lack
_LEAST_ROWS, _MOST_SOURCES = 30, 50
_MOST_WORDS = 20_000
_SHOWN = 10


class Word(BaseModel):
    word: str
    share: float  # of the file's rows that hold it
    training: float  # and of the training rows; at most this, if it is rare there


def limits(counts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest rates that a training source may have. `counts` has a row for all, then each."""
    rates, added = counts / rows[:, None], 4 / rows[:, None]  # Wilson's bounds, at two standard errors
    half = np.sqrt(added * rates * (1 - rates) + added**2 / 4)
    low, high = (((rates + added / 2 + side * half) / (1 + added)).clip(0, 1) for side in (-1, 1))
    # A small source would otherwise excuse every word that it lacks.
    high = np.maximum(high[0], np.where(counts > 1, high, 0).max(axis=0))
    return low.min(axis=0), high.clip(min(_MOST_UNSEEN, 4 / np.median(rows[1:] if rows[1:].size else rows)))


def surprise(shares: np.ndarray, limit: np.ndarray, rows: float) -> np.ndarray:
    """Minus the log of the binomial chance of so large a share, at the limit's rate. 0 within the margin."""
    count = np.maximum(shares * rows, 1e-9)
    is_beyond = (shares * (1 - limit) > _ODDS * limit * (1 - shares)) & (shares - limit > _LEAST_SHARE)
    return np.where(is_beyond, -np.log(special.betainc(count, rows - count + 1, limit).clip(1e-300)), 0)


def has_moved(share: HeldOutFigure, usual: float, rows: float, classes: int) -> bool:
    """Whether a class's share is clearly not the `usual` one. Of many, some miss their interval by luck."""
    if share.low <= usual <= share.high or abs(share.value - usual) < _LEAST_MOVE:
        return False
    own, rate = (share.value, usual) if share.value > usual else (1 - share.value, 1 - usual)
    return bool(special.betainc(own * rows, (1 - own) * rows + 1, rate) < ALPHA / classes)


def known_sources(groups: np.ndarray) -> list[np.ndarray]:
    """Masks: of every row, then of each source that is large enough to have rates. -1 is no source."""
    names, sizes = np.unique(groups[groups >= 0], return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_SOURCES]
    return [np.ones(len(groups), bool), *(groups == names[at] for at in largest if sizes[at] >= _LEAST_ROWS)]


@dataclass(frozen=True)
class Rates:
    """The share of rows that may hold each common word. The last entry stands for any other word."""

    hashes: np.ndarray  # sorted
    rates: np.ndarray  # (3, words + 1): in training, the lower limit and the upper

    @classmethod
    def of(cls, hashes: np.ndarray, counts: np.ndarray, rows: np.ndarray) -> "Rates":
        counts = np.column_stack([counts, np.zeros(len(rows))])
        rates = np.array([counts[0] / rows[0], *limits(counts, rows)])
        common = np.argsort(-rates[2], kind="stable")[: min(_MOST_WORDS, np.sum(rates[2] > rates[2, -1]))]
        common = common[counts[0, common] > 1]
        common = common[np.argsort(hashes[common])]
        rates[:, -1] = np.delete(rates, common, axis=1).max(axis=1) * [1, 0, 1]
        return cls(hashes[common].astype(np.uint32), rates[:, [*common, -1]].astype(np.float32))

    def changes(
        self, words: Presence, weights: np.ndarray, names: dict[int, str]
    ) -> tuple[list[Word], list[Word]]:
        """The words that have become commoner, and rarer. `weights` are the texts' numbers of copies."""
        rows = weights.sum() ** 2 / (weights @ weights)  # a text that is posted many times is not many rows
        own, counts = words.hashes.astype(np.uint32), words.counts(weights / weights.sum()).clip(0, 1)
        hashes = np.union1d(own, self.hashes[self.rates[1, :-1] > 0])
        shares = np.zeros(len(hashes))
        shares[np.searchsorted(hashes, own)] = counts
        places = np.where(np.isin(hashes, self.hashes), np.searchsorted(self.hashes, hashes), -1)
        usual, low, high = self.rates[:, places].astype(np.float64)
        names = names | dict(zip(own.tolist(), words.names, strict=True))
        # Words of a single row cannot be significant, so they are not counted as tests.
        needed = np.log(max(1, np.sum(shares * rows > 1.5) + np.sum(low > 0)) / ALPHA)

        def listed(surprises: np.ndarray) -> list[Word]:
            order = np.lexsort((-np.abs(shares - usual), -surprises))[
                : min(_SHOWN, np.sum(surprises > needed))
            ]
            return [
                Word(word=names.get(hashes[at], ""), share=shares[at], training=usual[at]) for at in order
            ]

        return listed(surprise(shares, high, rows)), listed(surprise(1 - shares, 1 - low, rows))


def learn_rates(words: Presence, groups: np.ndarray, random: np.random.Generator) -> tuple[Rates, bool]:
    """Also whether new sources show: whether nearly each of these has shifted, by the others' rates."""
    sources = known_sources(groups)
    kept = np.argsort(-words.counts(sources[0]), kind="stable")[: 2 * _MOST_WORDS]
    counts = np.array([words.counts(own)[kept] for own in sources])
    rows = np.array([own.sum() for own in sources])
    shows = []
    for held in range(1, len(sources) if len(sources) > 2 and rows[1:].sum() >= 0.9 * rows[0] else 0):
        sample = np.zeros(words.texts)
        sample[random.permutation(np.flatnonzero(sources[held]))[:ENOUGH_ROWS]] = 1
        common = (own := words.counts(sample)[kept]) > 1
        others, sizes = np.delete(counts[:, common], held, axis=0), np.delete(rows, held)
        others[0], sizes[0] = others[0] - counts[held, common], sizes[0] - rows[held]
        found = surprise(own[common] / sample.sum(), limits(others, sizes)[1], sample.sum())
        shows.append(found.max(initial=0) > np.log(max(1, common.sum()) / ALPHA))
    return Rates.of(words.hashes[kept], counts, rows), bool(shows and np.mean(shows) >= 0.8)
