"""Fine-tuning a causal language model to predict objects. It needs only torch, transformers and NumPy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from outdomain.errors import OutdomainError
from outdomain.neural.causal import Example, LanguageModel, Targets
from outdomain.neural.dropout import replace_dropout
from outdomain.neural.trie import Trie
from outdomain.runtime import progress
from outdomain.stories.transfer import losses
from outdomain.stories.transfer.objects import likelihoods

if TYPE_CHECKING:
    from outdomain.stories.settings import Loss, Tuning


class Step(NamedTuple):
    epoch: float
    loss: float | None
    held_out_likelihood: float | None


def token_losses(
    model: LanguageModel, trie: Trie, batch: Sequence[Example], loss: Loss, settings: Tuning
) -> Tensor:
    """The loss on each target token of the examples in `trie`. Contexts have none."""
    targets, inputs = Targets.of(trie, batch, model.device), trie.inputs(model.device)
    table = model.model.get_input_embeddings()
    embedded = table(inputs.pop("input_ids"))  # (1, nodes, width)

    def predicted(embeddings: Tensor) -> Tensor:
        with model.mixed_precision():
            logits, _ = model.logits(targets.nodes, inputs_embeds=embeddings, **inputs, use_cache=False)
        return logits.log_softmax(1)[targets.rows]  # (target tokens, vocabulary)

    clean = predicted(embedded)
    if loss == "js":
        return losses.jensen_shannon(clean, targets.tokens)
    if loss == "wasserstein":
        return losses.wasserstein(clean, targets.tokens, table.weight)
    if loss == "kl":
        return losses.kl(clean, targets.tokens)
    noisy = predicted(embedded + settings.r3f_noise * torch.randn_like(embedded))
    return losses.kl(clean, targets.tokens) + settings.r3f_weight * losses.symmetric_kl(clean, noisy)


def tune(
    model: LanguageModel,
    training: Sequence[Example],
    held_out: Sequence[Example],
    loss: Loss,
    settings: Tuning,
    seed: int,
) -> list[Step]:
    """Tune `model` in place. The held-out examples are watched, and decide nothing."""

    def watch() -> float | None:
        model.model.eval()
        with model.mixed_precision():
            return float(likelihoods(model, held_out).mean()) if held_out else None

    replace_dropout(model.model)
    optimiser = torch.optim.AdamW(
        model.model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    shuffler = np.random.default_rng(seed)
    steps = math.ceil(len(training) / settings.batch_size)  # in an epoch
    history = [Step(0, None, watch())]
    with torch.random.fork_rng(devices=[model.device] if model.device.type == "cuda" else []):
        torch.manual_seed(seed)
        for step in progress(range(settings.epochs * steps), f"Tuning with the {loss} loss"):
            if step % steps == 0:
                batches = np.array_split(shuffler.permutation(len(training)), steps)
                model.model.train()
            batch = [training[row] for row in batches[step % steps]]
            tokens, total = sum(len(example.target) for example in batch), 0.0
            for trie in model.merge(batch):
                part = token_losses(model, trie, batch, loss, settings).sum() / tokens
                part.backward()
                total += part.item()
            if not math.isfinite(total):
                raise OutdomainError(
                    f"Tuning diverged at step {step + 1}. Lower stories.tuning.learning_rate."
                )
            optimiser.step()
            optimiser.zero_grad()
            history.append(Step((step + 1) / steps, total, None if (step + 1) % steps else watch()))
    return history
