"""Ask a language model for the objects of a collection's tuples."""

from pathlib import Path

from outdomain.settings import Checkpoint
from outdomain.stories.schemas import ANSWERS, tuples_of
from outdomain.stories.transfer.answers import Answerer
from outdomain.stories.transfer.tuned import training_stories
from outdomain.tables import parquet


def tuned(output: Path, parses: Path, encoder: Checkpoint, tokens: int, model: Path) -> None:
    answers = Answerer.tuned(model.parent, encoder, tokens).answer(tuples_of(parquet.read(parses)))
    parquet.write(answers, output, ANSWERS)


def untuned(
    output: Path,
    parses: Path,
    encoder: Checkpoint,
    tokens: int,
    model: Checkpoint,
    authored: Path,
    held_out: float,
) -> None:
    """On the same stories as a tuned model: all but those that it is tuned on."""
    seen = training_stories(tuples_of(parquet.read(authored)), held_out)
    answers = Answerer(model, encoder, tokens, seen).answer(tuples_of(parquet.read(parses)))
    parquet.write(answers, output, ANSWERS)
