"""The artifacts of a story study, as evaluation and the report are handed them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from outdomain.settings import Settings
from outdomain.stories import assemble
from outdomain.stories.schemas import HISTORY_FILE, MEASURED, TRANSFER, tuples_of
from outdomain.stories.settings import AUTHORED, UNTUNED
from outdomain.tables import parquet

MEASURES = (*MEASURED, "tuples", *TRANSFER)


class CollectionFiles(Settings):
    stories: Path
    parses: Path
    measures: Path
    answers: dict[str, list[Path]]  # of the untuned model, and of each loss's models in order of seed


class StoryStudy(Settings):
    """A file is absent if its job failed."""

    collections: dict[str, CollectionFiles]
    reference: str
    losses: list[str]  # the first gives the stories' scores; none where nothing is tuned
    seeds: list[int]
    models: dict[str, list[Path]]  # a file in each of a loss's models' folders, in order of seed
    language_model: str
    encoder: str
    published: dict[str, dict[str, float]]


@dataclass(frozen=True)
class Results:
    study: StoryStudy
    # A row a story: `collection`, schemas.STORIES without the text, the measures and `notes`.
    stories: pl.DataFrame
    tuples: pl.DataFrame  # `collection` and schemas.TUPLES
    answers: dict[str, dict[str, list[pl.DataFrame]]]  # collection -> "untuned" or a loss -> a table a seed
    history: pl.DataFrame | None  # `objective`, `seed` and schemas.HISTORY
    missing: list[str]  # what could not be included

    @property
    def measures(self) -> list[str]:
        return [name for name in MEASURES if name in self.stories.columns]

    def distinct(self) -> dict[str, pl.DataFrame]:
        """Each collection's stories. One that a table lists several times is one story."""
        rows = self.stories.unique(
            ["collection", "group", "prompt", "text_id"], keep="first", maintain_order=True
        )
        parts = rows.partition_by("collection", as_dict=True, maintain_order=True)
        return {str(name): part for (name,), part in parts.items()}


def load(study: StoryStudy) -> Results | None:
    """Whatever of the study has been computed, or None if no collection has."""
    ready = {name: files for name, files in study.collections.items() if files.measures.exists()}
    missing = [f"the collection {name}" for name in study.collections if name not in ready]
    answers: dict[str, dict[str, list[pl.DataFrame]]] = {name: {} for name in ready}
    for name, files in ready.items():
        for model, paths in files.answers.items():
            if all(path.exists() for path in paths):
                answers[name][model] = [parquet.read(path) for path in paths]
            else:
                missing.append(f"the {model} model's answers on {name}")
    stories, tuples = [], []
    for name, files in ready.items():
        read, measures = parquet.read(files.stories), parquet.read(files.measures)
        found = tuples_of(parquet.read(files.parses, ["text_id", "tuples"]))
        transfer = None
        if study.losses and all(
            {UNTUNED, study.losses[0]} <= set(answers.get(n, ())) for n in (name, AUTHORED)
        ):
            own = assemble.Answers(answers[name][UNTUNED][0], answers[name][study.losses[0]])
            transfer = assemble.transfer_scores(own, answers[AUTHORED][study.losses[0]])
        curves = measures.select("text_id", "prompt", "sentence_relevance")
        rows = read.drop("text").hstack(assemble.scores(read, measures, found, transfer))
        rows = rows.join(curves, ["text_id", "prompt"], "left", nulls_equal=True, maintain_order="left")
        stories.append(rows.select(pl.lit(name).alias("collection"), pl.all()))
        tuples.append(found.select(pl.lit(name).alias("collection"), pl.all()))
    if not stories:
        return None
    return Results(
        study, pl.concat(stories, how="diagonal"), pl.concat(tuples), answers, _history(study), missing
    )


def _history(study: StoryStudy) -> pl.DataFrame | None:
    runs = [
        parquet.read(marker.with_name(HISTORY_FILE)).select(
            pl.lit(loss).alias("objective"), pl.lit(seed).alias("seed"), pl.all()
        )
        for loss in study.losses
        for seed, marker in zip(study.seeds, study.models[loss], strict=True)
        if marker.exists()
    ]
    return pl.concat(runs) if runs else None


def by_group(stories: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """A collection's groups, if it has more than one."""
    parts = stories.drop_nulls("group").partition_by("group", as_dict=True, maintain_order=True)
    return {str(name): part for (name,), part in parts.items()} if len(parts) > 1 else {}
