"""Texts with no labels, to predict for or to adapt an encoder to."""

from pathlib import Path

import polars as pl

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import class_files, data_files
from outdomain.corpora.masking import mask
from outdomain.corpora.whole_files import read_whole_files
from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.settings import Download
from outdomain.tables.findings import Findings
from outdomain.tables.header import text_column
from outdomain.tables.limits import Allowance
from outdomain.tables.names import is_table
from outdomain.tables.reader import read_table
from outdomain.tables.settings import Reading


def read_folder(folder: Path, encoding: str | None = None) -> tuple[pl.DataFrame, Findings]:
    """The `id` and `text` of each unlabelled document in a folder, or of each paragraph if they are pages."""
    findings = CorpusFindings()
    files = class_files(folder, shown(folder.resolve().name), None, "", findings)
    tabular = [file.name for file in files if not file.whole]
    findings.skip("a table, which is read only when it is named", tabular, len(tabular))
    if len(tabular) == len(files):
        raise OutdomainError(f"{folder} holds no text files. Put a text in each file, or name a table.")
    frame, as_pages = read_whole_files(
        [file for file in files if file.whole], encoding, None, findings, Allowance()
    )
    return frame.select("id", mask(pl.col("text")) if as_pages else "text"), findings


def read_texts(source: Path | Download, text: str = "text", reading: Reading | None = None) -> list[str]:
    """Unlabelled text: a table's column, a file's lines or a folder's files. Empty texts are left out."""
    path = locate(source)
    if not path.is_dir():
        table = read_table(path, reading, [text])
        return list(filter(None, table.texts(text_column(text, table.columns))))
    files = data_files(path, Findings())
    texts = [row for file in files if is_table(file) for row in read_texts(file, text, reading)]
    if not texts or not all(map(is_table, files)):
        texts += filter(None, read_folder(path, reading.encoding if reading else None)[0]["text"])
    return texts
