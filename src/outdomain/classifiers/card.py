"""model.json: what a saved model is, and how it was trained."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from outdomain.classifiers.objective import MetricName
from outdomain.errors import OutdomainError

FORMAT = 2
CARD = "model.json"
HELD_OUT = "held_out.safetensors"


class Decision(BaseModel):
    """How probabilities become an answer, where that is not the likeliest class."""

    column: int = 0  # the class, among the card's, that is the answer from `threshold` upwards
    threshold: float | None = None
    weights: list[float] = []  # or else a factor on each class's probability
    thresholds: list[float] = []  # in a multi-label task: each label is an answer from its own upwards


class HeldOutFigure(BaseModel):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class HeldOutFigures(BaseModel):
    """What describes a model that has seen every row: the figures of those like it that had not."""

    task: str
    model: str
    split: str
    folds: int
    rows: int  # that were tested, as are the `groups`
    groups: int
    figures: dict[str, HeldOutFigure]
    new_source: dict[str, tuple[float, float]] = {}  # a metric's 90% range for one more source


class Card(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format: int = FORMAT
    version: str  # of outdomain
    settings: dict[str, Any]  # the learner's, with its `kind`
    seed: int
    seeded: bool
    classes: list[str]
    label_type: str = "text"  # what the classes stand for in Python
    metric: MetricName = "accuracy"  # what it was tuned for
    positive: str | None = None
    multi_label: str | None = None  # what joins a row's labels in a table, if it may have several
    decision: Decision | None = None
    held_out: HeldOutFigures | None = None  # of a final model
    text_column: str | list[str]  # its name, or its number from 1 if the header gave it none; or several
    trees_column: str | None
    label_column: str | list[str] = "label"  # these three tell `evaluate` how to read a labelled file
    group_column: str | None = None
    where: dict[str, tuple[str, ...]] = {}
    reading: dict[str, Any] = {}  # the settings that the training file was read with
    masked: bool = False  # whether addresses and wallets were masked in training, and so are in prediction
    method: str  # one line for tables; it names the vectors, parser or checkpoint used
    revisions: dict[str, str]  # a checkpoint from the hub -> its commit
    digests: dict[str, str] = {}  # any other dependency that prediction reads -> a digest of its contents
    train_rows: int
    train_seconds: float
    notes: dict[str, Any]
    top_features: dict[str, list[tuple[str, float]]] = Field(alias="telling")
    files: dict[str, str]  # path in the folder -> SHA-256

    @property
    def label_names(self) -> list[str]:
        """What a file with a header would call its labels."""
        names = [self.label_column] if isinstance(self.label_column, str) else self.label_column
        return ["label"] if any(map(str.isdecimal, names)) else names


def read_card(folder: Path) -> Card:
    path = folder / CARD
    if not path.is_file():
        inside = sorted(folder.glob(f"*/{CARD}")) or sorted(folder.glob(f"*/*/{CARD}"))
        # Of a task with several folds, no single one is the model to use.
        final = [top.parent / "final" / task.name / CARD for task, top in pairwise([folder, *folder.parents])]
        found = [*filter(Path.is_file, final), *inside]
        hint = f"Did you mean {found[0].parent}?" if found else "Name one like results/final/TASK."
        raise OutdomainError(f"{folder} is not a saved model: it has no {CARD}. {hint}")
    try:
        given = json.loads(path.read_bytes())
        if given["format"] > FORMAT:
            raise OutdomainError(
                f"{folder} was saved in format {given['format']} by a newer outdomain; this one reads up to "
                f"format {FORMAT}. Upgrade outdomain."
            )
        return Card.model_validate(given)
    except (ValueError, KeyError, TypeError) as error:
        raise OutdomainError(
            f"{path} is damaged. Restore it from a copy, or train the model again."
        ) from error


def cards_within(folder: Path, card: Card) -> list[Card]:
    """A model's card, then those of the models that it holds."""
    return [card, *(read_card((folder / name).parent) for name in card.files if name.endswith(f"/{CARD}"))]
