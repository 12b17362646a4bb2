"""What a final model carries for judging new files. Its size is bounded, and it holds no training text."""

import shlex
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel
from safetensors.numpy import load_file, save_file

from outdomain.classifiers.card import CARD, Card, read_card
from outdomain.classifiers.deployment.confidence import Calibration
from outdomain.classifiers.deployment.novelty import Novelty, Scale
from outdomain.classifiers.deployment.prototypes import Arrays
from outdomain.classifiers.deployment.review import Step
from outdomain.classifiers.deployment.shift import Rates
from outdomain.classifiers.deployment.tested import Unit
from outdomain.corpora.duplicates import canonical
from outdomain.errors import OutdomainError
from outdomain.files import sha256

FIGURES, ARRAYS = "reference.json", "reference.safetensors"


class Figures(BaseModel):
    text: bool  # whether `check` may quote rows and words
    unit: Unit
    sharpening: float  # that brings the model's scores to the scale of those that were tested
    held_out: Calibration  # on the tested rows
    familiar: Calibration | None = None  # on fresh rows of the training sources, if others can be told apart
    chance: float  # the accuracy of its answers, given in any order
    shares: list[float]  # of the classes, in training
    steps: list[Step]
    novelty: Scale
    unfamiliar_limit: float  # a larger share of unfamiliar rows is a shift
    common_words: dict[int, str] = {}  # by their hashes: those that many rows of every source hold


def slots(texts: pl.Series, count: int) -> np.ndarray:
    """A number below `count` for each text, whatever its case and spacing."""
    digests = b"".join(blake2b(text.encode(), digest_size=4).digest() for text in canonical(texts))
    return np.frombuffer(digests, "<u4") % count


@dataclass(frozen=True)
class Reference:
    figures: Figures
    novelty: Novelty
    rates: Rates
    # Whether a training text falls in each slot. One in about twenty other texts finds its slot taken too,
    # so this tells how many of a file's rows were trained on, but never that a given one was.
    taken: np.ndarray

    def may_know(self, texts: pl.Series) -> np.ndarray:
        return self.taken[slots(texts, len(self.taken))]

    def known_share(self, texts: pl.Series, may_know: np.ndarray) -> float:
        """The share of rows that were trained on; 0 unless that is clear.

        Copies of a text find the same slot, so only distinct texts are evidence.
        """
        usual, distinct = float(self.taken.mean()), may_know[canonical(texts).arg_unique().to_numpy()]
        by_chance = usual * len(distinct)
        is_clear = distinct.sum() > by_chance + 5 * np.sqrt(by_chance) + 3
        return max(0.0, float(may_know.mean() - usual) / (1 - usual)) if is_clear else 0.0

    def save(self, folder: Path) -> None:
        """Into a saved model, whose card then lists its files."""
        own = {"hashes": self.rates.hashes, "rates": self.rates.rates, "taken": np.packbits(self.taken)}
        arrays: Arrays = {
            name: np.ascontiguousarray(each) for name, each in (self.novelty.arrays | own).items()
        }
        (folder / FIGURES).write_text(self.figures.model_dump_json(), encoding="utf-8")
        save_file(arrays, folder / ARRAYS)
        (folder / ARRAYS).chmod((folder / FIGURES).stat().st_mode)  # safetensors ignores the umask
        card = read_card(folder)
        card.files |= {name: sha256(folder / name) for name in (FIGURES, ARRAYS)}
        (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def load_reference(folder: Path, card: Card) -> Reference | None:
    if FIGURES not in card.files:
        return None
    # A later run may have replaced the folder since the model was opened.
    if not all(
        (folder / name).is_file() and sha256(folder / name) == card.files[name] for name in (FIGURES, ARRAYS)
    ):
        raise OutdomainError(f"{folder} has changed since this model was loaded. Load it again.")
    figures, arrays = Figures.model_validate_json((folder / FIGURES).read_bytes()), load_file(folder / ARRAYS)
    rates, taken = Rates(arrays.pop("hashes"), arrays.pop("rates")), np.unpackbits(arrays.pop("taken"))
    return Reference(figures, Novelty(figures.novelty, arrays), rates, taken.view(bool))


def how_to_get_one(folder: Path, card: Card) -> str:
    """Why a model has no reference, and which model to use in its place."""
    why = (
        "It was saved by outdomain 0.2.0 or before."
        if card.format == 1
        else "Only a task's final model does."
    )
    chain = [folder, *folder.parents]
    finals = [top.parent / "final" / task.name for task, top in pairwise(chain) if top.name == "models"]
    final = next(iter(finals), Path("results/final/TASK"))
    place = shlex.quote(str(final.relative_to(Path.cwd()) if final.is_relative_to(Path.cwd()) else final))
    if finals and (final / FIGURES).is_file():
        return f"{why} Use {place}, which is trained on every row."
    why = "It was saved before final models did." if card.held_out else why
    return f"{why} Run `outdomain run` on its config again, then use {place}."
