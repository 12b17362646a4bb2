"""The training loop of the feed-forward networks. It runs on the CPU, and needs only torch and NumPy."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.adam import adam

from outdomain.classifiers.learners.calibration import calibrated_loss
from outdomain.errors import OutdomainError
from outdomain.runtime import progress

if TYPE_CHECKING:
    from outdomain.classifiers.settings import Descent

Labelled = tuple[np.ndarray, np.ndarray]  # float32 (rows, features), and int64 (rows,) or bool (rows, labels)

_ROWS_A_CHECK = 10_000  # on a large corpus, waiting for the end of an epoch would stop far too late
_MOST_DEV_ROWS = 2000
_LEAST_GAIN = 0.005


def perceptron(inputs: int, settings: "Descent", classes: int) -> nn.Sequential:
    sizes, layers = [inputs, *settings.hidden], []
    for fan_in, fan_out in pairwise(sizes):
        activation = nn.ReLU() if settings.activation == "relu" else nn.Tanh()
        layers += [nn.Linear(fan_in, fan_out), activation, nn.Dropout(settings.dropout)]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], classes))


def _fused_adam(parameters: list[nn.Parameter], rate: float) -> Callable[[torch.Tensor], None]:
    """A step on a loss. `torch.optim.Adam` imports torch's compiler, which outlasts a small network."""
    means, squares = ([torch.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    steps = [torch.zeros(()) for _ in parameters]

    def step(loss: torch.Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, parameters))
        with torch.no_grad():
            adam(
                parameters, gradients, means, squares, [], steps, fused=True, amsgrad=False,
                beta1=0.9, beta2=0.999, lr=rate, weight_decay=0.0, eps=1e-8, maximize=False,
            )  # fmt: skip

    return step


def _loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    if labels.ndim == 1:
        return functional.cross_entropy(logits, labels)
    return functional.binary_cross_entropy_with_logits(logits, labels.float(), reduction="sum") / len(labels)


def _rounds(rows: int, settings: "Descent", order: np.random.Generator) -> Iterator[list[np.ndarray]]:
    """The batches between one check of the development set and the next."""
    for _ in range(settings.epochs):
        batches = np.split(order.permutation(rows), range(settings.batch_size, rows, settings.batch_size))
        checks = math.ceil(rows / _ROWS_A_CHECK)
        for check in range(checks):
            yield batches[check::checks]


@torch.random.fork_rng(devices=[])
def descend(
    settings: "Descent",
    train: Labelled,
    dev: Labelled,
    classes: int,
    seed: int,
    emphasis: np.ndarray | None = None,
) -> tuple[list[np.ndarray], dict[str, float]]:
    """Train with Adam. Returns the parameters at the best check of the development set, and notes.

    `emphasis` is how much each class counts in that check.
    """
    order = np.random.default_rng(seed)

    def load(data: Labelled, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.from_numpy(data[0][rows]), torch.from_numpy(data[1][rows])

    torch.default_generator.manual_seed(seed)
    network = perceptron(train[0].shape[1], settings, classes)
    if train[1].ndim == 2:  # or the first epochs would go to learning that most labels are absent
        *_, bias = network.parameters()
        bias.detach().copy_(torch.from_numpy(train[1].mean(axis=0)).logit(1e-4))
    step, best = _fused_adam(list(network.parameters()), settings.learning_rate), []
    dev_x, dev_labels = load(dev, order.permutation(len(dev[1]))[:_MOST_DEV_ROWS])
    best_loss, stale, seen, best_seen = math.inf, 0, 0, 0
    for batches in progress(
        _rounds(len(train[1]), settings, order), "network, checks of the development set"
    ):
        for rows in batches:
            x, labels = load(train, rows)
            step(_loss(network.train()(x), labels))
            seen += len(rows)
        # Accuracy is too coarse on a small set, and the raw loss mostly tracks overconfidence.
        with torch.no_grad():
            loss = calibrated_loss(network.eval()(dev_x).double().numpy(), dev_labels.numpy(), emphasis)
        stale = 0 if loss < best_loss * (1 - _LEAST_GAIN) else stale + 1
        if not stale or settings.patience is None:
            best_loss, best_seen = loss, seen
            best = [parameter.detach().clone() for parameter in network.parameters()]
        if stale == settings.patience:
            break
    if not best:
        raise OutdomainError("The network's loss is not finite. Lower its `learning_rate`.")
    epochs = {"epochs": round(seen / len(train[1]), 2), "best_epoch": round(best_seen / len(train[1]), 2)}
    return [parameter.numpy() for parameter in best], epochs
