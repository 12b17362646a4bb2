"""Each distinct story's sentences, nouns and tuples, from one spaCy parse."""

from itertools import groupby
from typing import Any

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.features.pipelines import load_pipeline
from outdomain.features.svo import triples
from outdomain.features.words import pieces
from outdomain.runtime import progress
from outdomain.stories.schemas import PARSES
from outdomain.stories.settings import Tuples
from outdomain.stories.text import words

_PIECE = 20_000  # characters: the parser's memory grows with a text's length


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
        english = pipeline.lang == "en" and not _foreign(texts[key], pipeline.Defaults.stop_words)
        nouns = [
            [word.lower_ for word in sentence if word.pos_ in ("NOUN", "PROPN")] for sentence in sentences
        ]
        lengths = list(map(len, spans)) if sentences else []
        found = (
            {"sentence": number, **triple._asdict()}
            for number, sentence in enumerate(sentences if english else ())
            for triple in triples(sentence, copulas=settings.copulas, prepositions=settings.prepositions)
        )
        tuples = [{"position": position, **row} for position, row in enumerate(found)]
        parses.append((key, english, [span.text for span in sentences], lengths, nouns, tuples))
    return pl.DataFrame(parses, PARSES, orient="row")


def _foreign(text: str, stop_words: set[str]) -> bool:
    """Whether a text is plainly not English: it is in another script, or has few English stop words."""
    letters = [character for character in text if character.isalpha()]
    if sum(character > "\u024f" for character in letters) > len(letters) / 2:
        return True
    found = [word.lower() for word in words(text)]
    # Stop words are about half of English prose. Other languages share short ones, such as "a" and "in".
    english = sum(word.partition("'")[0] in stop_words for word in found if len(word) > 2)
    return len(set(found)) >= 20 and english < 0.08 * len(found)
