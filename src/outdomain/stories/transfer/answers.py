"""The transfer rate of each tuple, beside what it would be with no knowledge of the tuple.

The rate is the cosine between the predicted and the true object (Bleiweiss). Any two words have a cosine
well above zero, so it means nothing until it is set against its controls.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.neural.causal import Example, LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import gpu_memory
from outdomain.neural.precision import fastest
from outdomain.settings import Checkpoint, Precision
from outdomain.stories.measures.similarity import unit_vectors
from outdomain.stories.schemas import ANSWERS
from outdomain.stories.transfer import objects
from outdomain.stories.transfer.tuned import read_card, training_stories, triples_of
from outdomain.tables import parquet


class Answerer:
    """A language model that is asked for objects, with the encoder that judges its answers."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        encoder: Checkpoint,
        object_tokens: int,
        seen: Collection[str],
        common_objects: Mapping[str, int] | None = None,
        precision: Precision = "auto",
    ) -> None:
        with gpu_memory():
            self.model = fastest(
                LanguageModel.load(fetch(checkpoint), checkpoint.trust_remote_code), precision
            )
        self.precision = precision
        self.encoder, self.object_tokens, self.seen = encoder, object_tokens, list(seen)
        self.constant = best_constant(common_objects, encoder, precision) if common_objects else None

    @classmethod
    def tuned(
        cls, folder: Path, encoder: Checkpoint, object_tokens: int, precision: Precision | None = None
    ) -> "Answerer":
        """By default it answers at the precision that it was tuned with."""
        card = read_card(folder)
        checkpoint = card.recipe.base.model_copy(update={"name": str(folder.absolute())})
        return cls(
            checkpoint,
            encoder,
            object_tokens,
            card.tuned_on,
            card.objects,
            precision or card.recipe.precision,
        )

    def answer(self, tuples: pl.DataFrame) -> pl.DataFrame:
        """schemas.ANSWERS for one collection. A story that was tuned on is left out, wherever it turns up."""
        tuples = tuples.remove(pl.col("text_id").is_in(self.seen)).sort("text_id", "position")
        if tuples.is_empty():
            return ANSWERS.to_frame()
        triples = triples_of(tuples)
        true = objects.examples(self.model, triples)
        partners = other_contexts([example.context for example in true])
        swapped = [Example(true[other].context, true[row].target) for row, other in partners.items()]
        with gpu_memory():
            written = objects.predict(self.model, list(map(objects.context_of, triples)), self.object_tokens)
            scores = objects.likelihoods(self.model, true + swapped)
        predicted = [text.strip() for text in written]
        vectors = unit_vectors(
            [*predicted, *tuples["object"], self.constant or ""], self.encoder, self.precision
        )
        guesses, truths = np.split(vectors[:-1], 2)
        similarity = np.einsum("ij,ij->i", guesses, truths, dtype=np.float64)
        # The mean over every other tuple's prediction is what shuffling gives in expectation.
        others = truths @ guesses.sum(0, dtype=np.float64) - similarity
        shuffled_scores = dict(zip(partners, scores[len(true) :], strict=True))
        return tuples.with_columns(
            predicted=pl.Series(predicted),
            similarity=similarity,
            shuffled=others / (len(true) - 1) if len(true) > 1 else None,
            constant_answer=pl.lit(self.constant),
            constant=None if self.constant is None else truths @ vectors[-1],
            likelihood=scores[: len(true)],
            shuffled_likelihood=pl.Series([shuffled_scores.get(row) for row in range(len(true))]),
        ).cast(ANSWERS)


def best_constant(counts: Mapping[str, int], encoder: Checkpoint, precision: Precision) -> str:
    """The one answer, or no answer at all, that scores best on the objects that the model was tuned on."""
    candidates = ["", *counts]
    vectors = unit_vectors(candidates, encoder, precision)
    return candidates[int((vectors @ (np.array(list(counts.values())) @ vectors[1:])).argmax())]


def other_contexts(contexts: Sequence[Sequence[int]]) -> dict[int, int]:
    """For each tuple, a random other one whose subject and verb differ. Empty if all are the same."""
    order = np.random.default_rng(0).permutation(len(contexts)).tolist()
    partners: dict[int, int] = {}
    following = None
    # The next different context round a shuffled ring. Going round twice lets the last wrap to the first.
    for at in reversed(range(2 * len(order) - 1)):
        row, after = order[at % len(order)], order[(at + 1) % len(order)]
        if contexts[row] != contexts[after]:
            following = after
        if following is not None:
            partners[row] = following
    return partners


def write_answers(
    output: Path,
    tuples: Path,
    encoder: Checkpoint,
    tokens: int,
    precision: Precision,
    tuned: Path | None = None,
    untuned: Checkpoint | None = None,
    authored: Path | None = None,
    held_out: float = 0,
) -> None:
    """By the model whose card is `tuned`, or by the untuned one. Both pass over the stories tuned on."""
    if tuned:
        answerer = Answerer.tuned(tuned.parent, encoder, tokens, precision)
    else:
        assert untuned and authored
        seen = training_stories(parquet.read(authored), held_out)
        answerer = Answerer(untuned, encoder, tokens, seen, precision=precision)
    parquet.write(answerer.answer(parquet.read(tuples)), output, ANSWERS)
