"""`quality`: a reference-free score of one story, from four signals that each stand for one way to fail.

A language model alone rewards loops, and variety alone rewards noise, so neither is used without the other.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from outdomain.neural.causal import Floats
from outdomain.stories.text import sentence_starts, words

OPENING_WORDS = 200  # order is judged on this much, so that its gain does not grow with a story's length
RECENT_WORDS = 100  # a phrase is a repeat if it came this recently; a long story may return to it later
RECENT_SENTENCES = 3


class Scale(NamedTuple):
    centre: float
    spread: float
    weight: float


# Centres and spreads are the mean and SD over ScratchPlot's 300 stories under GPT-2, and use no ratings.
# Links count half: they tell story generators apart, but not the stories of one generator.
SCALES = {
    "fluency": Scale(-3.0, 0.7, 1),
    "order_gain": Scale(0.16, 0.12, 1),
    "variety": Scale(0.88, 0.17, 1),
    "links": Scale(0.46, 0.27, 0.5),
}


def quality(signals: Mapping[str, float | None], scales: Mapping[str, Scale] = SCALES) -> float:
    """From 0 to 1, where 0.5 is an average machine-written story. A missing signal counts as average."""
    # asinh is linear near the centre and keeps one extreme signal from deciding the score.
    total = sum(
        scale.weight * math.asinh((value - scale.centre) / scale.spread)
        for name, scale in scales.items()
        if (value := signals[name]) is not None
    )
    return 1 / (1 + math.exp(-total / 2))


def repeats(items: Sequence[Hashable], within: float = math.inf) -> list[bool]:
    """Whether each item ends a run of three that also ended at most `within` items earlier."""
    last: dict[tuple[Hashable, ...], int] = {}
    found = [False] * len(items)
    for end in range(2, len(items)):
        trigram = tuple(items[end - 2 : end + 1])
        found[end] = trigram in last and end - last[trigram] <= within
        last[trigram] = end
    return found


def fluency(tokens: Sequence[int], log_probabilities: Floats) -> float:
    """The mean log-probability of the tokens that are not copies, which a model would find too easy."""
    return float(log_probabilities[~np.array(repeats(tokens))].mean())


def variety(text: str) -> float:
    """1 for a story that repeats no phrase. The root makes its first few repeats count most."""
    return 1 - math.sqrt(np.mean(repeats([word.lower() for word in words(text)], RECENT_WORDS)))


def links(nouns: Sequence[Sequence[str]]) -> float | None:
    """The share of sentences that take up a noun from those just before (after Barzilay and Lapata 2008)."""
    linked = [
        any(set(nouns[at]) & set(before) for before in nouns[max(0, at - RECENT_SENTENCES) : at])
        for at in range(1, len(nouns))
    ]
    # Half a link is added, so that two or three sentences cannot give an extreme share.
    return (sum(linked) + 0.5) / (len(linked) + 1) if linked else None


def opening(text: str) -> list[str]:
    """The first sentences, up to OPENING_WORDS words but at least two. A lone sentence has no order."""
    sentences: list[str] = []
    length = 0
    for start, end in pairwise([*sentence_starts(text), len(text)]):
        length += len(text[start:end].split())
        if length > OPENING_WORDS and len(sentences) >= 2:
            break
        sentences.append(text[start:end].strip())
    return sentences if len(sentences) >= 2 else []


def order_gain(true: Floats, backwards: Floats) -> float:
    """How much likelier, in nats a token, the opening is than its sentences in reverse order."""
    return float((true.sum() - backwards.sum()) / len(true))
