"""Adapt a checkpoint to a fold's training text."""

from pathlib import Path

from outdomain.classifiers.kind import Adaptation
from outdomain.classifiers.learners.transformer import learner
from outdomain.classifiers.training import fold_rows
from outdomain.corpora.documents import read_texts


def adapt(output: Path, settings: Adaptation, documents: Path, split: Path, fold: int) -> None:
    train, dev, test = (
        fold_rows(documents, split, fold, part)["text"].to_list() for part in ("train", "dev", "test")
    )
    # An unlabelled dump often holds the labelled texts too, and the held-out ones must stay unseen.
    held_out = {*dev, *test}
    extra = [text for source in settings.unlabelled for text in read_texts(source) if text not in held_out]
    learner.adapt(settings, train + extra, output.parent)
