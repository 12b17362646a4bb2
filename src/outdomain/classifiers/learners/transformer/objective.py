"""What the training loop asks of a thing to be trained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from outdomain.neural.batches import Batch
from outdomain.neural.encoder import Encoder
from outdomain.neural.tokens import Ints


@dataclass(frozen=True)
class MicroBatch:
    """A batch with its targets. A step may take several."""

    batch: Batch
    targets: tuple[Tensor, ...]

    @property
    def tensors(self) -> tuple[Tensor, ...]:
        return (self.batch.slots, self.batch.spans, *self.targets)

    @property
    def shape(self) -> tuple[object, ...]:
        return (self.batch.blocks, *(tensor.shape for tensor in self.tensors))

    def to(self, device: torch.device) -> "MicroBatch":
        return MicroBatch(self.batch.to(device), tuple(target.to(device) for target in self.targets))


class Trainable(nn.Module, ABC):
    encoder: Encoder

    @abstractmethod
    def amount(self, rows: Ints) -> float:
        """What the summed loss of these training rows is divided by."""

    @abstractmethod
    def micro_batch(self, batch: Batch, rows: Ints, total: float, rng: np.random.Generator) -> MicroBatch:
        """Add the targets to `batch`, the windows of `rows`: part of a step of `amount` `total`."""

    @abstractmethod
    def loss(self, micro: MicroBatch) -> Tensor:
        """The micro-batch's share of its step's loss. It must not wait for the device."""

    def score(self) -> float | None:
        """How good the current weights are on held-out data, if there is any."""
        return None
