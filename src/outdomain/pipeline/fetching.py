"""Filling the download cache, so that later jobs need no network."""

from pathlib import Path

from outdomain import downloads
from outdomain.features.pipelines import fetch_pipeline
from outdomain.features.settings import Parses, Vectors
from outdomain.features.vectors import fetch_vectors
from outdomain.neural import checkpoints
from outdomain.settings import Checkpoint, Download


def fetch(output: Path, resource: Download | Checkpoint | Parses | Vectors) -> None:
    """Write where in the cache the resource lies."""
    if isinstance(resource, Download):
        place = downloads.locate(resource)
    elif isinstance(resource, Checkpoint):
        place = checkpoints.fetch(resource)
    elif isinstance(resource, Parses):
        place = fetch_pipeline(resource.spacy)
    else:
        place = fetch_vectors(resource)
    output.write_text(f"{place}\n", encoding="utf-8")
