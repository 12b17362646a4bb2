"""Training only the word embeddings that the training text uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outdomain.neural.encoder import Encoder
from outdomain.neural.tokens import Tokens


class UsedRows(nn.Module):
    """An embedding table of which only some rows are parameters."""

    def __init__(self, table: Tensor, used: Tensor) -> None:
        super().__init__()
        self.table = table.detach()
        self.weight = nn.Parameter(self.table[used])
        self.row_of = torch.full((len(table),), -1, device=table.device)
        self.row_of[used] = torch.arange(len(used), device=table.device)

    def forward(self, ids: Tensor) -> Tensor:
        rows = self.row_of[ids]
        trained = functional.embedding(rows.clamp(min=0), self.weight)
        return torch.where(rows[..., None] >= 0, trained, functional.embedding(ids, self.table))


@contextmanager
def only_used_words(encoder: Encoder, tokens: Tokens) -> Iterator[None]:
    """Hide the other rows from the optimiser for a while.

    They would get no gradient and no weight decay, so AdamW would leave them as they are, after
    a pass over half of all the weights in MiniLM or multilingual BERT at each step.
    """
    if not encoder.packs:  # other architectures may read the table directly
        yield
        return
    full = encoder.model.get_input_embeddings()
    ids = np.flatnonzero(np.bincount(tokens.ids))
    used = torch.from_numpy(ids[ids != full.padding_idx]).to(encoder.device)
    part = UsedRows(full.weight, used)
    encoder.model.set_input_embeddings(part)
    try:
        yield
    finally:
        part.table[used] = part.weight.detach()
        encoder.model.set_input_embeddings(full)
