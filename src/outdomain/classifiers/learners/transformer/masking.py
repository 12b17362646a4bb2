"""Masked-language-model training on the task's own text (Gururangan et al. 2020)."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from outdomain.classifiers.learners.transformer.loop import History, Schedule, train
from outdomain.classifiers.learners.transformer.objective import MicroBatch, Trainable
from outdomain.classifiers.learners.transformer.streams import SeedStream, interleave
from outdomain.errors import OutdomainError
from outdomain.neural.batches import Batch
from outdomain.neural.encoder import Encoder
from outdomain.neural.loading import read, read_model, read_tokenizer, write
from outdomain.neural.tokens import Ints, Tokens
from outdomain.runtime import progress

# Devlin et al. 2019: of the chosen tokens, 80% are hidden, 10% swapped at random and 10% left alone.
CHOSEN, HIDDEN, SWAPPED = 0.15, 0.8, 0.1
NEW_HEAD_RATE, NEW_HEAD_STEPS = 2e-3, 200


class MaskedModel:
    """A checkpoint with its masked-language-model head."""

    def __init__(
        self, folder: Path, name: str, max_length: int, trust_remote_code: bool, max_windows: int = 1
    ) -> None:
        config = read(transformers.AutoConfig, folder, trust_remote_code)
        refusal = OutdomainError(
            f"'{name}' cannot be adapted: this {config.model_type} model has no masked-language-model head. "
            "Set its regime to fine_tuned, or name a checkpoint that has one, such as BERT or RoBERTa."
        )
        own_code = "AutoModelForMaskedLM" in (getattr(config, "auto_map", None) or {})
        if type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING and not own_code:
            raise refusal
        self.model, missing = read_model(transformers.AutoModelForMaskedLM, folder, trust_remote_code)
        tokenizer = read_tokenizer(folder, trust_remote_code)
        # Sentence encoders, for one, are published without the head that they were pretrained with.
        self.new_head = [p for key, p in self.model.named_parameters() if key in missing]
        # ELECTRA's discriminator never had one: only its generator did.
        if tokenizer.mask_token_id is None or (self.new_head and config.model_type == "electra"):
            raise refusal
        self.encoder = Encoder(self.model.base_model, tokenizer, max_length, "mean", max_windows)

    def adapt(self, tokens: Tokens, schedule: Schedule) -> History:
        objective = Masking(self.model, self.encoder, tokens)
        if self.new_head:  # train it alone first, or its random gradients would damage the encoder
            self.model.requires_grad_(False)
            for weight in self.new_head:
                weight.requires_grad_(True)
            some = np.random.default_rng(0).permutation(len(tokens))[: NEW_HEAD_STEPS * schedule.batch_size]
            sample = tokens.take(some)
            warm_up = replace(schedule, epochs=1, learning_rate=NEW_HEAD_RATE)
            _run(Masking(self.model, self.encoder, sample), warm_up)
            self.model.requires_grad_(True)
        return _run(objective, schedule)

    def save(self, folder: Path) -> None:
        write(self.model, self.encoder.tokenizer, folder)


class _States(tuple[Tensor]):
    """An encoder's output with the last hidden state and, whatever else a head passes on, nothing."""

    def __getattr__(self, name: str) -> Tensor | None:
        return self[0] if name == "last_hidden_state" else None


class _Encoded(nn.Module):
    """Stands in for an encoder whose output is already known."""

    def forward(self, *_: Any, inputs_embeds: Tensor, **__: Any) -> _States:
        return _States([inputs_embeds])


class Masking(Trainable):
    def __init__(self, model: Any, encoder: Encoder, tokens: Tokens) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokens = tokens
        # Architectures name and arrange their heads differently. The model without its encoder is the
        # head, whatever it is called, and can be run on the chosen tokens alone.
        self.head = copy.copy(model)
        self.head._modules = {**model._modules, model.base_model_prefix: _Encoded()}
        self.special = np.zeros(len(encoder.tokenizer), dtype=bool)
        self.special[encoder.tokenizer.all_special_ids] = True
        self.words = np.flatnonzero(~self.special[: model.config.vocab_size])
        before = np.concatenate([[0], np.cumsum(~self.special[tokens.ids])])
        words = before[tokens.starts + tokens.lengths] - before[tokens.starts]
        self.chosen = np.minimum(words, np.maximum(1, np.rint(CHOSEN * words))).astype(np.int64)

    def amount(self, rows: Ints) -> float:
        return max(1, int(self.chosen[rows].sum()))

    def micro_batch(self, batch: Batch, rows: Ints, total: float, rng: np.random.Generator) -> MicroBatch:
        ids = batch.slots[0].numpy()
        picks = np.concatenate(
            [
                start + rng.permutation(np.flatnonzero(~self.special[ids[start : start + length]]))[:count]
                for (start, length), count in zip(batch.spans.T.tolist(), self.chosen[rows], strict=True)
            ]
        )
        # A graph needs as many targets for each batch of one shape. Spare ones count for nothing.
        binned = self.encoder.packs and len(batch.blocks) == 1 and batch.blocks[0].masked
        room = int(CHOSEN * len(ids)) + len(rows) if binned else max(1, len(picks))
        shares = np.full(len(picks), 1 / total, dtype=np.float32)
        targets = [np.pad(part, (0, room - len(picks))) for part in (picks, ids[picks], shares)]
        fate = rng.random(len(picks))
        ids[picks[fate < HIDDEN]] = self.encoder.tokenizer.mask_token_id
        swapped = picks[fate >= 1 - SWAPPED]
        ids[swapped] = rng.choice(self.words, len(swapped))
        return MicroBatch(batch, tuple(map(torch.from_numpy, targets)))

    def loss(self, micro: MicroBatch) -> Tensor:
        picks, targets, shares = micro.targets
        states = self.encoder.states(micro.batch, picks)
        logits = self.head(inputs_embeds=states[None]).logits.squeeze(0)
        return (functional.cross_entropy(logits, targets, reduction="none") * shares).sum()


def _run(objective: Masking, schedule: Schedule) -> History:
    history = History()
    steps = train(objective, objective.tokens, schedule, 0, history)
    total = schedule.steps(len(objective.tokens))
    interleave([(SeedStream(0, objective.encoder.device), progress(steps, "Adaptation steps", total))])
    return history
