"""The training loop of the feed-forward networks. It runs on the CPU, and needs only torch and NumPy."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch.nn import functional
from torch.optim.adam import adam

from outdomain.classifiers.learners.calibration import calibration
from outdomain.runtime import progress

if TYPE_CHECKING:
    from outdomain.classifiers.settings import Descent

Labelled = tuple[np.ndarray, np.ndarray]  # float32 (rows, features), int64 (rows,)

_ROWS_A_CHECK = 10_000  # on a large corpus, waiting for the end of an epoch would stop far too late
_MOST_DEV_ROWS = 2000
_LEAST_GAIN = 0.005


class Perceptron:
    """Backpropagation is written out so that gradients land in fixed buffers: on a CPU, allocating
    KERMIT's 24 million afresh each step costs as much as computing them."""

    def __init__(self, sizes: list[int], settings: "Descent", generator: torch.Generator) -> None:
        self.settings, self.generator = settings, generator
        self.parameters: list[torch.Tensor] = []  # a layer's weight (out, in), then its bias
        for fan_in, fan_out in pairwise(sizes):
            bound = 1 / math.sqrt(fan_in)  # as torch.nn.Linear
            for shape in ((fan_out, fan_in), (fan_out,)):
                self.parameters.append(torch.empty(shape).uniform_(-bound, bound, generator=generator))
        self.gradients = [torch.empty_like(parameter) for parameter in self.parameters]

    def forward(
        self, x: torch.Tensor, tape: list[tuple[torch.Tensor, torch.Tensor]] | None = None
    ) -> torch.Tensor:
        """Logits. With a tape, dropout is on, and each hidden layer's output and slope are appended to it."""
        weights, biases, keep = self.parameters[::2], self.parameters[1::2], 1 - self.settings.dropout
        relu = self.settings.activation == "relu"
        for weight, bias in zip(weights[:-1], biases, strict=False):
            x = functional.linear(x, weight, bias)  # (batch, out)
            x = x.relu_() if relu else x.tanh_()
            if tape is not None:
                slope = x.sign() if relu else 1 - x * x
                if keep < 1:
                    mask = (torch.rand(x.shape, generator=self.generator) < keep) / keep
                    x, slope = x * mask, slope * mask
                tape.append((x, slope))
        return functional.linear(x, weights[-1], biases[-1])

    def backward(self, x: torch.Tensor, labels: torch.Tensor) -> None:
        """Fill `gradients` with those of the batch's mean cross-entropy."""
        tape: list[tuple[torch.Tensor, torch.Tensor]] = []
        logits = self.forward(x, tape)
        error = (logits.softmax(1) - functional.one_hot(labels, logits.shape[1])) / len(labels)
        for layer in range(len(tape), -1, -1):
            below = tape[layer - 1][0] if layer else x
            torch.mm(error.T, below, out=self.gradients[2 * layer])
            torch.sum(error, 0, out=self.gradients[2 * layer + 1])
            if layer:
                error = (error @ self.parameters[2 * layer]) * tape[layer - 1][1]


def _rounds(rows: int, settings: "Descent", order: np.random.Generator) -> Iterator[list[np.ndarray]]:
    """The batches between one check of the development set and the next."""
    for _ in range(settings.epochs):
        batches = np.split(order.permutation(rows), range(settings.batch_size, rows, settings.batch_size))
        checks = math.ceil(rows / _ROWS_A_CHECK)
        for check in range(checks):
            yield batches[check::checks]


def descend(
    settings: "Descent", train: Labelled, dev: Labelled, classes: int, seed: int
) -> tuple[list[np.ndarray], dict[str, float]]:
    """Train with Adam. Returns the parameters at the best check of the development set, and notes."""
    order = np.random.default_rng(seed)

    def load(data: Labelled, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.from_numpy(data[0][rows]), torch.from_numpy(data[1][rows])

    sizes = [train[0].shape[1], *settings.hidden, classes]
    network = Perceptron(sizes, settings, torch.Generator().manual_seed(seed))
    parameters = network.parameters
    means, squares, best = ([torch.zeros_like(parameter) for parameter in parameters] for _ in range(3))
    steps = [torch.zeros(()) for _ in parameters]
    dev_x, dev_labels = load(dev, order.permutation(len(dev[1]))[:_MOST_DEV_ROWS])
    best_loss, stale, seen, best_seen = math.inf, 0, 0, 0
    for batches in progress(
        _rounds(len(train[1]), settings, order), "network, checks of the development set"
    ):
        for rows in batches:
            network.backward(*load(train, rows))
            # The functional form spares importing torch's compiler, which takes longer than a small network.
            adam(
                parameters, network.gradients, means, squares, [], steps, fused=True, amsgrad=False,
                beta1=0.9, beta2=0.999, lr=settings.learning_rate, weight_decay=0.0, eps=1e-8, maximize=False,
            )  # fmt: skip
            seen += len(rows)
        # Accuracy is too coarse on a small set, and the raw loss mostly tracks overconfidence.
        loss = calibration(network.forward(dev_x).double().numpy(), dev_labels.numpy()).loss
        stale = 0 if loss < best_loss * (1 - _LEAST_GAIN) else stale + 1
        if not stale or settings.patience is None:
            best_loss, best_seen = loss, seen
            for kept, parameter in zip(best, parameters, strict=True):
                kept.copy_(parameter)
        if stale == settings.patience:
            break
    epochs = {"epochs": round(seen / len(train[1]), 2), "best_epoch": round(best_seen / len(train[1]), 2)}
    return [parameter.numpy() for parameter in best], epochs
