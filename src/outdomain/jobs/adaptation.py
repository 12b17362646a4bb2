"""Adapt a checkpoint to a fold's training text."""

from pathlib import Path

from outdomain.classifiers import adaptation
from outdomain.classifiers.kind import Adaptation


def adapt(output: Path, settings: Adaptation, documents: Path, split: Path, fold: int) -> None:
    adaptation.adapt(output.parent, settings, documents, split, fold)
