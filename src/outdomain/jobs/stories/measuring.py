"""Measure a collection's stories."""

from pathlib import Path

from outdomain.settings import Checkpoint
from outdomain.stories.measures.measure import measure
from outdomain.stories.schemas import MEASURES
from outdomain.tables import parquet


def write(output: Path, stories: Path, parses: Path, language_model: Checkpoint, encoder: Checkpoint) -> None:
    measures = measure(parquet.read(stories), parquet.read(parses), language_model, encoder)
    parquet.write(measures, output, MEASURES)
