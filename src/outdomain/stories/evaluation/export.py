"""The story study's result tables, under the names that users know."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from outdomain.stories.evaluation.comparisons import comparisons, summary
from outdomain.stories.evaluation.controls import bleu, controls
from outdomain.stories.evaluation.ratings import correlations
from outdomain.stories.evaluation.results import Results
from outdomain.stories.schemas import ANSWERS
from outdomain.stories.settings import UNTUNED
from outdomain.tables import parquet

_MODEL = {"collection": pl.String(), "model": pl.String(), "seed": pl.Int64()}


class Findings(NamedTuple):
    """Each is written to stories/NAME.parquet."""

    scores: pl.DataFrame
    tuples: pl.DataFrame
    transfer: pl.DataFrame
    summary: pl.DataFrame
    comparisons: pl.DataFrame
    controls: pl.DataFrame
    bleu: pl.DataFrame
    correlations: pl.DataFrame


def evaluate(results: Results) -> Findings:
    ids = results.stories.select("collection", "id", "text_id")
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

    def by_id(rows: pl.DataFrame) -> pl.DataFrame:
        return ids.join(rows, ["collection", "text_id"], maintain_order="left_right").drop("text_id")

    return Findings(
        scores=results.stories.select("collection", "id", *results.measures, "group", "notes"),
        tuples=by_id(results.tuples),
        transfer=by_id(pl.concat(answers)),
        summary=summary(results),
        comparisons=comparisons(results),
        controls=controls(results),
        bleu=bleu(results),
        correlations=correlations(results),
    )


def export(findings: Findings, folder: Path) -> None:
    for name, frame in findings._asdict().items():
        parquet.write(frame, folder / f"{name}.parquet", frame.schema)
