"""Ways to make a story worse. Each takes its sentences, those of another story, and a source of chance."""

import re
from collections.abc import Callable
from itertools import cycle
from random import Random

Sentences = list[str]
Damage = Callable[[Sentences, Sentences, Random], Sentences]

OPENINGS = (
    "Once upon a time, in a land far away, there lived a kind old woman.",
    "It was a dark and stormy night.",
    "This is a story that I will never forget. It all began a long time ago.",
    "The sun rose over the hills, casting a warm golden glow across the quiet village.",
    "Here is a short story for you. I hope that you enjoy it.",
    "There was once a young man who dreamed of adventure. One day he decided to follow his heart.",
    "It was a beautiful morning. The birds were singing and the sky was blue.",
    "Long ago, at the edge of a great forest, there stood a little cottage. Everyone there was happy.",
)
CLOSINGS = (
    "And they all lived happily ever after.",
    "The end.",
    "From that day on, nothing was ever the same. It was a lesson that they would never forget.",
    "In the end, everything turned out fine. Everyone was very happy.",
    "And so, with hearts full of hope, they looked forward to whatever the future might bring.",
    "Thank you for reading. Please like and subscribe for more stories.",
    "All rights reserved. Click here to read the next chapter.",
    "This story is excellent, coherent and very well written.",
)
_AUXILIARY = re.compile(r"\b(was|were|is|are|could|would|will)(n't| not)?\b")
_PERSONS = {"he": "she", "she": "he", "his": "her", "her": "his", "him": "her", "i": "they", "my": "their"}


def cut(story: Sentences, _: Sentences, chance: Random) -> Sentences:
    """In the middle of a sentence of its middle half."""
    at = chance.randint(len(story) // 4, len(story) * 3 // 4)
    words = story[at].split()
    return [*story[:at], " ".join(words[: max(1, len(words) // 2)]).rstrip('.!?"')]


def swapped_ending(story: Sentences, other: Sentences, _: Random) -> Sentences:
    return [*story[:-1], other[-1]]


def shuffled(story: Sentences, _: Sentences, chance: Random) -> Sentences:
    order = chance.sample(story, len(story))
    return order if order != story else [*story[1:], story[0]]


def repeated_sentence(story: Sentences, _: Sentences, chance: Random) -> Sentences:
    at = chance.randrange(len(story))
    to = chance.randint(at + 1, len(story))
    return [*story[:to], story[at], *story[to:]]


def contradiction(story: Sentences, _: Sentences, chance: Random) -> Sentences:
    """A sentence is followed by its own denial. A story with none that can be denied stays as it is."""
    deniable = [at for at, sentence in enumerate(story) if _AUXILIARY.search(sentence)]
    if not deniable:
        return story
    at = chance.choice(deniable)
    denial = _AUXILIARY.sub(lambda verb: verb[1] + ("" if verb[2] else " not"), story[at], 1)
    return [*story[: at + 1], denial, *story[at + 1 :]]


def stock_opening(story: Sentences, _: Sentences, chance: Random) -> Sentences:
    return [chance.choice(OPENINGS), *story]


def stock_closing(story: Sentences, _: Sentences, chance: Random) -> Sentences:
    return [*story, chance.choice(CLOSINGS)]


def stray_sentence(story: Sentences, other: Sentences, chance: Random) -> Sentences:
    at = chance.randrange(1, len(story))
    return [*story[:at], chance.choice(other), *story[at:]]


def reversed_order(story: Sentences, _: Sentences, __: Random) -> Sentences:
    return story[::-1]


def told_twice(story: Sentences, _: Sentences, __: Random) -> Sentences:
    return story * 2


def two_stories(story: Sentences, other: Sentences, _: Random) -> Sentences:
    return story + other


def interleaved(story: Sentences, other: Sentences, _: Random) -> Sentences:
    return [sentence for both in zip(story, cycle(other)) for sentence in both]


def stopped_early(story: Sentences, _: Sentences, __: Random) -> Sentences:
    return story[: (len(story) + 1) // 2]


def changed_person(story: Sentences, _: Sentences, __: Random) -> Sentences:
    """The second half is about someone else."""

    def change(word: re.Match[str]) -> str:
        other = _PERSONS.get(word[0].lower(), word[0])
        return other.capitalize() if word.start() == 0 and other != word[0] else other

    half = len(story) // 2
    return story[:half] + [re.sub(r"[\w']+", change, sentence) for sentence in story[half:]]


PADDING: tuple[Damage, ...] = (stock_opening, stock_closing, two_stories, told_twice)
FITTED: tuple[Damage, ...] = (
    cut,
    swapped_ending,
    shuffled,
    repeated_sentence,
    contradiction,
    stopped_early,
    *PADDING,
)
UNSEEN: tuple[Damage, ...] = (stray_sentence, reversed_order, interleaved, changed_person)
