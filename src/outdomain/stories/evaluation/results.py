"""The artifacts of a story study, as evaluation and the report are handed them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from outdomain.errors import OutdomainError, suggest
from outdomain.settings import Settings
from outdomain.stories import assemble
from outdomain.stories.evaluation.columns import distinct, further_scores, gather, with_judged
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
    judge: str | None = None  # the model's name
    judged: Path | None = None


@dataclass(frozen=True)
class Results:
    study: StoryStudy
    reference: str
    stories: pl.DataFrame  # as `columns.gather` gives them, with the measures and `notes` but no text
    tuples: pl.DataFrame  # `collection` and schemas.TUPLES
    answers: dict[str, dict[str, list[pl.DataFrame]]]  # collection -> "untuned" or a loss -> a table a seed
    history: pl.DataFrame | None  # `objective`, `seed` and schemas.HISTORY
    missing: list[str]  # what could not be included

    @property
    def measures(self) -> list[str]:
        return [*(name for name in MEASURES if name in self.stories.columns), *further_scores(self.stories)]

    def distinct(self) -> dict[str, pl.DataFrame]:
        """Each collection's distinct stories."""
        parts = distinct(self.stories).partition_by("collection", as_dict=True, maintain_order=True)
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
    judged = parquet.read(study.judged) if study.judged and study.judged.exists() else None
    missing += ["the judge's scores"] * bool(study.judged and judged is None)
    measured, tuples = {}, {}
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
        measured[name] = rows if judged is None else with_judged(rows, judged.filter(origin=name))
        tuples[name] = found
    if not measured:
        return None
    stories, own_tuples, own_answers = gather(measured), [], {}
    for (name, origin), part in stories.group_by("collection", "origin", maintain_order=True):
        is_own = pl.col("text_id").is_in(part["text_id"].implode())
        own_tuples.append(tuples[origin].filter(is_own).select(pl.lit(name).alias("collection"), pl.all()))
        own_answers[name] = {
            model: [frame.filter(is_own) for frame in frames] for model, frames in answers[origin].items()
        }
    reference = _reference(study, stories)
    return Results(study, reference, stories, pl.concat(own_tuples), own_answers, _history(study), missing)


def _reference(study: StoryStudy, stories: pl.DataFrame) -> str:
    """A table of several systems is stood for by its first."""
    names: dict[str, str] = {}
    for name, origin in stories["collection", "origin"].unique(maintain_order=True).rows():
        names.setdefault(origin, name)
        names[f"{origin}/{name.removeprefix(f'{origin}/')}"] = name
    origin = study.reference.partition("/")[0]
    if study.reference in names or (origin in study.collections and origin not in names):  # its job failed
        return names.get(study.reference, study.reference)
    raise OutdomainError(
        f"stories.reference: there is no collection or system '{study.reference}'. "
        + suggest(study.reference, names)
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
