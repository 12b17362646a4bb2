"""The story study's result tables, under the names that users know."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.stories.evaluation.columns import ratings_in
from outdomain.stories.evaluation.comparisons import comparisons, summary
from outdomain.stories.evaluation.controls import bleu, controls
from outdomain.stories.evaluation.ranking import standings
from outdomain.stories.evaluation.ratings import correlations
from outdomain.stories.evaluation.results import Results, StoryStudy, load
from outdomain.stories.schemas import ANSWERS
from outdomain.stories.settings import UNTUNED
from outdomain.tables import parquet

_MODEL = {"collection": pl.String(), "model": pl.String(), "seed": pl.Int64()}


class StoryTables(NamedTuple):
    """Each is written to stories/NAME.parquet."""

    scores: pl.DataFrame
    tuples: pl.DataFrame
    transfer: pl.DataFrame
    summary: pl.DataFrame
    comparisons: pl.DataFrame
    controls: pl.DataFrame
    bleu: pl.DataFrame
    correlations: pl.DataFrame
    ranking: pl.DataFrame
    agreement: pl.DataFrame


def evaluate(results: Results) -> StoryTables:
    ids = results.stories.select("collection", "origin", "id", "text_id")
    is_split = (ids["collection"] != ids["origin"]).any()
    answers = [pl.Schema({**_MODEL, **ANSWERS}).to_frame()] + [
        frame.select(
            pl.lit(name).alias("collection"),
            pl.lit(model).alias("model"),
            pl.lit(seed, pl.Int64).alias("seed"),
            pl.all(),
        )
        for name, models in results.answers.items()
        for model, frames in models.items()
        for seed, frame in zip([None] if model == UNTUNED else results.study.seeds, frames, strict=True)
    ]

    def as_in_the_config(rows: pl.DataFrame) -> pl.DataFrame:
        named = rows.rename({"collection": "system", "origin": "collection"})
        return named.select("collection", *["system"] * is_split, pl.exclude("collection", "system"))

    def by_id(rows: pl.DataFrame) -> pl.DataFrame:
        rows = ids.join(rows, ["collection", "text_id"], maintain_order="left_right")
        return as_in_the_config(rows.drop("text_id"))

    columns = [*results.measures, *ratings_in(results.stories), "group", "weakness", "notes"]
    _, ranking, agreement = standings(results.stories)
    return StoryTables(
        scores=as_in_the_config(results.stories.select("collection", "origin", "id", *columns)),
        tuples=by_id(results.tuples),
        transfer=by_id(pl.concat(answers)),
        summary=summary(results),
        comparisons=comparisons(results),
        controls=controls(results),
        bleu=bleu(results),
        correlations=correlations(results),
        ranking=ranking,
        agreement=agreement,
    )


def write_tables(output: Path, study: StoryStudy) -> None:
    """Write each table beside `output`, which is the first."""
    if (results := load(study)) is None:
        raise OutdomainError("No collection of stories could be measured.")
    for name, frame in evaluate(results)._asdict().items():
        parquet.write(frame, output.with_name(f"{name}.parquet"), frame.schema)


def read_tables(folder: Path) -> StoryTables:
    return StoryTables(*(parquet.read(folder / f"{name}.parquet") for name in StoryTables._fields))
