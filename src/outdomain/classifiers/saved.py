"""A saved model: a learner's files, its held-out scores, and the card that describes and checks them."""

import json
import sys
from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import ModuleType

import numpy as np
import polars as pl
from pydantic import ValidationError
from safetensors.numpy import load_file

from outdomain.classifiers.card import FORMAT, Card
from outdomain.classifiers.kind import Kind
from outdomain.classifiers.settings import LEARNER, Own
from outdomain.corpora.masking import mask
from outdomain.errors import OutdomainError
from outdomain.features.rows import CHUNK, Rows
from outdomain.files import files_under, sha256
from outdomain.tables.text import tidy

CARD = "model.json"
HELD_OUT = "held_out.safetensors"
_COLUMNS = pl.Schema({"text": pl.String, "tree": pl.String})


def learner_module(settings: Kind) -> ModuleType:
    if not isinstance(settings, Own):
        return import_module(settings.module)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = import_module(settings.module)
    except ImportError as error:
        raise OutdomainError(
            f"Cannot import the learner '{settings.module}': {error}. "
            "Install it, or work in the folder that holds it."
        ) from error
    for needed in ("fit", "load"):
        if not callable(getattr(module, needed, None)):
            raise OutdomainError(f"The learner '{settings.module}' has no function `{needed}`.")
    return module


class Model:
    """A trained classifier. Get one from `load_model`."""

    def __init__(self, card: Card, folder: Path) -> None:
        self.card, self.classes = card, card.classes
        settings = LEARNER.validate_python(card.settings)
        self._scorer = learner_module(settings).load(settings, folder)

    def score_rows(self, rows: Rows) -> np.ndarray:
        scores = np.asarray(self._scorer(rows), np.float32)
        if scores.shape != (len(rows), len(self.classes)) or not np.isfinite(scores).all():
            raise OutdomainError(
                f"Expected finite scores of shape {(len(rows), len(self.classes))} from {self.card.method}, "
                f"but got shape {scores.shape} with {int((~np.isfinite(scores)).sum())} that are not finite."
            )
        return scores

    def truncated(self, rows: Rows) -> int:
        """How many of the texts are longer than the model reads."""
        return self._scorer.truncated(rows) if hasattr(self._scorer, "truncated") else 0

    def _as_in_training(self, texts: list[str], trees: list[str | None] | None) -> Rows:
        frame = pl.DataFrame({"text": texts, "tree": trees or [None] * len(texts)}, _COLUMNS)
        frame = frame.with_columns(tidy(pl.col("text")))
        return Rows(frame.select(mask(pl.col(name)) for name in _COLUMNS) if self.card.masked else frame)

    def scores(self, texts: Iterable[str], trees: Iterable[str | None] | None = None) -> np.ndarray:
        """Probabilities: a row for each text, a column for each of `classes`."""
        if self.card.trees_column and trees is None:
            raise OutdomainError(
                f"This model was trained on given trees ('{self.card.trees_column}'): pass them too."
            )
        remaining = iter([texts] if isinstance(texts, str) else texts)
        remaining_trees = None if trees is None else iter(trees)
        scores = [np.empty((0, len(self.classes)), np.float32)]
        while chunk := list(islice(remaining, CHUNK)):
            if not all(isinstance(text, str) for text in chunk):
                position = sum(map(len, scores)) + [isinstance(text, str) for text in chunk].index(False)
                raise OutdomainError(f"Text {position + 1} is not a string. Leave out missing values.")
            chunk_trees = None if remaining_trees is None else list(islice(remaining_trees, CHUNK))
            scores.append(self.score_rows(self._as_in_training(chunk, chunk_trees)))
        return np.concatenate(scores)

    def predict(self, texts: Iterable[str], trees: Iterable[str | None] | None = None) -> list[str]:
        """The likeliest class of each text."""
        return [self.classes[column] for column in self.scores(texts, trees).argmax(axis=1)]


def read_card(folder: Path) -> Card:
    path = folder / CARD
    if not path.is_file():
        inside = sorted(folder.glob(f"*/{CARD}")) or sorted(folder.glob(f"*/*/{CARD}"))
        hint = (
            f"Did you mean {inside[0].parent}?"
            if inside
            else "Name one like results/models/TASK/MODEL/seed-0."
        )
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


def _runs_own_code(card: Card) -> bool:
    checkpoint = card.settings.get("checkpoint")
    return isinstance(checkpoint, dict) and checkpoint.get("trust_remote_code", False) is not False


def load_model(folder: Path | str, *, trust_remote_code: bool = False) -> Model:
    """Open a folder such as results/models/TASK/MODEL/seed-0, checking each file against its card."""
    folder = Path(folder).expanduser().absolute()
    card = read_card(folder)
    for name, expected in card.files.items():
        if not (folder / name).is_file() or sha256(folder / name) != expected:
            raise OutdomainError(
                f"{folder / name} is missing or damaged. Restore it from a copy, or train the model again."
            )
    # Whoever trained the model trusted that code. Whoever opens the folder has yet to.
    cards = (read_card(file.parent) for file in files_under(folder) if file.name == CARD)
    if not trust_remote_code and any(map(_runs_own_code, cards)):
        raise OutdomainError(
            f"{folder} runs its checkpoint's own code. If you trust it, pass --trust-remote-code, "
            "or trust_remote_code=True in Python."
        )
    try:
        return Model(card, folder)
    except ValidationError as error:
        raise OutdomainError(
            f"The settings in {folder / CARD} are damaged. Train the model again."
        ) from error


def held_out_scores(folder: Path) -> np.ndarray:
    """The model's scores for its task's development rows, from before it was fitted to them."""
    return load_file(folder / HELD_OUT)["scores"]
