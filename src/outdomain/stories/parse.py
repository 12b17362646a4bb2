"""Each distinct story's sentences and tuples, from one spaCy parse."""

from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.features.pipelines import load_pipeline
from outdomain.features.words import pieces
from outdomain.runtime import progress
from outdomain.stories.schemas import PARSES
from outdomain.stories.settings import Tuples
from outdomain.stories.svo import triples
from outdomain.stories.text import is_refusal, words
from outdomain.tables import parquet

_PIECE = 20_000  # characters: the parser's memory grows with a text's length
_LATIN_SCRIPT = ("es", "fr", "de", "pt", "it", "nl", "pl", "tr", "id", "sv", "da", "fi", "cs", "ro", "hu")


def parse(stories: pl.DataFrame, spacy: str, settings: Tuples) -> pl.DataFrame:
    """A row of schemas.PARSES for each distinct story."""
    pipeline = load_pipeline(spacy)
    texts = dict(stories.select("text_id", "text").iter_rows())
    parts = (
        (piece.strip(), key) for key, text in texts.items() for piece in list(pieces(text, _PIECE)) or [""]
    )
    documents = groupby(pipeline.pipe(parts, as_tuples=True, batch_size=8), key=lambda pair: pair[1])
    parses: list[tuple[Any, ...]] = []
    for key, group in progress(documents, "Parsing stories", len(texts)):
        spans = []
        for document, _ in group:
            if len(document) and not document.has_annotation("DEP"):
                raise OutdomainError(f"The spaCy pipeline '{spacy}' has no parser. Name one that has.")
            spans += document.sents
        sentences = [span for span in spans if words(span.text)]
        english = pipeline.lang == "en" and not _foreign(texts[key])
        lengths = list(map(len, spans)) if sentences else []
        found = (
            {"sentence": number, **triple._asdict()}
            for number, sentence in enumerate(sentences if english and not is_refusal(texts[key]) else ())
            for triple in triples(sentence, copulas=settings.copulas, prepositions=settings.prepositions)
        )
        tuples = [{"position": position, **row} for position, row in enumerate(found)]
        parses.append((key, english, [span.text for span in sentences], lengths, tuples))
    return pl.DataFrame(parses, PARSES, orient="row")


def _foreign(text: str) -> bool:
    """Whether a text is plainly not English. Broken English is not foreign: it must get its low score."""
    letters = [character for character in text if character.isalpha()]
    if sum(character > "\u024f" for character in letters) > len(letters) / 2:  # not the Latin script
        return True
    found = [word.lower() for word in words(text)]

    def stop_words(language: str) -> list[str]:
        known = import_module(f"spacy.lang.{language}.stop_words").STOP_WORDS
        return [word for word in found if word in known]

    english = len(stop_words("en"))
    if english > len(found) / 4:  # stop words are about half of prose
        return False
    others = map(stop_words, _LATIN_SCRIPT)
    return any(len(set(other)) >= 6 and len(other) > max(2 * english, len(found) / 5) for other in others)


def write_parses(output: Path, stories: Path, spacy: str, tuples: Tuples) -> None:
    parquet.write(parse(parquet.read(stories), spacy, tuples), output, PARSES)
