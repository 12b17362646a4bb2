"""Train a model and put it in place of whatever its folder held."""

from contextlib import ExitStack
from pathlib import Path

from outdomain.classifiers import training
from outdomain.classifiers.settings import Learner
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
    with_seeds: dict[int, Path] | None = None,
) -> None:
    markers = {seed: output, **(with_seeds or {})}
    folders_built_on = {name: path.parent for name, path in built_on.items()}
    with ExitStack() as stack:
        folders = {
            seed: stack.enter_context(atomic(path.parent, folder=True)) for seed, path in markers.items()
        }
        training.train(folders, settings, documents, split, fold, stored, folders_built_on)
        for number, marker in markers.items():
            (folders[number] / marker.name).touch()
    for marker in markers.values():
        _clear_outdated(marker.parent, fold)
