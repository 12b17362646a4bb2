"""Train a model and put it in place of whatever its folder held."""

from contextlib import ExitStack
from pathlib import Path

from outdomain.classifiers.settings import Learner
from outdomain.classifiers.training import make_training, train_models, training_rows, was_masked
from outdomain.files import atomic, remove


def _clear_outdated(folder: Path, fold: int) -> None:
    """Remove a model saved one level up before the task had folds, and the mark that pruning is done."""
    has_folds = folder.name.startswith("fold-")
    seed_folder = folder.parent if has_folds else folder
    for path in seed_folder.iterdir() if has_folds else ():
        if not path.name.startswith(("fold-", ".partial")):
            remove(path)
    for marker in seed_folder.parent.glob(f".kept-{fold}/.prune-*"):
        remove(marker)


def train(
    output: Path,
    settings: Learner,
    seed: int,
    documents: Path,
    split: Path,
    fold: int,
    stored: dict[str, list[Path]],
    built_on: dict[str, Path],
    columns: tuple[str, str | None],
    with_seeds: dict[int, Path] | None = None,
) -> None:
    markers = {seed: output, **(with_seeds or {})}
    folders_built_on = {name: path.parent for name, path in built_on.items()}
    training = make_training(*training_rows(documents, split, fold), stored, folders_built_on)
    with ExitStack() as stack:
        folders = {
            seed: stack.enter_context(atomic(path.parent, folder=True)) for seed, path in markers.items()
        }
        train_models(settings, training, folders, *columns, was_masked(documents))
        for number, marker in markers.items():
            (folders[number] / marker.name).touch()
    for marker in markers.values():
        _clear_outdated(marker.parent, fold)
