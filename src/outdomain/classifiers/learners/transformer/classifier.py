"""An encoder under a linear head, and the objective that trains the two."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outdomain.classifiers.learners.transformer.objective import MicroBatch, Trainable
from outdomain.neural.batches import Batch
from outdomain.neural.encoder import Encoder
from outdomain.neural.tokens import Ints, Tokens

# The probe sees this many rows in all, or more if that leaves a class fewer than its minimum.
PROBE_ROWS, PROBE_ROWS_A_CLASS = 2048, 32
TEMPERATURE = 0.3  # of the contrastive loss, as in Gunel et al. (2021)


class Head(nn.Module):
    """A linear layer over vectors that are first centred and scaled by fixed amounts."""

    centre: Tensor
    scale: Tensor

    def __init__(self, width: int, classes: int, multi_label: bool = False) -> None:
        super().__init__()
        self.multi_label = multi_label
        self.weight = nn.Parameter(torch.zeros(classes, width))
        self.bias = nn.Parameter(torch.zeros(classes))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))

    def forward(self, vectors: Tensor) -> Tensor:
        return functional.linear((vectors - self.centre) / self.scale, self.weight, self.bias)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.multi_label else logits.softmax(1)


def _losses(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """Each row's. Smoothing spreads the same weight over the classes, whether a row has one or several."""
    if labels.ndim == 1:
        return functional.cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
    targets = labels * (1 - smoothing) + smoothing / max(labels.shape[1], 2)
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)


class Labelled:
    """Tokenised texts with their classes: positions, or a (rows, classes) matrix of booleans."""

    def __init__(self, tokens: Tokens, labels: Ints, classes: int, balance: float = 0.0) -> None:
        self.tokens = tokens
        self.multi_label = np.ndim(labels) == 2
        self.labels = np.asarray(labels, dtype=bool if self.multi_label else np.int64)
        self.counts = self.labels.sum(0) if self.multi_label else np.bincount(self.labels, minlength=classes)
        self.judge: Callable[[np.ndarray, Ints], float] | None = (
            None  # the task's metric, of scores and labels
        )
        # Of several labels, a rare one is served by its threshold.
        weights = np.ones(len(labels)) if self.multi_label else self.counts[self.labels] ** -float(balance)
        self.weights = (weights * len(weights) / (weights.sum() or 1)).astype(
            np.float32
        )  # a row; they average 1


def probe(encoder: Encoder, data: Labelled) -> Head:
    """Logistic regression on the encoder as it is, to start fine-tuning from (Kumar et al. 2022).

    A random head spends its first epochs distorting the encoder, the more so the more classes it has.
    """
    classes = len(data.counts)
    most = max(PROBE_ROWS_A_CLASS, PROBE_ROWS // classes)
    order = np.random.default_rng(0).permutation(len(data.labels))
    if data.multi_label:
        rows = order[: most * classes]
        stands_for = data.weights[rows]
    else:
        rows = np.concatenate([order[data.labels[order] == label][:most] for label in range(classes)])
        # Each sampled row also stands for those of its class that were left out.
        stands_for = data.weights[rows] * np.maximum(data.counts[data.labels[rows]] / most, 1)
    vectors, labels = encoder.frozen().vectors(data.tokens, rows), data.labels[rows]
    weights = torch.from_numpy(stands_for / stands_for.sum()).float()

    head = Head(encoder.width, classes, data.multi_label)
    if data.multi_label:
        head.bias.detach().copy_(torch.from_numpy(data.counts / len(data.labels)).logit(1e-4))
    head.centre = vectors.mean(0)
    head.scale = (vectors - head.centre).square().mean().sqrt().clamp(min=1e-4)
    # scikit-learn's C, for vectors of unit length. A weak penalty lets a few classes be memorised, which
    # leaves fine-tuning little to learn from; many classes need it to be told apart.
    inverse_strength = min(classes / 2, 10)
    penalty = encoder.width / (2 * inverse_strength * len(rows))
    optimizer = torch.optim.LBFGS(head.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        losses = _losses(head(vectors), torch.from_numpy(labels))
        loss = losses @ weights + penalty * head.weight.square().sum()
        loss.backward()
        return loss

    optimizer.step(objective)
    optimizer.zero_grad()
    return head.to(encoder.device)


def contrastive_losses(vectors: Tensor, labels: Tensor) -> Tensor:
    """Each row's supervised contrastive loss (Khosla et al. 2020), or 0 if no other row has its class."""
    unit = functional.normalize(vectors)
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    nearness = (unit @ unit.T / TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
    shared = labels == labels[:, None] if labels.ndim == 1 else (labels & labels[:, None]).any(2)
    alike = shared & ~itself
    return -(nearness * alike).sum(1) / alike.sum(1).clamp(min=1)


class Classification(Trainable):
    def __init__(
        self,
        encoder: Encoder,
        head: Head,
        train: Labelled,
        dev: Labelled,
        smoothing: float,
        contrast: float = 0,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.data = train
        self.dev = dev
        self.smoothing = smoothing
        self.contrast = contrast

    def amount(self, rows: Ints) -> float:
        return len(rows)

    def micro_batch(self, batch: Batch, rows: Ints, total: float, rng: np.random.Generator) -> MicroBatch:
        labels, shares = self.data.labels[rows], self.data.weights[rows] / total
        windows = self.data.tokens.split(rows)
        mean = (windows.texts == np.arange(len(rows))[:, None]) * windows.shares  # (texts, windows)
        return MicroBatch(batch, tuple(map(torch.from_numpy, (labels, shares, mean))))

    def loss(self, micro: MicroBatch) -> Tensor:
        labels, shares, mean = micro.targets
        vectors = self.encoder(micro.batch)
        with torch.autocast(vectors.device.type, enabled=False):
            vectors = mean @ vectors
            losses = _losses(self.head(vectors), labels, self.smoothing)
            if self.contrast:  # centred, since RoBERTa's vectors all point much the same way
                losses = losses + self.contrast * contrastive_losses(vectors - self.head.centre, labels)
        return (losses * shares).sum()

    @torch.no_grad()
    def score(self) -> float | None:
        """The task's metric. Accuracy is averaged with macro-F1, lest it favour ignoring a small class."""
        truth, counts = self.dev.labels, self.dev.counts
        if not len(truth):
            return None
        vectors = self.encoder.frozen().vectors(self.dev.tokens)
        scores = self.head.probabilities(self.head(vectors.to(self.encoder.device)).float()).cpu().numpy()
        if self.dev.judge:
            return self.dev.judge(scores, truth)
        guess = scores.argmax(1)
        hits = np.bincount(truth[truth == guess], minlength=len(counts))
        either = counts + np.bincount(guess, minlength=len(counts))
        f1 = 2 * hits[counts > 0] / either[counts > 0]
        return float((hits.sum() / len(truth) + f1.mean()) / 2)
