"""Audit a task."""

from pathlib import Path

from outdomain import tables
from outdomain.corpora.audit import audit
from outdomain.files import write_text


def write(output: Path, documents: Path, split: Path) -> None:
    write_text(output, audit(tables.read(documents), tables.read(split)).model_dump_json())
