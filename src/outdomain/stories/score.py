"""Scoring stories without a config."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.features import pins
from outdomain.features.settings import PIPELINE
from outdomain.settings import Checkpoint, Precision
from outdomain.stories import assemble
from outdomain.stories.collection import prepare
from outdomain.stories.measures.measure import measure
from outdomain.stories.parse import parse
from outdomain.stories.schemas import tuples_of
from outdomain.stories.settings import ENCODER, LANGUAGE_MODEL, OBJECT_TOKENS, Tuples
from outdomain.stories.transfer.answers import Answerer
from outdomain.stories.transfer.tuned import HELD_OUT_FILE, read_card
from outdomain.tables import parquet
from outdomain.tables.names import is_table


def score_stories(
    texts: str | Iterable[str | None],
    prompts: str | Iterable[str | None] | None = None,
    *,
    tuned: str | os.PathLike[str] | None = None,
    language_model: str | os.PathLike[str] | None = None,
    encoder: str | os.PathLike[str] = ENCODER,
    object_tokens: int = OBJECT_TOKENS,
    spacy: str | None = None,
    precision: Precision | None = None,
) -> pl.DataFrame:
    """A row of measures for each story, in the order given. `notes` says why a measure is missing.

    `prompts` (one a story, or one for all) adds relevance. `tuned`, the folder of a model that a run has
    tuned, adds the transfer rate with its controls; the language model, the spaCy pipeline and the
    precision then default to those of that run, and otherwise to GPT-2, en_core_web_md and "auto".
    """
    if isinstance(texts, str) and is_table(Path(texts)):
        raise OutdomainError(
            f"'{texts[-100:]}' is a file's name. Read the file and give its column of stories, "
            "or use the command `outdomain score`."
        )
    typed = _strings([texts] if isinstance(texts, str) else texts, "Story")
    asked = _strings(
        [prompts] * len(typed) if prompts is None or isinstance(prompts, str) else prompts, "Prompt"
    )
    if len(asked) != len(typed):
        raise OutdomainError(f"There are {len(typed)} stories but {len(asked)} prompts. Give one for each.")
    card = None if tuned is None else read_card(Path(tuned))
    reader = (
        card.recipe.base if card and not language_model else _checkpoint(language_model or LANGUAGE_MODEL)
    )
    pipeline = _checkpoint(spacy or (card.recipe.spacy if card else PIPELINE)).name
    if tuned is not None:
        pins.warn_if_outdated(Path(tuned))
    if card:  # a pipeline that the caller names is theirs to choose
        pins.verify(
            (d for d in card.recipe.dependencies() if not spacy or d.name != card.recipe.spacy), card.pins
        )
    if precision not in (None, *get_args(Precision)):
        raise OutdomainError(f"The precision must be 'auto' or 'float32', not {precision!r}.")
    precision = precision or (card.recipe.precision if card else "auto")

    stories = prepare({"text": typed, "prompt": asked})
    parses = parse(stories, pipeline, card.recipe.tuples if card else Tuples())
    tuples = tuples_of(parses)
    measures = measure(stories, parses, reader, _checkpoint(encoder), precision)
    transfer = (
        None
        if tuned is None
        else _transfer(tuples, Path(tuned), _checkpoint(encoder), object_tokens, precision)
    )
    return assemble.scores(stories, measures, tuples, transfer)


def _transfer(
    tuples: pl.DataFrame, folder: Path, encoder: Checkpoint, object_tokens: int, precision: Precision
) -> pl.DataFrame:
    card = read_card(folder)
    untuned = Answerer(card.recipe.base, encoder, object_tokens, card.tuned_on, precision=precision).answer(
        tuples
    )
    model = Answerer.tuned(folder, encoder, object_tokens, precision)
    held_out = model.answer(parquet.read(folder / HELD_OUT_FILE))
    return assemble.transfer_scores(assemble.Answers(untuned, [model.answer(tuples)]), [held_out])


def _checkpoint(name: str | os.PathLike[str]) -> Checkpoint:
    """A folder if there is one of that name, and otherwise a published name."""
    if (path := Path(name).expanduser()).is_dir():
        return Checkpoint(name=str(path.absolute()))
    if not isinstance(name, str) or name.startswith((".", "/", "~")):
        raise OutdomainError(f"The folder {name} does not exist.")
    return Checkpoint(name=name)


def _strings(values: Iterable[object], what: str) -> list[str | None]:
    """None and NaN, which is how pandas marks an empty cell, are missing."""
    if isinstance(values, os.PathLike | bytes | dict) or hasattr(values, "columns"):
        raise OutdomainError(f"Give a list or a column of strings, not a {type(values).__name__}.")
    strings: list[str | None] = []
    for number, value in enumerate(values, 1):
        if not (isinstance(value, str) or value is None or value != value):
            raise OutdomainError(f"{what} {number} is a {type(value).__name__}, where a string is needed.")
        strings.append(value if isinstance(value, str) else None)
    return strings
