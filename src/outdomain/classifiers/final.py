"""The model to ship: the recommended one, trained again on every labelled row."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import polars as pl

from outdomain.classifiers.base import Training
from outdomain.classifiers.card import HeldOutFigure, HeldOutFigures, read_card
from outdomain.classifiers.decision import answers
from outdomain.classifiers.deployment.judging import encoder_of
from outdomain.classifiers.deployment.learning import learn_reference
from outdomain.classifiers.deployment.scale import scale_of
from outdomain.classifiers.deployment.tested import Tested, tested_on
from outdomain.classifiers.evaluation.choice import Choice, recommend
from outdomain.classifiers.evaluation.leaderboard import Leaderboard, read_study
from outdomain.classifiers.evaluation.sources import spread
from outdomain.classifiers.evaluation.study import Study
from outdomain.classifiers.folds import fold_rows
from outdomain.classifiers.pooling import pooled
from outdomain.classifiers.saved import Model
from outdomain.classifiers.settings import Learner
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.label_sets import classes_of, targets, within
from outdomain.errors import OutdomainError
from outdomain.features.rows import Rows
from outdomain.tables import parquet


def _described(board: Leaderboard, choice: Choice) -> HeldOutFigures:
    figures = {}
    for metric, figure in choice.figures.items():
        low, high = figure.interval()
        figures[str(metric)] = HeldOutFigure(value=figure.value, low=low, high=high)
    found = spread(board, choice.entry, choice.bias) if board.tested.has_groups else None
    return HeldOutFigures(
        task=board.trained.name,
        model=choice.entry.name,
        split=board.trained.settings.kind,
        folds=len(board.folds),
        rows=len(board.test_documents),
        groups=board.test_documents["group"].drop_nulls().n_unique(),
        figures=figures,
        new_source={found.metric: found.range} if found and found.range else {},
    )


@dataclass(frozen=True)
class _Recipe:
    """How the chosen model is trained on any of a task's rows."""

    board: Leaderboard
    choice: Choice
    learners: dict[str, Learner]
    stored: dict[str, list[Path]]
    adapted: dict[str, Path]
    scratch: Path

    def _predictions(self, model: str) -> list[Path]:
        runs, seed = self.board.entries[model].runs, self.choice.run.files.seed
        own = {run.files.fold: run.files for run in runs}
        own |= {run.files.fold: run.files for run in runs if run.files.seed == seed}
        return [own[fold].predictions for fold in sorted({run.files.fold for run in self.choice.entry.runs})]

    @cached_property
    def dev(self) -> pl.DataFrame:
        files = self.board.trained.files
        dev = fold_rows(files.documents, files.split, max(self.board.folds), "dev")
        others = parquet.read(files.documents, ["id", "label"]).join(dev, "id", "anti")
        return dev.filter(within(dev["label"], classes_of(others["label"])))

    def _training(self, rows: pl.DataFrame, model: str, members: dict[str, Path]) -> Training:
        """A learner that cannot add its development rows afterwards has them in training from the start."""
        settings, objective = self.learners[model], self.board.trained.objective
        train = rows.join(self.dev, "id", "anti", maintain_order="left") if settings.refits else rows
        features = {feature.identity: self.stored[feature.identity] for feature in settings.features()}
        built_on = members | ({"adapted": self.adapted[model].parent} if model in self.adapted else {})
        return replace(make_training(train, self.dev, features, built_on, objective), every_row=True)

    def train(self, rows: pl.DataFrame, folder: Path) -> Model:
        name, seed, read = self.choice.entry.name, self.choice.run.files.seed, self.board.trained.reading
        members = {member: Path(mkdtemp(dir=self.scratch)) for member in self.learners[name].built_on()}
        for member, own in members.items():
            settings = self.learners[member]
            train_models(settings, self._training(rows, member, {}), {seed * settings.seeded: own}, read)
        predictions = {each: self._predictions(each) for each in members or [name]}
        held = pooled(predictions, ["dev", "test"], rows, classes_of(rows["label"]))
        whole = replace(self._training(rows, name, members), pooled=held)
        train_models(self.learners[name], whole, {seed: folder}, read, _described(self.board, self.choice))
        return Model(read_card(folder), folder)

    def rehearse(self, rows: pl.DataFrame, places: np.ndarray) -> Tested:
        """Train without the rows at some places, and test on them. Every class keeps a row."""
        rows = rows.with_row_index("row")
        spare = rows.join(self.dev, "id", "anti", maintain_order="left")
        staying = classes_of(spare.filter(~pl.col("row").is_in(places))["label"])
        hidden = spare.filter(pl.col("row").is_in(places) & within(spare["label"], staying))
        train = rows.join(hidden, "id", "anti", maintain_order="left").drop("row")
        model = self.train(train, Path(mkdtemp(dir=self.scratch)))
        scores, at = model.score_rows(Rows(hidden.drop("label"), self.stored)), hidden["row"].to_numpy()
        sources = np.unique(self.board.sources[1][at], return_inverse=True)[1]
        found = answers(model.card.decision, scores), targets(hidden["label"], model.classes)
        return Tested(at, scores, *found, sources, "source", scale_of(model, train, self.stored))


def train_final(
    output: Path,
    study: Study,
    learners: dict[str, Learner],
    stored: dict[str, list[Path]],
    adapted: dict[str, Path],
    text: bool = True,
) -> None:
    """Save it beside its card, `output`. `study` has one task, and `adapted` some models' config.json.

    Without `text`, the model keeps no word for `check`, and lets it quote none.
    """
    (task,), (board,) = read_study(study)
    if not board.entries or not (choice := recommend(board)):
        raise OutdomainError(f"No model of '{task.name}' has been trained, so there is none to ship.")
    rows = parquet.read(task.files.documents)
    print(f"Training {choice.entry.name} on all {len(rows):,} rows.")  # for the log
    with TemporaryDirectory(dir=output.parent.parent) as scratch:
        recipe = _Recipe(board, choice, learners, stored, adapted, Path(scratch))
        encoder = encoder_of(model := recipe.train(rows, output.parent))
        reference = learn_reference(
            rows,
            targets(rows["label"], model.classes),
            tested_on(board, choice.entry, choice.run.files.seed),
            scale_of(model, rows, stored),
            (lambda places: Rows(rows[places], stored).matrix(encoder)) if encoder else None,
            partial(recipe.rehearse, rows),
            text,
        )
    reference.save(output.parent)
