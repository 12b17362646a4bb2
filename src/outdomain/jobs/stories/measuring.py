"""Measure a collection's stories."""

from pathlib import Path

from outdomain import tables
from outdomain.settings import Checkpoint
from outdomain.stories.measures import measure
from outdomain.stories.schemas import MEASURES


def write(output: Path, stories: Path, parses: Path, language_model: Checkpoint, encoder: Checkpoint) -> None:
    measures = measure(tables.read(stories), tables.read(parses), language_model, encoder)
    tables.write(measures, output, MEASURES)
