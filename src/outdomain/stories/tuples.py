"""A collection's subject-verb-object tuples as a table of their own."""

from pathlib import Path

from outdomain.stories.schemas import TUPLES, tuples_of
from outdomain.tables import parquet


def write_tuples(output: Path, parses: Path) -> None:
    parquet.write(tuples_of(parquet.read(parses, ["text_id", "tuples"])), output, TUPLES)
