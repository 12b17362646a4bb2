"""Measures that count what is on the page."""

import statistics
from collections.abc import Sequence
from functools import cache

import pyphen

from outdomain.stories.text import words


def counts(text: str, sentences: int) -> dict[str, int]:
    """`letters` includes digits, and is what the paper calls tokens. `characters` leaves out spaces."""
    return {
        "words": len(words(text)),
        "letters": sum(map(str.isalnum, text)),
        "characters": len(text) - text.count(" "),
        "sentences": sentences,
    }


@cache
def _hyphenation() -> pyphen.Pyphen:
    return pyphen.Pyphen(lang="en_US")


def flesch(text: str, sentences: int) -> float:
    """Reading ease (Flesch 1948), with syllables counted from a hyphenation dictionary."""
    found = words(text)
    parts = (part for word in found for part in word.lower().split("-"))
    syllables = sum(len(_hyphenation().positions(part)) + 1 for part in parts)
    return 206.835 - 1.015 * len(found) / sentences - 84.6 * syllables / len(found)


def burstiness(lengths: Sequence[int]) -> float | None:
    """The sample standard deviation of the sentences' lengths."""
    return statistics.stdev(lengths) if len(lengths) > 1 else None
