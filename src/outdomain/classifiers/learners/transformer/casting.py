"""Casting weights to bfloat16, and their gradients back, into memory that every step reuses.

Autocast allocates both anew, and the system takes the pages back after each step. On short texts, having
them mapped again takes a fifth of a CPU's time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from outdomain.neural.encoder import Encoder


class _Cast(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, memory: tuple[Tensor, Tensor]) -> Tensor:
        narrow, context.gradient = memory
        return narrow.copy_(weight).detach()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.gradient.copy_(gradient), None


def _linear(layer: nn.Linear, memory: tuple[Tensor, Tensor], input: Tensor) -> Tensor:
    return functional.linear(input, _Cast.apply(layer.weight, memory), layer.bias)


@contextmanager
def casting_in_place(encoder: Encoder) -> Iterator[None]:
    """While this lasts, a weight's gradient holds only until the next backward pass."""
    # Other architectures may use a layer twice in a pass, and a GPU's allocator keeps its memory anyway.
    wanted = encoder.packs and encoder.dtype == torch.bfloat16 and encoder.device.type == "cpu"
    layers = [part for part in encoder.model.encoder.modules() if type(part) is nn.Linear] if wanted else []
    for layer in layers:
        memory = torch.empty_like(layer.weight, dtype=encoder.dtype), torch.empty_like(layer.weight)
        layer.forward = partial(_linear, layer, memory)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
