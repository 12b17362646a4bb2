"""A model tuned on the authored stories, and the folder that it is saved in."""

from collections import Counter
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import Field, ValidationError

from outdomain.errors import OutdomainError
from outdomain.features import pins
from outdomain.features.settings import Dependency
from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import gpu_memory
from outdomain.neural.precision import training_dtype
from outdomain.settings import Checkpoint, Precision, Settings
from outdomain.stories.schemas import HISTORY, HISTORY_FILE, TRIPLE, TUPLES
from outdomain.stories.settings import Loss, Tuning, Tuples
from outdomain.stories.svo import Triple
from outdomain.stories.transfer.objects import examples
from outdomain.stories.transfer.tuning import tune
from outdomain.tables import parquet

CARD, HELD_OUT_FILE = "tuned.json", "held-out.parquet"
_COMMON_OBJECTS = 200


class Recipe(Settings):
    """All that decides a tuned model, besides the authored stories."""

    base: Checkpoint
    spacy: str
    tuples: Tuples
    held_out: float
    loss: Loss
    tuning: Tuning
    seed: int
    precision: Precision = "float32"  # as for a card that does not say

    def dependencies(self) -> list[Dependency]:
        """What scoring with the tuned model reads from outside its folder, but for the hub's checkpoints."""
        base = [Dependency("checkpoint", self.base.name)] if self.base.is_local else []
        return [*base, Dependency("spaCy pipeline", self.spacy)]


class TunedCard(Settings):
    format: Literal[1, 2] = 2
    recipe: Recipe
    pins: dict[str, str] = Field(default_factory=dict)  # commits and digests, as in a classifier's card
    tuned_on: tuple[str, ...]  # the stories' text ids
    objects: dict[str, int]  # the commonest in those stories, from which the constant answer is chosen


def training_stories(tuples: pl.DataFrame, held_out: float) -> list[str]:
    """The text ids to tune on. Ids are hashes, so the split is random, and the same for every seed."""
    ids = sorted(set(tuples["text_id"]))
    if len(ids) < 2:
        raise OutdomainError(
            f"Subject-verb-object tuples were found in {len(ids)} of the authored stories. Tuning needs two "
            "English stories that have some, one to learn from and one to hold out. Add stories, or remove "
            "`authored` to go without the transfer rate."
        )
    return ids[min(max(1, round(held_out * len(ids))), len(ids) - 1) :]


def triples_of(tuples: pl.DataFrame) -> list[Triple]:
    return [Triple(*row) for row in tuples.select(*TRIPLE).iter_rows()]


def tune_and_save(tuples: pl.DataFrame, recipe: Recipe, folder: Path) -> None:
    """Tune on the tuples of the authored stories that are not held out, and fill the empty `folder`."""
    ids = training_stories(tuples, recipe.held_out)
    training, held_out = (
        tuples.filter(pl.col("text_id").is_in(ids)),
        tuples.remove(pl.col("text_id").is_in(ids)),
    )
    training = training.sort("text_id", "position")  # the order of the files does not matter
    with gpu_memory("Lower stories.tuning.batch_size."):
        model = LanguageModel.load(fetch(recipe.base), recipe.base.trust_remote_code)
        model.dtype = training_dtype(model, recipe.precision)
        learned, watched = (
            examples(model, triples_of(training), ended=True),
            examples(model, triples_of(held_out)),
        )
        history = tune(model, learned, watched, recipe.loss, recipe.tuning, recipe.seed)
    objects = dict(Counter(training["object"]).most_common(_COMMON_OBJECTS))
    model.save(folder)
    parquet.write(pl.DataFrame(history, HISTORY, orient="row"), folder / HISTORY_FILE, HISTORY)
    parquet.write(held_out, folder / HELD_OUT_FILE, TUPLES)
    pinned = pins.commits([recipe.base]) | pins.digests(recipe.dependencies())
    card = TunedCard(recipe=recipe, pins=pinned, tuned_on=tuple(ids), objects=objects)
    (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def read_card(folder: Path) -> TunedCard:
    if not all((folder / name).is_file() for name in (CARD, HELD_OUT_FILE)):
        raise OutdomainError(
            f"{folder} is not a tuned story model: it lacks {CARD} or {HELD_OUT_FILE}. "
            "A run saves one in results/stories/models/<loss>/seed-<n>/."
        )
    try:
        written = (folder / CARD).read_bytes()
        return TunedCard.model_validate_json(
            written, context={"pins": TunedCard.model_validate_json(written).pins}
        )
    except ValidationError as error:
        newer = any(fault["loc"] == ("format",) for fault in error.errors())
        cause = "is in a newer format. Update outdomain" if newer else "is damaged. Tune the model again"
        raise OutdomainError(f"{folder / CARD} {cause}.") from error


def write_tuned(output: Path, tuples: Path, recipe: Recipe) -> None:
    """`output` is the card of the model to write."""
    tune_and_save(parquet.read(tuples), recipe, output.parent)
