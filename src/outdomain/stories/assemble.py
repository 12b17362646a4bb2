"""The table of scores: a row a story, from what is stored for each distinct text."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from outdomain.stories.schemas import MEASURED, TRANSFER

NO_TUPLES = "no subject-verb-object tuple was found, so there is no transfer rate"
TUNED_ON = "the model was tuned on this story, so there is no transfer rate"
NO_CONTROL = "shuffling needs tuples with different subjects or verbs"


class Answers(NamedTuple):
    """One collection's schemas.ANSWERS."""

    untuned: pl.DataFrame
    tuned: Sequence[pl.DataFrame]  # one for each seed


def by_story(answers: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Means over each story's tuples and over the seeds."""
    gain = pl.col("likelihood") - pl.col("shuffled_likelihood")
    return (
        pl.concat(answers)
        .group_by("text_id", maintain_order=True)
        .agg(
            transfer=pl.col("similarity").mean(),
            transfer_shuffled=pl.col("shuffled").mean(),
            transfer_constant=pl.col("constant").mean(),
            object_likelihood=pl.col("likelihood").mean(),
            likelihood_gain=gain.mean(),
            context_wins=(gain > 0).mean(),
        )
    )


def transfer_scores(answers: Answers, held_out: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """schemas.TRANSFER for each text. `held_out` is the tuned models' answers on unseen authored stories."""
    untuned = by_story([answers.untuned]).select(
        "text_id", transfer_untuned="transfer", object_likelihood_untuned="object_likelihood"
    )
    tuned = by_story(answers.tuned).with_columns(transfer_held_out=by_story(held_out)["transfer"].mean())
    return tuned.join(untuned, "text_id").select("text_id", *TRANSFER)


def scores(
    stories: pl.DataFrame, measures: pl.DataFrame, tuples: pl.DataFrame, transfer: pl.DataFrame | None
) -> pl.DataFrame:
    """The measures of each story, in the order of `stories`, and `notes` on those that are missing."""
    counts = tuples.group_by("text_id").agg(tuples=pl.len().cast(pl.Int64))
    rows = stories.join(measures, ["text_id", "prompt"], "left", nulls_equal=True, maintain_order="left")
    rows = rows.join(counts, "text_id", "left", maintain_order="left")
    # Tuples are looked for in the stories that have a `quality`: English ones with words.
    rows = rows.with_columns(pl.when(pl.col("quality").is_not_null()).then(pl.col("tuples").fill_null(0)))
    notes = pl.col("notes")
    if transfer is not None:
        rows = rows.join(transfer, "text_id", "left", maintain_order="left")
        missing = (
            pl.when(pl.col("tuples") == 0)
            .then(pl.lit(NO_TUPLES))
            .when((pl.col("tuples") > 0) & pl.col("transfer").is_null())
            .then(pl.lit(TUNED_ON))
            .when(pl.col("transfer").is_not_null() & pl.col("likelihood_gain").is_null())
            .then(pl.lit(NO_CONTROL))
        )
        notes = pl.concat_list(notes, missing)
    transferred = TRANSFER if transfer is not None else ()
    return rows.select(
        *MEASURED, "tuples", *transferred, "weakness", notes=notes.list.join("; ").replace("", None)
    )
