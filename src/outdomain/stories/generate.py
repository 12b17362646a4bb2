"""Stories written by a causal language model from a genre and a prompt."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor

from outdomain.errors import OutdomainError
from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import gpu_memory, quiet
from outdomain.neural.precision import fastest
from outdomain.runtime import progress
from outdomain.stories.collection import Columns, prepare, read_prompts
from outdomain.stories.schemas import STORIES
from outdomain.stories.settings import Collection, Generation
from outdomain.tables import parquet


class _Sampler(transformers.LogitsProcessor):
    """Sampling as the argmax of logits plus Gumbel noise, which each story draws from its own stream.

    transformers samples a whole batch from one stream, so a story would change with its neighbours.
    """

    def __init__(self, settings: Generation, seeds: Sequence[int]) -> None:
        self.streams = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.warp = transformers.LogitsProcessorList(
            [
                transformers.TemperatureLogitsWarper(settings.temperature),
                transformers.TopKLogitsWarper(settings.top_k),
                transformers.TopPLogitsWarper(settings.top_p),
            ]
        )

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        uniform = torch.stack([torch.rand(scores.shape[1], generator=stream) for stream in self.streams])
        return self.warp(input_ids, scores) - (-uniform.clamp_min(1e-20).log()).log().to(scores.device)


def generate(prompts: Columns, settings: Generation) -> Columns:
    """A story for each prompt, genre and sample. Each depends on those and the seed, not on the others."""
    requests = list(
        dict.fromkeys(
            (prompt.strip(), genre, sample)
            for prompt, own in zip(prompts["prompt"], prompts["group"], strict=True)
            for genre in ([own.strip()] if own.strip() else settings.genres)
            for sample in range(settings.samples)
        )
    )
    seeds = [
        int.from_bytes(hashlib.sha256(repr((settings.seed, *key)).encode()).digest()[:7]) for key in requests
    ]
    with gpu_memory("Lower `generate.batch_size`."):
        model = LanguageModel.load(fetch(settings.model), settings.model.trust_remote_code)
        # One token that rounding changes would change the rest of a story from machine to machine.
        model = fastest(model, "float32")
        inputs = [
            settings.template.format(genre=genre, prompt=prompt).strip() for prompt, genre, _ in requests
        ]
        texts = write(model, inputs, seeds, settings)
    return {"text": texts, "prompt": [key[0] for key in requests], "group": [key[1] for key in requests]}


def write(
    model: LanguageModel, inputs: Sequence[str], seeds: Sequence[int], settings: Generation
) -> list[str]:
    """What the model writes after each input, without the input."""
    encoded = model.tokenizer(list(inputs), verbose=False)["input_ids"]
    order = sorted(range(len(inputs)), key=lambda row: len(encoded[row]))
    if not encoded[order[0]]:
        raise OutdomainError("A prompt in `generate.prompts` is empty. Fill or remove it.")
    if model.positions and (longest := len(encoded[order[-1]])) + settings.max_tokens > model.positions:
        raise OutdomainError(
            f"The longest prompt has {longest} tokens and the model takes {model.positions} in all. "
            f"Shorten the prompt, or lower `generate.max_tokens` from {settings.max_tokens}."
        )
    # The checkpoint's own decoding defaults would silently join the settings.
    own = model.model.generation_config.eos_token_id
    ends = sorted({model.end, *(own if isinstance(own, list) else [own])} - {None})
    model.model.generation_config = transformers.GenerationConfig(eos_token_id=ends, pad_token_id=model.end)
    texts: dict[int, str] = {}
    for start in progress(range(0, len(order), settings.batch_size), "Writing batches of stories"):
        rows = order[start : start + settings.batch_size]
        width = len(encoded[rows[-1]])
        # Padding is masked from attention but not from the repetition penalty, so it repeats a real token.
        ids = [encoded[row][:1] * (width - len(encoded[row])) + encoded[row] for row in rows]
        mask = [[0] * (width - len(encoded[row])) + [1] * len(encoded[row]) for row in rows]
        samplers = [_Sampler(settings, [seeds[row] for row in rows])] if settings.temperature else []
        with quiet():
            written = model.model.generate(
                input_ids=torch.tensor(ids, device=model.device),
                attention_mask=torch.tensor(mask, device=model.device),
                do_sample=False,
                max_new_tokens=settings.max_tokens,
                repetition_penalty=settings.repetition_penalty,
                logits_processor=transformers.LogitsProcessorList(samplers),
            )
        decoded = model.tokenizer.batch_decode(written[:, width:], skip_special_tokens=True)
        texts.update(zip(rows, decoded, strict=True))
    return [texts[row] for row in range(len(inputs))]


def write_generated(output: Path, collection: Collection) -> None:
    assert collection.generate is not None
    parquet.write(prepare(generate(read_prompts(collection), collection.generate)), output, STORIES)
