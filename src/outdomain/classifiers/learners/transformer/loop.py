"""The training loop, for fine-tuning and adaptation alike, on a CPU or a GPU."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.optim.adamw import adamw

from outdomain.classifiers.learners.transformer.casting import casting_in_place
from outdomain.classifiers.learners.transformer.graphs import CudaGraphs, Replayed, State, Step
from outdomain.classifiers.learners.transformer.objective import MicroBatch, Trainable
from outdomain.errors import OutdomainError
from outdomain.neural.batches import Batch, Layout, by_length, in_bins, in_rows, within_budget
from outdomain.neural.tokens import Ints, Tokens

MAX_GRADIENT_NORM = 1.0
# A larger batch goes through a CPU in several passes, which bounds the memory for activations.
CPU_TOKENS = 2048
# Fillers that cost as much as one more pass through a model that needs padding.
CPU_SLACK, GPU_SLACK = 96, 8192
BIN_MULTIPLE = 64
ROW_WIDTH, ROW_MULTIPLE = 96, 8


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    warmup: float = 0.1
    weight_decay: float = 0.01

    def steps(self, rows: int) -> int:
        return self.epochs * math.ceil(rows / self.batch_size)

    def rate(self, step: int, steps: int) -> float:
        """Linear warm-up, then linear decay. No step is wasted on a rate of zero."""
        rising = int(self.warmup * steps)
        return self.learning_rate * min((step + 1) / (rising + 1), (steps - step) / (steps - rising))


@dataclass
class History:
    losses: list[float] = field(default_factory=list)  # the mean training loss of each epoch
    scores: list[float] = field(default_factory=list)  # empty without held-out data
    best_epoch: int = 0  # counted from 1


class Updater:
    """One step of AdamW (Loshchilov and Hutter 2019) that never waits for the device."""

    def __init__(self, objective: Trainable, weight_decay: float) -> None:
        self.objective = objective
        self.weight_decay = weight_decay
        self.device = objective.encoder.device
        named = [(name, p) for name, p in objective.named_parameters() if p.requires_grad]
        self.weights: list[Tensor] = [p for _, p in named]
        self.decays = [p.ndim > 1 and "embedding" not in name for name, p in named]
        self.means = [torch.zeros_like(p) for p in self.weights]
        self.squares = [torch.zeros_like(p) for p in self.weights]
        self.counts = [torch.zeros((), device=self.device) for _ in self.weights]
        # Tensors, so that a replayed graph sees their current values.
        self.rate = torch.zeros((), device=self.device)
        self.loss = torch.zeros((), device=self.device)
        self.dtype = objective.encoder.dtype

    @property
    def state(self) -> State:
        return {
            "loss": [self.loss],
            "mean gradients": self.means,
            "mean squared gradients": self.squares,
            "weights": self.weights,
            "step counts": self.counts,
        }

    def gradients(self, micros: list[MicroBatch]) -> dict[int, Tensor]:
        """The step's gradient, by index into `weights`, for the weights that the loss reads."""
        total: dict[int, Tensor] = {}
        for micro in micros:
            with ExitStack() as modes:
                if self.dtype != torch.float32:  # a graph cannot use autocast's cache
                    modes.enter_context(torch.autocast(self.device.type, self.dtype, cache_enabled=False))
                if self.device.type == "cuda":  # cuDNN's kernel would be compiled for each shape
                    backends = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
                    modes.enter_context(sdpa_kernel(backends))
                loss = self.objective.loss(micro.to(self.device))
            self.loss += loss.detach()
            for i, part in enumerate(torch.autograd.grad(loss, self.weights, allow_unused=True)):
                if part is None:
                    continue
                if i in total:
                    total[i] += part
                else:  # the next pass may write over it
                    total[i] = part.contiguous() if len(micros) == 1 else part.contiguous().clone()
        return total

    def __call__(self, micros: list[MicroBatch]) -> None:
        gradients = self.gradients(micros)
        norm = torch.nn.utils.get_total_norm(gradients.values(), foreach=True)
        # The fused kernel divides by this as it reads, so clipping needs no pass of its own.
        excess = (norm / MAX_GRADIENT_NORM).clamp(min=1.0)
        for decays in (True, False):
            group = [i for i in gradients if self.decays[i] == decays]
            with torch.no_grad():
                adamw(
                    [self.weights[i] for i in group],
                    [gradients[i] for i in group],
                    [self.means[i] for i in group],
                    [self.squares[i] for i in group],
                    [],
                    [self.counts[i] for i in group],
                    fused=True,
                    capturable=self.device.type == "cuda",
                    grad_scale=excess,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999,
                    lr=self.rate,
                    weight_decay=self.weight_decay if decays else 0.0,
                    eps=1e-8,
                    maximize=False,
                )


