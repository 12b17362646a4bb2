"""Making a final model's reference, from its corpus and its answers on held-out rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from outdomain.classifiers.deployment import shift
from outdomain.classifiers.deployment.confidence import Calibration, cross_fitted
from outdomain.classifiers.deployment.novelty import UNFAMILIAR, Sample, learn_novelty
from outdomain.classifiers.deployment.reference import Figures, Reference, slots
from outdomain.classifiers.deployment.review import trade_off
from outdomain.classifiers.deployment.scale import factor, sharpened
from outdomain.classifiers.deployment.tested import Tested, marks, most_rows
from outdomain.classifiers.deployment.words import CHARACTERS, Presence
from outdomain.corpora.duplicates import canonical, codes, families

_MOST_ROWS = 40_000
_PROBES, _HIDDEN_SHARE = 2000, 0.2
_SLOTS_A_ROW, _MOST_SLOTS = 16, 2**24
_COMMON_ROWS = 20  # that hold a word, for the model to keep its spelling


def _hidden(family: np.ndarray, among: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """Whole families, each with a row `among` those, that make up a fifth of the rows or `most` of them."""
    sizes = np.bincount(family)
    order = random.permutation(np.unique(family[among]))
    count = np.searchsorted(np.cumsum(sizes[order]), min(most, _HIDDEN_SHARE * len(family)), "right")
    return np.isin(family, order[: max(1, count)])


def _families(texts: pl.Series) -> np.ndarray:
    """Of twins. One that has swallowed much of the corpus could not be held out, so it is broken up."""
    family = families(texts)
    is_vast = np.bincount(family)[family] > max(1, len(family) / 20)
    return np.where(is_vast, family.max() + 1 + np.arange(len(family)), family)


def _rarest(truth: np.ndarray) -> np.ndarray:
    """Each row's class. Of several labels, the rarest says most of its words."""
    order = np.argsort(truth.sum(axis=0), kind="stable")
    return order[truth[:, order].argmax(axis=1)]


def _chance(tested: Tested, random: np.random.Generator) -> float:
    same = random.permutation(tested.answers) == tested.truth
    return float(same.reshape(len(same), -1).all(axis=1).mean())


def learn_reference(
    corpus: pl.DataFrame,
    labels: np.ndarray,
    tested: Tested,
    scale: float | None = None,
    embed: Callable[[np.ndarray], np.ndarray] | None = None,
    rehearse: Callable[[np.ndarray], Tested] | None = None,
    text: bool = True,
) -> Reference:
    """`corpus` has each row's `text` and `group`, and `scale` is that of the final model's scores.

    `embed` gives the vectors of the rows at some positions. `rehearse` trains the model without them, and
    tests it on them.
    """
    random, classes = np.random.default_rng(0), tested.scores.shape[1]
    some = random.permutation(tested.rows)[:_PROBES]
    sample = np.union1d(some, random.permutation(len(corpus))[: _MOST_ROWS - len(some)])
    texts = corpus["text"].gather(sample).str.head(CHARACTERS)
    groups = (corpus["group"].rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()[sample]
    words, family = Presence.of(texts), _families(texts)

    is_sampled = np.isin(tested.rows, sample)
    places, truth = np.searchsorted(sample, tested.rows[is_sampled]), marks(labels[sample], classes)
    hidden, rarity = _hidden(family, places, _PROBES, random), np.full(len(tested.rows), np.nan)
    novelty, fresh, rarity[is_sampled] = learn_novelty(
        Sample(
            words=words,
            classes=_rarest(truth),
            vectors=embed(sample) if embed else None,
            distinct=random.permutation(np.unique(codes(canonical(texts)), return_index=True)[1]),
            hidden=hidden,
            sources=groups if tested.unit == "source" else None,
            tested=places,
            scores=tested.scores[is_sampled],
        )
    )
    each = np.array(shift.known_sources(groups[places[hidden[places]]]))
    unfamiliar = np.maximum(each @ (fresh > UNFAMILIAR).astype(int), (1 - UNFAMILIAR) * each.sum(axis=1))

    rates, sources_show = shift.learn_rates(words, groups, random)
    is_common = np.isin(words.hashes, rates.hashes[rates.rates[1, :-1] > 0.01]) & text
    is_common &= words.counts(np.ones(len(sample))) >= _COMMON_ROWS

    familiar = None
    if rehearse and sources_show and tested.unit == "source":
        seen = rehearse(sample[_hidden(family, np.arange(len(sample)), most_rows(classes), random)])
        seen = replace(seen, scores=sharpened(seen.scores, factor(seen.scale, tested.scale)))
        familiar = Calibration.of(seen, cross_fitted(seen))

    confidence = cross_fitted(tested)
    figures = Figures(
        text=text,
        unit=tested.unit,
        sharpening=factor(scale, tested.scale),
        held_out=Calibration.of(tested, confidence, rarity),
        familiar=familiar,
        chance=_chance(tested, random),
        shares=truth.mean(axis=0).tolist(),
        steps=trade_off(tested, confidence),
        novelty=novelty.scale,
        unfamiliar_limit=shift.limits(unfamiliar[:, None], each.sum(axis=1))[1][0],
        common_words=dict(zip(words.hashes[is_common].tolist(), words.names.filter(is_common), strict=True)),
    )
    taken = np.zeros(min(_MOST_SLOTS, _SLOTS_A_ROW * len(corpus)), bool)
    taken[slots(corpus["text"], len(taken))] = True
    return Reference(figures, novelty, rates, taken)
