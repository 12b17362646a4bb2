"""Parse a collection's stories into sentences and tuples."""

from pathlib import Path

from outdomain.stories.parse import parse
from outdomain.stories.schemas import PARSES
from outdomain.stories.settings import Tuples
from outdomain.tables import parquet


def write(output: Path, stories: Path, spacy: str, tuples: Tuples) -> None:
    parquet.write(parse(parquet.read(stories), spacy, tuples), output, PARSES)
