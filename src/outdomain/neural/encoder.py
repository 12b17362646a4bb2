"""Any Hugging Face encoder as a function from texts to one vector each."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from outdomain.neural import packed
from outdomain.neural.batches import FILLER, Batch, by_length, within_budget
from outdomain.neural.dropout import replace_dropout
from outdomain.neural.loading import read_model, read_tokenizer, write
from outdomain.neural.precision import PROBES, prepacked, same_vectors
from outdomain.neural.tokens import Ints, Tokens, tokenize

Pooling = Literal["mean", "cls"]

# Tokens in a pass: a CPU's caches favour small ones, a GPU needs large ones to be kept busy.
CPU_TOKENS, GPU_TOKENS = 1024, 16384


class Encoder(nn.Module):
    """A text longer than `max_length` tokens is read in up to `max_windows` windows."""

    def __init__(
        self, model: Any, tokenizer: Any, max_length: int, pooling: Pooling, max_windows: int = 1
    ) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = tokenizer
        self.max_length = min(max_length, _window(model, tokenizer))
        self.max_windows = max_windows
        self.pooling = pooling
        self.dtype = torch.float32  # of the matrix products
        self.packs = packed.supports(model)
        # XLNet puts its class token last, and only the last token of a decoder sees the text.
        self.class_token_leads = self.packs or tokenizer("a").input_ids[0] == tokenizer.cls_token_id
        if self.packs and hasattr(model, "pooler"):
            model.pooler = None
        replace_dropout(model)
        self.eval()

    @classmethod
    def load(
        cls,
        folder: Path,
        max_length: int,
        pooling: Pooling,
        trust_remote_code: bool = False,
        max_windows: int = 1,
    ) -> "Encoder":
        model, _ = read_model(transformers.AutoModel, folder, trust_remote_code)
        return cls(model, read_tokenizer(folder, trust_remote_code), max_length, pooling, max_windows)

    def converted(self, dtype: torch.dtype) -> Self:
        clone = copy.copy(self)
        clone._modules = {"model": (packed.fused if self.packs else prepacked)(self.model, dtype)}
        clone.dtype = dtype
        return clone

    def frozen(self) -> Self:
        """This encoder for inference in the midst of training, until its weights next change."""
        return (
            self if self.dtype == torch.float32 or self.device.type != "cpu" else self.converted(self.dtype)
        )

    def agrees_with(self, exact: Self) -> bool:
        tokens = self.tokenize(PROBES)
        return same_vectors(self.vectors(tokens), exact.vectors(tokens))

    def save(self, folder: Path) -> None:
        write(self.model, self.tokenizer, folder)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def width(self) -> int:
        return int(self.model.config.hidden_size)

    @property
    def pad_id(self) -> int:
        return int(self.tokenizer.pad_token_id or 0)

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        return tokenize(self.tokenizer, texts, self.max_length, self.max_windows)

    def states(self, batch: Batch, keep: Tensor | None = None) -> Tensor:
        """The last hidden state of the slots in `keep`, or of all: (slots, hidden)."""
        if self.packs:
            return packed.forward(
                self.model, batch, keep, self.dtype if batch.slots.is_cpu else torch.float32
            )
        hidden = torch.cat([block.flatten(0, 1) for block in self._padded(batch)])
        return hidden if keep is None else hidden.index_select(0, keep)

    def _padded(self, batch: Batch) -> list[Tensor]:
        """The model's own forward pass, a block at a time. Each row must hold one text."""
        ids, types, _, owners = (batch.cut(row) for row in batch.slots)
        is_xlnet = self.model.config.model_type == "xlnet"
        outputs = []
        for block_ids, block_types, block_owners in zip(ids, types, owners, strict=True):
            inputs = {"input_ids": block_ids, "attention_mask": (block_owners != FILLER).long()}
            # XLNet was trained with a type of its own for <cls>.
            if is_xlnet or "token_type_ids" in self.tokenizer.model_input_names:
                inputs["token_type_ids"] = block_types
            outputs.append(self.model(**inputs)[0])
        return outputs

    def forward(self, batch: Batch) -> Tensor:
        """One float32 vector for each window in the batch: (windows, hidden)."""
        starts, lengths = batch.spans
        if self.pooling == "cls":
            return self.states(batch, starts if self.class_token_leads else starts + lengths - 1).float()
        hidden = self.states(batch).float()
        owned = batch.slots[3] == torch.arange(len(lengths), device=hidden.device)[:, None]
        with torch.autocast(hidden.device.type, enabled=False):
            return owned.float() @ hidden / lengths[:, None]

    @torch.no_grad()
    def vectors(self, tokens: Tokens, rows: Ints | None = None) -> Tensor:
        """Each text's mean over its windows, which are sorted by length and batched by tokens. On the CPU."""
        rows = np.arange(len(tokens)) if rows is None else rows
        windows = tokens.split(rows)
        texts, shares = torch.from_numpy(windows.texts), torch.from_numpy(windows.shares)
        device, lengths = self.device, windows.tokens.lengths
        budget, slack = (CPU_TOKENS, 0) if device.type == "cpu" else (GPU_TOKENS, GPU_TOKENS // 4)
        vectors = torch.zeros(len(rows), self.width)
        for run in within_budget(lengths, budget):
            batch = Batch.of(windows.tokens, run, by_length(lengths[run], slack), self.pad_id)
            vectors.index_add_(0, texts[run], self(batch.to(device)).cpu() * shares[run, None])
        return vectors


def _window(model: Any, tokenizer: Any) -> int:
    """The longest text that the checkpoint can take."""
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa and MPNet count positions from after the padding id
    limit = int(tokenizer.model_max_length)
    return min(limit, positions) if positions > 0 else limit
