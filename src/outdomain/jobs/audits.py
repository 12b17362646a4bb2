"""Audit a task."""

from pathlib import Path

from outdomain.corpora.audit import audit
from outdomain.files import write_text
from outdomain.tables import parquet


def write(output: Path, documents: Path, split: Path) -> None:
    write_text(output, audit(parquet.read(documents), parquet.read(split)).model_dump_json())