class Collator:
    """Turns the rows of a step into micro-batches. It never changes which rows share a step."""

    def __init__(self, objective: Trainable, tokens: Tokens) -> None:
        self.objective = objective
        self.tokens = tokens
        self.on_cpu = objective.encoder.device.type == "cpu"
        self.replays = not self.on_cpu and objective.encoder.packs
        self.widest = int(np.ceil(tokens.lengths / tokens.windows).max())
        self.bin_width = BIN_MULTIPLE * math.ceil(self.widest / BIN_MULTIPLE)

    def layout(self, lengths: Ints) -> Layout:
        if self.replays:
            return in_bins(lengths, self.bin_width)
        if self.objective.encoder.packs and self.objective.encoder.dtype == torch.bfloat16:
            return in_rows(lengths, ROW_WIDTH, ROW_MULTIPLE)
        if self.objective.encoder.packs:
            return by_length(lengths, 0)
        return by_length(lengths, CPU_SLACK if self.on_cpu else GPU_SLACK)

    def collate(self, rows: Ints, rng: np.random.Generator) -> list[MicroBatch]:
        lengths, total = self.tokens.lengths, self.objective.amount(rows)
        # On a GPU, only texts of several windows make a step take several passes.
        runs = within_budget(lengths[rows], CPU_TOKENS if self.on_cpu else len(rows) * self.widest)
        micros = []
        for part in (rows[run] for run in runs):
            windows = self.tokens.split(part).tokens
            layout = self.layout(windows.lengths)
            batch = Batch.of(windows, np.arange(len(windows)), layout, self.objective.encoder.pad_id)
            micros.append(self.objective.micro_batch(batch, part, total, rng))
        return micros


def train(
    objective: Trainable, tokens: Tokens, schedule: Schedule, seed: int, history: History
) -> Iterator[None]:
    """Train in place, yielding after each step, and end on the weights of the best epoch."""
    with casting_in_place(objective.encoder):
        yield from _steps(objective, tokens, schedule, seed, history)


def _steps(
    objective: Trainable, tokens: Tokens, schedule: Schedule, seed: int, history: History
) -> Iterator[None]:
    rng = np.random.default_rng(seed)
    collator = Collator(objective, tokens)
    updater = Updater(objective, schedule.weight_decay)
    update: Step = (
        Replayed(updater, updater.state, CudaGraphs(updater.device)) if collator.replays else updater
    )
    steps, step = schedule.steps(len(tokens)), 0
    best: list[Tensor] = []
    for epoch in range(1, schedule.epochs + 1):
        objective.train()
        order = rng.permutation(len(tokens))
        firsts = range(0, len(order), schedule.batch_size)
        for first in firsts:
            updater.rate.fill_(schedule.rate(step, steps))
            update(collator.collate(order[first : first + schedule.batch_size], rng))
            step += 1
            yield
        objective.eval()
        history.losses.append(updater.loss.item() / len(firsts))
        updater.loss.zero_()
        if not math.isfinite(history.losses[-1]):
            raise OutdomainError(
                f"Training diverged in epoch {epoch}. "
                f"Lower the model's learning_rate, which was {schedule.learning_rate:g}."
            )
        if (score := objective.score()) is not None:
            history.scores.append(score)
        if score is None or score >= max(history.scores):  # a tie goes to the later epoch
            history.best_epoch = epoch
            may_be_needed = score is not None and epoch < schedule.epochs
            best = [weight.detach().clone() for weight in updater.weights] if may_be_needed else []
    for weight, kept in zip(updater.weights, best, strict=False):
        weight.detach().copy_(kept)
