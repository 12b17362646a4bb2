"""Settings of the transformer learner."""

from typing import Literal

from pydantic import Field

from outdomain.classifiers.kind import Kind
from outdomain.settings import Checkpoint, Source


class Transformer(Kind):
    """An encoder that is fine-tuned, or first adapted to the corpus and then fine-tuned."""

    kind: Literal["transformer"] = "transformer"
    checkpoint: Checkpoint
    regime: Literal["fine_tuned", "adapted"] = "fine_tuned"
    max_tokens: int = Field(256, ge=8)
    unlabelled: tuple[Source, ...] = ()  # more text to adapt to

    @property
    def module(self) -> str:
        return "outdomain.classifiers.transformer.learner"

    @property
    def seeded(self) -> bool:
        return True
