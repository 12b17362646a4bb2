"""What three fixed models make of a story: the evidence that `quality` weighs."""

import math
import re
import statistics
import string
import zlib
from collections.abc import Hashable, Sequence
from functools import cache
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from outdomain import runtime
from outdomain.neural.batches import Batch, by_length, within_budget
from outdomain.neural.causal import Example, Floats
from outdomain.neural.checkpoints import fetch
from outdomain.neural.encoder import CPU_TOKENS, Encoder
from outdomain.neural.llama import Llama
from outdomain.neural.precision import drop_unpacked, fastest
from outdomain.settings import Precision
from outdomain.stories.measures.similarity import unit_vectors
from outdomain.stories.settings import QUALITY_ENCODER, QUALITY_LANGUAGE_MODEL, QUALITY_SENTENCE_ENCODER
from outdomain.stories.text import sentences, with_capitals, words
from outdomain.tables import limits

ENCODER_LAYERS, ENCODER_WINDOW = 8, 256  # later layers serve the encoder's own task, and tell less
PROMPT_WORDS = 60
NO_CONTEXT = "That was how it began."  # a sentence is read after this, to learn what its story adds
# Besides the last, so many sentences are read alone, and each for so many tokens.
SAMPLED, SAMPLED_TOKENS, ENDING_TOKENS = 5, 12, 32
COPY = -4.0  # the most that a copied token counts for: a model would find it too easy
RECENT_WORDS = 30
NEAREST, NEAR = 3, 0.6  # so many sentences give a story its focus, and none counts for a higher cosine
ENOUGH_WORDS = 25  # length counts up to here, and no further

_CLOSED = re.compile(r"[.!?][\"')\]*_]*$")
_STOP = re.compile(r"[\"')]*[.!?]+[\"')]*")
_MARKS = re.compile(f"\u0120?[{re.escape(string.punctuation)}]+")  # U+0120 spells a space in a token


class Story(NamedTuple):
    """Tidied, with at least one word."""

    text: str
    prompt: str | None = None

    def parts(self) -> list[str]:
        """The prompt, or nothing, and then each sentence, with the spaces that join them."""
        prompt, (first, *rest) = self.prompt or "", sentences(closed(with_capitals(self.text)))
        rest = [f" {sentence}" for sentence in rest]
        if self.text.casefold().startswith(prompt.casefold()):
            return ["", first, *rest]
        return [closed(" ".join(prompt.split()[-PROMPT_WORDS:])), f" {first}", *rest]


class Likelihoods(NamedTuple):
    """A language model's log-probabilities for a story."""

    tokens: list[list[int]]  # of each of its parts
    in_context: Floats  # for every token
    alone: dict[int, Floats]  # for the first tokens of some parts, without those before
    stop: float  # of a sentence ending after the story's last word


class Evidence(NamedTuple):
    signals: dict[str, float | None]
    vector: NDArray[np.float32]


def is_closed(text: str) -> bool:
    return bool(_CLOSED.search(text[-20:]))


def closed(text: str) -> str:
    """Every text is read with a last stop, so that adding or dropping one changes nothing."""
    return text if is_closed(text) else text.rstrip(" ,;:-") + "."


def repeats(items: Sequence[Hashable], run: int, within: float = math.inf) -> NDArray[np.bool_]:
    """Whether each item ends a run that also ended at most `within` items earlier."""
    last: dict[tuple[Hashable, ...], int] = {}
    found = np.zeros(len(items), bool)
    for end in range(run - 1, len(items)):
        gram = tuple(items[end - run + 1 : end + 1])
        found[end] = gram in last and end - last[gram] <= within
        last[gram] = end
    return found


def sampled(parts: Sequence[str]) -> dict[int, int]:
    """The sentences to read alone, and for how many tokens. They are drawn by their own text from the whole
    story, so an edit elsewhere leaves the draw as it was."""
    following = range(1 if parts[0] else 2, len(parts))
    drawn = sorted(following[:-1], key=lambda at: zlib.crc32(parts[at].strip().encode()))[:SAMPLED]
    return dict.fromkeys(drawn, SAMPLED_TOKENS) | dict.fromkeys(following[-1:], ENDING_TOKENS)


