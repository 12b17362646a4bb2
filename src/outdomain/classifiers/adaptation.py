"""A checkpoint adapted to a fold's training text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.classifiers.folds import fold_rows, how_read
from outdomain.classifiers.kind import Adaptation
from outdomain.classifiers.learners.transformer import learner
from outdomain.corpora.duplicates import families
from outdomain.corpora.masking import mask
from outdomain.corpora.unlabelled import read_texts


def _unlabelled(settings: Adaptation, held_out: pl.Series, masked: bool) -> list[str]:
    """A dump often holds the labelled texts too. The held-out ones and their twins must stay unseen."""
    texts = pl.Series(
        [text for source in settings.unlabelled for text in read_texts(source)], dtype=pl.String
    )
    if texts.is_empty():
        return []
    texts = pl.select(mask(pl.lit(texts))).to_series() if masked else texts
    unseen, family = np.split(families(pl.concat([held_out, texts])), [len(held_out)])
    return texts.filter(~np.isin(family, unseen)).to_list()


def adapt(
    output: Path,
    settings: Adaptation,
    documents: Path,
    split: Path,
    fold: int,
    also_tested: Sequence[tuple[Path, Path]] = (),
) -> None:
    """`output` is the config.json to write. `also_tested` has the documents and split of other test tasks."""
    train, dev, test = (fold_rows(documents, split, fold, part)["text"] for part in ("train", "dev", "test"))
    held_out = pl.concat([dev, test, *(fold_rows(*task, None, "test")["text"] for task in also_tested)])
    extra = _unlabelled(settings, held_out, how_read(documents).masked)
    learner.adapt(settings, train.to_list() + extra, output.parent)
