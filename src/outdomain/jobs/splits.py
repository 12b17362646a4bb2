"""Split a corpus."""

from pathlib import Path

from outdomain import tables
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents


def split(output: Path, documents: Path, settings: Split) -> None:
    tables.write(split_documents(tables.read(documents), settings), output, tables.SPLITS)
