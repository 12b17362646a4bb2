"""Fine-tuning one encoder under several seeds."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import torch

from outdomain.classifiers.learners.transformer.classifier import Classification, Head, Labelled, probe
from outdomain.classifiers.learners.transformer.loop import History, Schedule, train
from outdomain.classifiers.learners.transformer.streams import SeedStream, interleave
from outdomain.classifiers.learners.transformer.vocabulary import only_used_words
from outdomain.neural.encoder import Encoder
from outdomain.runtime import progress

MOST_SEEDS_AT_ONCE = 5
FEWEST_STEPS, MOST_EPOCHS = 200, 30


class Tuned(NamedTuple):
    seed: int
    encoder: Encoder
    head: Head
    history: History


def default_batch_size(rows: int) -> int:
    return 16 if rows < 4000 else 32


def default_epochs(rows: int, batch_size: int) -> int:
    """Fewer passes over more rows, and enough updates for few (Mosbach et al. 2021)."""
    passes = 5 if rows < 4000 else 4 if rows < 20_000 else 3 if rows < 60_000 else 2
    return min(max(passes, math.ceil(FEWEST_STEPS / math.ceil(rows / batch_size))), MOST_EPOCHS)


def default_learning_rate(encoder: Encoder, batch_size: int) -> float:
    """Lower for larger encoders. At batch size 16: 1e-4 for MiniLM-L6, 3.5e-5 for BERT-base."""
    layers: int = encoder.model.config.num_hidden_layers
    return 1e-4 * 384 / encoder.width * math.sqrt(6 / layers) * math.sqrt(min(batch_size, 64) / 16)


def seeds_at_once(encoder: Encoder, data: Labelled, schedule: Schedule) -> int:
    """One replayed step leaves much of a GPU idle, so as many seeds as fit share it."""
    if encoder.device.type != "cuda" or not encoder.packs:
        return 1
    # Weights, two moments, the best epoch, gradients in the graphs' pool and outside it, and a check's copy.
    fixed = 44 * sum(weight.numel() for weight in encoder.parameters())
    longest = int(data.tokens.lengths.max())
    tokens = schedule.batch_size * min(longest, encoder.max_length) + longest
    activations = 128 * tokens * encoder.width * int(encoder.model.config.num_hidden_layers)
    evaluation = 2**30
    torch.cuda.empty_cache()
    free: int = torch.cuda.mem_get_info(encoder.device)[0]
    return max(1, min(MOST_SEEDS_AT_ONCE, int(0.7 * free) // (fixed + activations + evaluation)))


def fine_tune(
    encoder: Encoder,
    data: Labelled,
    dev: Labelled,
    schedule: Schedule,
    smoothing: float,
    seeds: Sequence[int],
    contrast: float = 0,
) -> Iterator[Tuned]:
    """Train a copy of `encoder` for each seed. A seed's result does not depend on the other seeds."""
    head = probe(encoder, data)
    together = seeds_at_once(encoder, data, schedule)
    for first in range(0, len(seeds), together):
        tuned = [
            Tuned(seed, _copy(encoder), copy.deepcopy(head), History())
            for seed in seeds[first : first + together]
        ]
        with ExitStack() as vocabularies:
            runs = []
            for one in tuned:
                vocabularies.enter_context(only_used_words(one.encoder, data.tokens))
                objective = Classification(one.encoder, one.head, data, dev, smoothing, contrast)
                steps = train(objective, data.tokens, schedule, one.seed, one.history)
                if one is tuned[0]:
                    steps = progress(steps, "Fine-tuning steps", schedule.steps(len(data.tokens)))
                runs.append((SeedStream(one.seed, encoder.device), steps))
            interleave(runs)
        yield from tuned


def _copy(encoder: Encoder) -> Encoder:
    return copy.deepcopy(encoder, {id(encoder.tokenizer): encoder.tokenizer})
