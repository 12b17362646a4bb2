"""From a task's documents and split to saved models."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import save_file

from outdomain import __version__
from outdomain.classifiers.base import Examples, Training
from outdomain.classifiers.card import Card
from outdomain.classifiers.kind import Kind
from outdomain.classifiers.saved import CARD, HELD_OUT, Model, learner_module, read_card
from outdomain.errors import OutdomainError
from outdomain.features.rows import Rows, Stored
from outdomain.files import files_under, sha256
from outdomain.neural.checkpoints import fetch
from outdomain.tables import parquet


def fold_rows(documents: Path, split: Path, fold: int | None, part: str) -> pl.DataFrame:
    """The documents in one part of a fold (of any fold, if None), in corpus order."""
    chosen = parquet.read(split).filter(pl.col("part") == part)
    if fold is not None:
        chosen = chosen.filter(pl.col("fold") == fold)
    return parquet.read(documents).join(chosen, "id", "semi", maintain_order="left")


def was_masked(documents: Path) -> bool:
    return bool(json.loads(parquet.read_metadata(documents)["reading"])["masked"])


def training_rows(documents: Path, split: Path, fold: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Training and development rows. A development row of a class that training lacks can teach nothing."""
    train, dev = (fold_rows(documents, split, fold, part) for part in ("train", "dev"))
    dev = dev.join(train, "label", "semi", maintain_order="left")
    if train["label"].n_unique() < 2 or dev.is_empty():
        raise OutdomainError(
            "Training needs two classes and a development row of one of them. "
            "Add rows, or change the task's `split`."
        )
    return train, dev


def make_training(
    train: pl.DataFrame,
    dev: pl.DataFrame,
    stored: Stored | None = None,
    built_on: Mapping[str, Path] | None = None,
) -> Training:
    classes = sorted(train["label"].unique())
    positions = {name: position for position, name in enumerate(classes)}

    def examples(frame: pl.DataFrame) -> Examples:
        labels = np.array([positions[label] for label in frame["label"]], np.int64)
        return Examples(Rows(frame.drop("label"), stored), labels)

    return Training(examples(train), examples(dev), classes, built_on or {})


def _revisions(settings: Kind) -> dict[str, str]:
    checkpoint = getattr(settings, "checkpoint", None)
    if checkpoint is None or Path(checkpoint.name).is_absolute():
        return {}
    return {checkpoint.name: fetch(checkpoint).name}


def train_models(
    settings: Kind,
    training: Training,
    folders: Mapping[int, Path],
    text_column: str = "text",
    trees_column: str | None = None,
    masked: bool = False,
) -> None:
    """Train a model for each seed, and save it in that seed's empty folder."""
    learner, start = learner_module(settings), time.perf_counter()
    if len(folders) > 1 and hasattr(learner, "fit_seeds"):
        fits = learner.fit_seeds(settings, training, folders)
    else:
        fits = {seed: learner.fit(settings, training, seed, folder) for seed, folder in folders.items()}
    seconds = (time.perf_counter() - start) / len(folders) + training.train.rows.stored_seconds()
    members = [read_card(folder) for folder in training.built_on.values() if (folder / CARD).exists()]
    for seed, folder in folders.items():
        fit = fits[seed]
        card = Card(
            version=__version__,
            settings=settings.model_dump(mode="json"),
            seed=seed,
            seeded=settings.seeded or any(member.seeded for member in members),
            classes=training.classes,
            text_column=text_column,
            trees_column=trees_column,
            masked=masked,
            method=settings.method,
            revisions=_revisions(settings),
            train_rows=len(training.train.labels),
            train_seconds=seconds + sum(member.train_seconds for member in members),
            notes=fit.notes,
            top_features=fit.top_features,
            files={},
        )
        scores = (
            Model(card, folder).score_rows(training.dev.rows) if fit.dev_scores is None else fit.dev_scores
        )
        save_file({"scores": np.ascontiguousarray(scores, np.float32)}, folder / HELD_OUT)
        for file in files_under(folder):
            file.chmod(folder.stat().st_mode & 0o666)  # safetensors ignores the umask
            card.files[file.relative_to(folder).as_posix()] = sha256(file)
        (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")
