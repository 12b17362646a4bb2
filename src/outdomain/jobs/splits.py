"""Split a corpus."""

from pathlib import Path

from outdomain.corpora.schemas import SPLITS
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents
from outdomain.tables import parquet


def split(output: Path, documents: Path, settings: Split) -> None:
    parquet.write(split_documents(parquet.read(documents), settings), output, SPLITS)
