"""Measure how much a shuffled split would flatter a task."""

from pathlib import Path

from outdomain.classifiers.evaluation.optimism import optimism_gap
from outdomain.corpora.settings import Split
from outdomain.files import write_text
from outdomain.tables import parquet


def write(output: Path, documents: Path, split: Path, settings: Split) -> None:
    write_text(output, optimism_gap(parquet.read(documents), parquet.read(split), settings).model_dump_json())
