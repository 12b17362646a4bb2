"""Measure how much a shuffled split would flatter a task."""

from pathlib import Path

from outdomain import tables
from outdomain.corpora.settings import Split
from outdomain.evaluation.optimism import optimism_gap
from outdomain.files import write_text


def write(output: Path, documents: Path, split: Path, settings: Split) -> None:
    write_text(output, optimism_gap(tables.read(documents), tables.read(split), settings).model_dump_json())
