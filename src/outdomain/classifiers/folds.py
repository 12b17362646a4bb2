"""A fold's rows, and how their corpus was read."""

from pathlib import Path

import polars as pl

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.label_sets import classes_of, within
from outdomain.tables import parquet


def how_read(documents: Path) -> CorpusFindings:
    return CorpusFindings.model_validate_json(parquet.read_metadata(documents)["reading"])


def text_column(read: CorpusFindings) -> str | list[str]:
    """As the training table had it. Files with no columns have the texts under `text`."""
    return read.text_column or "text"


def fold_rows(documents: Path, split: Path, fold: int | None, part: str) -> pl.DataFrame:
    """The documents in one part of a fold (of any fold, if None), in corpus order."""
    chosen = parquet.read(split).filter(pl.col("part") == part)
    if fold is not None:
        chosen = chosen.filter(pl.col("fold") == fold)
    return parquet.read(documents).join(chosen, "id", "semi", maintain_order="left")


def training_rows(documents: Path, split: Path, fold: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Training and development rows. A development row of a class that training lacks can teach nothing."""
    train, dev = (fold_rows(documents, split, fold, part) for part in ("train", "dev"))
    return train, dev.filter(within(dev["label"], classes_of(train["label"])))
