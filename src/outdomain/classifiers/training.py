"""From a task's documents and split to saved models."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import save_file

from outdomain import __version__
from outdomain.classifiers.base import Examples, Fit, Training
from outdomain.classifiers.card import CARD, HELD_OUT, Card, HeldOutFigures, read_card
from outdomain.classifiers.folds import how_read, text_column, training_rows
from outdomain.classifiers.kind import Kind, Size
from outdomain.classifiers.objective import MetricName, Objective, objective
from outdomain.classifiers.pooling import pooled
from outdomain.classifiers.saved import Model
from outdomain.classifiers.settings import Learner
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.label_sets import classes_of, targets
from outdomain.features import pins
from outdomain.features.rows import Rows, Stored
from outdomain.files import files_under, sha256
from outdomain.tables import parquet

_SAME_LABELS = "the best set of labels to give every row"


def make_training(
    train: pl.DataFrame,
    dev: pl.DataFrame,
    stored: Stored | None = None,
    built_on: Mapping[str, Path] | None = None,
    goal: Objective | None = None,
) -> Training:
    classes = classes_of(train["label"])

    def examples(frame: pl.DataFrame) -> Examples:
        return Examples(Rows(frame.drop("label"), stored), targets(frame["label"], classes))

    return Training(examples(train), examples(dev), classes, built_on or {}, goal or Objective())


def _to_tune_on(training: Training, fit: Fit, dev_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if fit.held_out is None and training.pooled:
        return next(iter(training.pooled.scores.values())), training.pooled.labels
    return fit.held_out or (dev_scores, training.dev.labels)


def _size(training: Training) -> Size:
    texts = training.train.rows.texts + training.dev.rows.texts
    return Size(len(texts), sum(map(len, texts)), len(training.classes))


def train_models(
    settings: Kind,
    training: Training,
    folders: Mapping[int, Path],
    read: CorpusFindings | None = None,
    held_out: HeldOutFigures | None = None,
) -> None:
    """Train a model for each seed, and save it in that seed's empty folder."""
    learner, read = settings.implementation(), read or CorpusFindings()
    settings = settings.for_corpus(Size.of(read) if read.rows else _size(training))
    revisions, digests = pins.commits(settings.checkpoints()), pins.digests(settings.dependencies())
    start = time.perf_counter()
    if len(folders) > 1 and hasattr(learner, "fit_seeds"):
        fits = learner.fit_seeds(settings, training, folders)
    else:
        fits = {seed: learner.fit(settings, training, seed, folder) for seed, folder in folders.items()}
    seconds = (time.perf_counter() - start) / len(folders) + training.train.rows.stored_seconds()
    members = [read_card(folder) for name, folder in training.built_on.items() if name in settings.built_on()]
    reads_trees = settings.reads_trees or any(member.trees_column for member in members)
    for seed, folder in folders.items():
        fit = fits[seed]
        card = Card(
            version=__version__,
            settings=settings.model_dump(mode="json"),
            seed=seed,
            seeded=settings.seeded or any(member.seeded for member in members),
            classes=training.classes,
            label_type=read.label_type,
            metric=training.objective.metric,
            positive=training.objective.positive,
            multi_label=(read.multi_label or "|") if training.multi_label else None,
            held_out=held_out,
            text_column=text_column(read),
            trees_column=read.given_trees if reads_trees else None,
            label_column=read.label_column,
            group_column=read.group_column,
            where=read.where,
            reading=read.settings.model_dump(exclude_none=True),
            masked=read.masked,
            method=_SAME_LABELS if settings.is_baseline and training.multi_label else settings.method,
            revisions=revisions,
            digests=digests,
            train_rows=len(
                training.labels if training.every_row and settings.refits else training.train.labels
            ),
            train_seconds=seconds + sum(member.train_seconds for member in members),
            notes=fit.notes,
            top_features=fit.top_features,
            files={},
        )
        scores = (
            Model(card, folder).score_rows(training.dev.rows) if fit.dev_scores is None else fit.dev_scores
        )
        goal = training.goal
        card.decision = (
            goal.blind() if settings.is_baseline else goal.decide(*_to_tune_on(training, fit, scores))
        )
        save_file({"scores": np.ascontiguousarray(scores, np.float32)}, folder / HELD_OUT)
        for file in files_under(folder):
            file.chmod(folder.stat().st_mode & 0o666)  # safetensors ignores the umask
            card.files[file.relative_to(folder).as_posix()] = sha256(file)
        (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def train(
    folders: dict[int, Path],
    settings: Learner,
    documents: Path,
    split: Path,
    fold: int,
    stored: dict[str, list[Path]],
    built_on: dict[str, Path],
    metric: MetricName | None = None,
    positive: str | None = None,
    other_folds: dict[str, list[Path]] | None = None,
) -> None:
    """`folders` are by seed. `built_on` maps a member's name, or "adapted", to its folder.

    `other_folds` has the members' predictions there. Only those on this fold's training rows are used.
    """
    rows, dev = training_rows(documents, split, fold)
    goal = objective(parquet.read(documents, ["label", "part"]), metric, positive)
    training = make_training(rows, dev, stored, built_on, goal)
    training = replace(training, pooled=pooled(other_folds or {}, ["test"], rows, training.classes))
    train_models(settings, training, folders, how_read(documents))
