"""Every measure of a story that needs no tuned model."""

import math
import statistics
from collections.abc import Sequence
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
from outdomain.stories.measures.similarity import relevance
from outdomain.stories.schemas import MEASURES, SIGNALS
from outdomain.stories.text import is_refusal
from outdomain.tables import parquet

NO_WORDS = "the story has no words of its own"
REFUSAL = "this reads as a refusal to write the story"
NOT_ENGLISH = "quality, Flesch ease and tuples are for English only"
ONE_SENTENCE = "order, links and burstiness need two sentences"

_STORIES_AT_ONCE = 256  # bounds the tokens and vectors in memory


def likelihood_measures(model: LanguageModel, texts: Sequence[str]) -> list[dict[str, float | None]]:
    """Perplexity, fluency and order gain, from one reading of each story and one of its opening reversed."""
    openings = [quality.opening(text) for text in texts]
    stories = model.encode(texts)
    lengths = map(len, model.encode([" ".join(sentences) for sentences in openings]))
    scores = model.read(stories + model.encode([" ".join(sentences[::-1]) for sentences in openings]))
    return [
        {
            "perplexity": math.exp(-true.mean()),
            "fluency": quality.fluency(tokens, true),
            "order_gain": quality.order_gain(true[:length], backwards) if length else None,
        }
        for tokens, length, true, backwards in zip(
            stories, lengths, scores[: len(texts)], scores[len(texts) :], strict=True
        )
    ]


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
    model, rows = None, []
    by_text: dict[str, dict[str, float | None]] = {}
    for part in progress(list(distinct.iter_slices(_STORIES_AT_ONCE)), "Measuring batches of stories"):
        worded = part.filter(pl.col("sentences").list.len() > 0)
        texts = [text for text in worded["text"].unique(maintain_order=True) if text not in by_text]
        if texts:
            with gpu_memory():
                model = model or fastest(
                    LanguageModel.load(fetch(language_model), language_model.trust_remote_code), precision
                )
                by_text.update(zip(texts, likelihood_measures(model, texts), strict=True))
        asked = worded.drop_nulls("prompt")
        curves = iter(relevance(asked["prompt"].to_list(), asked["sentences"].to_list(), encoder, precision))
        for story in part.iter_rows(named=True):
            row = _row(story, by_text.get(story["text"], {}))
            if story["sentences"] and story["prompt"] is not None:
                curve = next(curves)
                row |= {"sentence_relevance": curve, "relevance": statistics.fmean(curve)}
            rows.append(row)
    return pl.DataFrame(rows, MEASURES)


def _row(story: dict[str, Any], likelihoods: dict[str, float | None]) -> dict[str, Any]:
    text, sentences = story["text"], len(story["lengths"])
    row = {"text_id": story["text_id"], "prompt": story["prompt"], **surface.counts(text, sentences)}
    if not sentences:
        return row | {"notes": [NO_WORDS]}
    row |= likelihoods | {"burstiness": surface.burstiness(story["lengths"])}
    if not story["english"] or is_refusal(text):
        return row | dict.fromkeys(SIGNALS) | {"notes": [REFUSAL if story["english"] else NOT_ENGLISH]}
    row |= {"variety": quality.variety(text), "links": quality.links(story["nouns"])}
    notes = [ONE_SENTENCE] if row["order_gain"] is None or row["links"] is None else []
    return row | {"quality": quality.quality(row), "flesch": surface.flesch(text, sentences), "notes": notes}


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
