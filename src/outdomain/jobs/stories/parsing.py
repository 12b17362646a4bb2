"""Parse a collection's stories into sentences and tuples."""

from pathlib import Path

from outdomain import tables
from outdomain.stories.parse import parse
from outdomain.stories.schemas import PARSES
from outdomain.stories.settings import Tuples


def write(output: Path, stories: Path, spacy: str, tuples: Tuples) -> None:
    tables.write(parse(tables.read(stories), spacy, tuples), output, PARSES)
