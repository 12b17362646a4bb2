"""Dropout that is cheap on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = 2**16


class Dropout(nn.Dropout):
    """`nn.Dropout`, with 16 random bits an element where torch's CPU kernel draws a double.

    The bits are seeded from torch's generator, so they follow `torch.manual_seed`.
    """

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * LEVELS)
        if not self.training or not input.is_cpu or dropped in (0, LEVELS):
            return functional.dropout(input, self.p, self.training)
        source = np.random.SFC64(int(torch.randint(2**62, ())))
        bits = source.random_raw(input.numel() // 4 + 1).view(np.uint16)[: input.numel()]
        # NumPy has no bfloat16, so the mask is made of the scale's bit pattern.
        scale = torch.tensor([LEVELS / (LEVELS - dropped)], dtype=input.dtype)
        pattern = scale.view(torch.uint8).numpy().view(f"i{input.itemsize}")
        mask = torch.from_numpy((bits >= dropped) * pattern).view(input.dtype)
        return input * mask.view(input.shape)


def replace_dropout(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p).train(child.training))
