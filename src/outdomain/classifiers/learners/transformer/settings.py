"""Settings of the transformer learner. One that is left out is chosen from the data and the checkpoint."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from outdomain import runtime
from outdomain.classifiers.kind import Adaptation, OnEncoder, Size
from outdomain.features.settings import encoding_seconds
from outdomain.settings import Checkpoint, Source

# Past these, a CPU trains the fallback. Many classes need more passes than it can afford of a large encoder.
_MOST_CHARACTERS, _MOST_CLASSES = 2_000_000, 20


class Transformer(OnEncoder):
    """An encoder that is fine-tuned, or first adapted to the corpus and then fine-tuned."""

    kind: Literal["transformer"] = "transformer"
    regime: Literal["fine_tuned", "adapted"] = "fine_tuned"
    """`adapted` first trains the encoder as a masked language model on the task's text. `frozen` makes it a
    frozen encoder."""
    fallback: Checkpoint | None = None
    """A smaller encoder, which a CPU trains instead if the corpus is large."""
    pooling: Literal["mean", "cls"] = "mean"
    """A text's vector is the mean of its tokens' states, or the class token's state."""
    epochs: int | None = Field(None, ge=1)
    """By default 5, or 4 from 4,000 rows, 3 from 20,000 and 2 from 60,000. The default rises, to at most 30,
    until there are 200 steps."""
    batch_size: int | None = Field(None, ge=1)
    """By default 16, or 32 from 4,000 rows."""
    learning_rate: float | None = Field(None, gt=0, lt=1)
    """By default 1e-4 × (384 / width) × √(6 / layers) × √(batch / 16), with the batch counted up to 64. That
    is 1e-4 for MiniLM-L6 and 3.5e-5 for BERT-base."""
    warmup: float = Field(0.1, ge=0, lt=1)
    """The share of all steps over which the learning rate rises."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's weight decay. It does not apply to embeddings, biases or normalisation."""
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    """The share of each label that is spread over all classes. Scores therefore stay short of 1."""
    contrast: float = Field(0, ge=0)
    """The weight of a contrastive loss beside the cross-entropy."""
    balance: float = Field(0.5, ge=0, le=1)
    """A row weighs its class's size to the power of minus this. With 0 rows count equally, and with 1 classes
    do."""
    unlabelled: tuple[Source, ...] = ()
    """Files with more text to adapt to."""
    adapt_epochs: int | None = Field(None, ge=1)
    """The epochs of adaptation, with the same default as `epochs`."""
    adapt_learning_rate: float | None = Field(None, gt=0, lt=1)
    """The learning rate of adaptation, with the same default as `learning_rate`."""

    @model_validator(mode="after")
    def _adapts_if_told_how(self) -> Self:
        for key in ("unlabelled", "adapt_epochs", "adapt_learning_rate"):
            if getattr(self, key) and self.regime != "adapted":
                raise ValueError(f"'{key}' has no effect without 'regime: adapted'")
        if self.fallback and self.regime == "adapted":
            raise ValueError("'fallback' does not go with 'regime: adapted'")
        return self

    def checkpoints(self) -> list[Checkpoint]:
        return [self.checkpoint, *filter(None, [self.fallback])]

    def for_corpus(self, size: Size) -> Self:
        return self.chosen(size, runtime.device().type == "cuda") if self.fallback else self

    def chosen(self, size: Size, gpu: bool) -> Self:
        """With one checkpoint. The whole corpus decides, so that all folds and seeds have the same."""
        if gpu or not self.fallback:
            return self.model_copy(update={"fallback": None})
        if size.characters > _MOST_CHARACTERS or size.classes > _MOST_CLASSES:
            return self.model_copy(update={"fallback": None, "checkpoint": self.fallback})
        epochs = min(max(3, math.ceil(3000 / size.rows)), 30)  # some 150 steps at least
        return self.model_copy(update={"fallback": None, "epochs": self.epochs or epochs})

    def training_seconds(self, size: Size, gpu: bool) -> float:
        epochs = self.chosen(size, gpu).epochs or 4
        return 3.5 * epochs * self.prediction_seconds(size, gpu)

    def prediction_seconds(self, size: Size, gpu: bool) -> float:
        return encoding_seconds(self.chosen(size, gpu).checkpoint, size.characters, gpu)

    @property
    def module(self) -> str:
        return "outdomain.classifiers.learners.transformer.learner"

    @property
    def seeded(self) -> bool:
        return True

    @property
    def method(self) -> str:
        return f"{self.regime.replace('_', '-')} {Path(self.checkpoint.name).name}"

    @property
    def needs_gpu(self) -> bool:
        return True

    def adaptation(self) -> Adaptation | None:
        if self.regime != "adapted":
            return None
        return Adaptation(
            checkpoint=self.checkpoint,
            max_tokens=self.max_tokens,
            max_windows=self.max_windows,
            precision=self.precision,
            unlabelled=self.unlabelled,
            epochs=self.adapt_epochs,
            batch_size=self.batch_size,
            learning_rate=self.adapt_learning_rate,
        )
