"""The model to ship: the recommended one, trained again on every labelled row."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from outdomain.classifiers.base import Training
from outdomain.classifiers.card import HeldOutFigure, HeldOutFigures
from outdomain.classifiers.evaluation.choice import Choice, recommend
from outdomain.classifiers.evaluation.leaderboard import Leaderboard, read_study
from outdomain.classifiers.evaluation.study import Study
from outdomain.classifiers.folds import fold_rows
from outdomain.classifiers.kind import Kind
from outdomain.classifiers.pooling import pooled
from outdomain.classifiers.settings import Learner
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.label_sets import classes_of, within
from outdomain.errors import OutdomainError
from outdomain.tables import parquet


def _described(board: Leaderboard, choice: Choice) -> HeldOutFigures:
    figures = {}
    for metric, figure in choice.figures.items():
        low, high = figure.interval()
        figures[str(metric)] = HeldOutFigure(value=figure.value, low=low, high=high)
    return HeldOutFigures(
        task=board.trained.name,
        model=choice.entry.name,
        split=board.trained.settings.kind,
        folds=len(board.folds),
        rows=len(board.test_documents),
        groups=board.test_documents["group"].drop_nulls().n_unique(),
        figures=figures,
    )


def train_final(
    output: Path,
    study: Study,
    learners: dict[str, Learner],
    stored: dict[str, list[Path]],
    adapted: dict[str, Path],
) -> None:
    """Save it beside its card, `output`. `study` has one task, and `adapted` some models' config.json."""
    (task,), (board,) = read_study(study)
    if not board.entries or not (choice := recommend(board)):
        raise OutdomainError(f"No model of '{task.name}' has been trained, so there is none to ship.")
    name, seed, rows = choice.entry.name, choice.run.files.seed, parquet.read(task.files.documents)
    members = learners[name].built_on()
    print(f"Training {name} on all {len(rows):,} rows.")  # for the log
    dev = fold_rows(task.files.documents, task.files.split, max(board.folds), "dev")
    dev = dev.filter(within(dev["label"], classes_of(rows.join(dev, "id", "anti")["label"])))
    classes = classes_of(rows["label"])

    def predictions(model: str) -> list[Path]:
        own = {run.files.fold: run.files for run in board.entries[model].runs}
        own |= {run.files.fold: run.files for run in board.entries[model].runs if run.files.seed == seed}
        return [own[fold].predictions for fold in sorted({run.files.fold for run in choice.entry.runs})]

    def training(settings: Kind, built_on: dict[str, Path]) -> Training:
        """A learner that cannot add its development rows afterwards has them in training from the start."""
        train = rows.join(dev, "id", "anti", maintain_order="left") if settings.refits else rows
        features = {feature.identity: stored[feature.identity] for feature in settings.features()}
        return replace(make_training(train, dev, features, built_on, task.objective), every_row=True)

    def start_of(model: str) -> dict[str, Path]:
        return {"adapted": adapted[model].parent} if model in adapted else {}

    with TemporaryDirectory(dir=output.parent.parent) as scratch:
        folders = {member: Path(scratch, str(number)) for number, member in enumerate(members)}
        for member, folder in folders.items():
            folder.mkdir()
            settings = learners[member]
            own = training(settings, start_of(member))
            train_models(settings, own, {seed if settings.seeded else 0: folder}, task.reading)
        held = pooled({each: predictions(each) for each in members or [name]}, ["dev", "test"], rows, classes)
        whole = replace(training(learners[name], folders | start_of(name)), pooled=held)
        train_models(learners[name], whole, {seed: output.parent}, task.reading, _described(board, choice))
