"""Fill the download cache, so that later jobs need no network."""

from pathlib import Path

from outdomain import downloads
from outdomain.features.pipelines import fetch_pipeline
from outdomain.files import write_text
from outdomain.neural import checkpoints
from outdomain.settings import Checkpoint, Download


def file(output: Path, wanted: Download) -> None:
    write_text(output, str(downloads.locate(wanted)))


def pipeline(output: Path, wanted: str) -> None:
    write_text(output, str(fetch_pipeline(wanted)))


def checkpoint(output: Path, wanted: Checkpoint) -> None:
    write_text(output, str(checkpoints.fetch(wanted)))