def signals(story: Story, read: Likelihoods, topics: NDArray[np.float32]) -> dict[str, float | None]:
    """Each is higher for a better story. A lone sentence with no prompt has no cohesion, ending or focus.

    `topics` has a unit vector for the prompt, if there is one, and for each sentence.
    """
    starts = np.cumsum([0, *map(len, read.tokens)])
    copied = repeats([token for part in read.tokens for token in part], 3)
    own = np.where(copied, read.in_context.clip(max=COPY), read.in_context)[starts[1] :]
    gains = {}
    for at, alone in read.alone.items():
        span = slice(starts[at], starts[at] + len(alone))
        gains[at] = float(((read.in_context[span] - alone).clip(-3, 3) * ~copied[span]).mean())
    found = [word.lower() for word in words(story.text)]
    nearest = np.sort(topics[1:] @ topics[0])[-NEAREST:]
    # Gains and cosines have a ceiling, since sentences that merely echo each other would pass it.
    return {
        "fluency": float(own.sum()) / len(closed(story.text)),
        "cohesion": min(statistics.fmean(gains.values()), 1.0) if gains else None,
        "variety": 1 - float(repeats(found, 1, RECENT_WORDS).mean()),
        "ending": min(gains[max(gains)], 0.5) if gains else None,
        "focus": float(nearest.clip(max=NEAR).mean()) if len(nearest) else None,
        "finish": float(np.interp(read.stop, (-6, -2), (0, 1))),
        "substance": min(len(found) / ENOUGH_WORDS, 1.0),
    }


class Reader:
    def __init__(self, language_model: Llama, encoder: Encoder, precision: Precision) -> None:
        self.model, self.encoder, self.precision = language_model, encoder, precision
        vocabulary = language_model.tokenizer.get_vocab()
        self.stops = sorted(token for piece, token in vocabulary.items() if _STOP.fullmatch(piece))
        self.marks = {token for piece, token in vocabulary.items() if _MARKS.fullmatch(piece)}
        self.no_context = [language_model.start, *language_model.encode([NO_CONTEXT])[0]]

    def read(self, stories: Sequence[Story]) -> list[Evidence]:
        parts = [story.parts() for story in stories]
        found = map(signals, stories, self.likelihoods(parts), self.topics(parts))
        return list(map(Evidence, found, self.vectors(parts)))

    def likelihoods(self, stories: Sequence[Sequence[str]]) -> list[Likelihoods]:
        tokens = list(map(self.model.encode, stories))
        windows = [self.model.windows([token for part in story for token in part]) for story in tokens]
        apart = [
            {at: Example(self.no_context, story[at][:most]) for at, most in sampled(parts).items()}
            for parts, story in zip(stories, tokens, strict=True)
        ]
        whole = iter(self.model.watch([window for story in windows for window in story], self.stops))
        alone = iter(self.model.log_probabilities([one for story in apart for one in story.values()]))
        found = []
        for story, own, some in zip(tokens, windows, apart, strict=True):
            scores, stops = np.concatenate([next(whole) for _ in own], 1)
            marks = len(list(takewhile(self.marks.__contains__, story[-1][::-1])))
            found.append(Likelihoods(story, scores, {at: next(alone) for at in some}, stops[-max(marks, 1)]))
        return found

    def topics(self, stories: Sequence[Sequence[str]]) -> list[NDArray[np.float32]]:
        told = [[part.strip() for part in story if part] for story in stories]
        vectors = unit_vectors(list(chain(*told)), QUALITY_SENTENCE_ENCODER, self.precision)
        return np.split(vectors, np.cumsum(list(map(len, told)))[:-1])

    @torch.inference_mode()
    def vectors(self, stories: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """The mean state of each story's own tokens, without its prompt's and the special ones."""
        encoder = self.encoder
        windows = encoder.tokenize(list(map("".join, stories))).split(np.arange(len(stories)))
        lengths = windows.tokens.lengths
        # A prompt of unusually long words may fill whole windows.
        prompts = encoder.tokenize([parts[0] for parts in stories])
        before = np.cumsum(lengths - 2) - (lengths - 2)
        before -= before[np.searchsorted(windows.texts, windows.texts)]
        skipped = ((prompts.lengths - 2 * prompts.windows)[windows.texts] - before).clip(0, lengths - 2)
        sums = torch.zeros(len(stories), encoder.width)
        for run in within_budget(lengths, CPU_TOKENS):
            batch = Batch.of(windows.tokens, run, by_length(lengths[run], 0), encoder.pad_id)
            states = encoder.states(batch.to(encoder.device)).float().cpu()
            for window, start, length in zip(run, *batch.spans.tolist(), strict=True):
                sums[windows.texts[window]] += states[start + 1 + skipped[window] : start + length - 1].sum(0)
        return (sums.numpy() / np.bincount(windows.texts, lengths - 2 - skipped)[:, None]).astype(np.float32)


@cache
def reader(precision: Precision) -> Reader:
    model = fastest(Llama.load(fetch(QUALITY_LANGUAGE_MODEL)), precision)
    drop_unpacked(model.body)
    encoder = Encoder.load(fetch(QUALITY_ENCODER), ENCODER_WINDOW, "mean", max_windows=limits.TEXT)
    del encoder.model.encoder.layer[ENCODER_LAYERS:]
    encoder = fastest(encoder.to(runtime.device()), precision)
    drop_unpacked(encoder)
    return Reader(model, encoder, precision)
