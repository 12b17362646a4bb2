"""Every measure of a story that needs no tuned model."""

import math
import statistics
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import gpu_memory
from outdomain.neural.precision import fastest
from outdomain.runtime import progress
from outdomain.settings import Checkpoint, Precision
from outdomain.stories.measures import quality, surface
from outdomain.stories.measures.signals import Evidence, Story, reader
from outdomain.stories.measures.similarity import relevance
from outdomain.stories.schemas import MEASURES
from outdomain.stories.text import is_refusal
from outdomain.tables import parquet

NO_WORDS = "the story has no words of its own"
REFUSAL = "this reads as a refusal to write the story"
NOT_ENGLISH = "quality, Flesch ease and tuples are for English only"
ONE_SENTENCE = "cohesion, ending, focus and burstiness need two sentences"

_STORIES_AT_ONCE = 256  # bounds the tokens and vectors in memory


def measure(
    stories: pl.DataFrame,
    parses: pl.DataFrame,
    language_model: Checkpoint,
    encoder: Checkpoint,
    precision: Precision = "auto",
) -> pl.DataFrame:
    """A row of schemas.MEASURES for each distinct story and prompt."""
    distinct = stories.select("text_id", "text", "prompt").unique(["text_id", "prompt"], maintain_order=True)
    distinct = distinct.join(parses.drop("tuples"), "text_id", maintain_order="left")
    has_words, rows = pl.col("sentences").list.len() > 0, []
    perplexities = _perplexities(distinct.filter(has_words)["text"], language_model, precision)
    for part in progress(list(distinct.iter_slices(_STORIES_AT_ONCE)), "Measuring batches of stories"):
        worded = part.filter(has_words)
        judged = [Story(row["text"], row["prompt"]) for row in worded.to_dicts() if not _unscored(row)]
        with gpu_memory():
            evidence = dict(zip(judged, reader(precision).read(judged), strict=True)) if judged else {}
        asked = worded.drop_nulls("prompt")
        curves = iter(relevance(asked["prompt"].to_list(), asked["sentences"].to_list(), encoder, precision))
        for story in part.iter_rows(named=True):
            row = _row(story, evidence) | {"perplexity": perplexities.get(story["text"])}
            if story["sentences"] and story["prompt"] is not None:
                curve = next(curves)
                row |= {"sentence_relevance": curve, "relevance": statistics.fmean(curve)}
            rows.append(row)
    return pl.DataFrame(rows, MEASURES)


def _perplexities(texts: pl.Series, checkpoint: Checkpoint, precision: Precision) -> dict[str, float]:
    """A pass of its own, so that its model has left memory before the others are loaded."""
    if texts.is_empty():
        return {}
    found: dict[str, float] = {}
    with gpu_memory():
        model = fastest(LanguageModel.load(fetch(checkpoint), checkpoint.trust_remote_code), precision)
        for part in texts.unique(maintain_order=True).to_frame().iter_slices(_STORIES_AT_ONCE):
            some = part.to_series().to_list()
            found.update(zip(some, perplexity(model, some), strict=True))
    return found


def perplexity(model: LanguageModel, texts: list[str]) -> list[float]:
    return [math.exp(-scores.mean()) for scores in model.read(model.encode(texts))]


def _unscored(story: dict[str, Any]) -> str | None:
    """Why a story gets no quality."""
    if not story["sentences"]:
        return NO_WORDS
    if not story["english"]:
        return NOT_ENGLISH
    return REFUSAL if is_refusal(story["text"]) else None


def _row(story: dict[str, Any], evidence: dict[Story, Evidence]) -> dict[str, Any]:
    text, sentences = story["text"], len(story["lengths"])
    row = {"text_id": story["text_id"], "prompt": story["prompt"], **surface.counts(text, sentences)}
    row |= {"burstiness": surface.burstiness(story["lengths"])}
    if reason := _unscored(story):
        return row | {"notes": [reason]}
    row |= quality.shipped().measures(text, evidence[Story(text, story["prompt"])])
    notes = [ONE_SENTENCE] if row["cohesion"] is None or row["burstiness"] is None else []
    return row | {"flesch": surface.flesch(text, sentences), "notes": notes}


def write_measures(
    output: Path,
    stories: Path,
    parses: Path,
    language_model: Checkpoint,
    encoder: Checkpoint,
    precision: Precision,
) -> None:
    measures = measure(parquet.read(stories), parquet.read(parses), language_model, encoder, precision)
    parquet.write(measures, output, MEASURES)
