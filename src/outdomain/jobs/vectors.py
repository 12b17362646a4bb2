"""Fetch word vectors and convert them for memory mapping."""

from pathlib import Path

from outdomain.features.settings import Vectors
from outdomain.features.vectors import fetch_vectors
from outdomain.files import write_text


def fetch(output: Path, wanted: Vectors) -> None:
    write_text(output, str(fetch_vectors(wanted)))
