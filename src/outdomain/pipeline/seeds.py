"""Training one seed, and with it others that are quicker to train together."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from outdomain.classifiers import training
from outdomain.classifiers.objective import MetricName
from outdomain.classifiers.settings import Learner
from outdomain.files import atomic


def train(
    card: Path,
    settings: Learner,
    seed: int,
    documents: Path,
    split: Path,
    fold: int,
    stored: dict[str, list[Path]],
    built_on: dict[str, Path],
    together: dict[int, Path] | None = None,
    metric: MetricName | None = None,
    positive: str | None = None,
    other_folds: dict[str, list[Path]] | None = None,
) -> None:
    """Save a model beside its `card`, from those beside the files in `built_on`.

    A Snakemake job cannot have a varying number of outputs. So the first of the seeds in `together` trains
    them all, and leaves each of the others in its folder there, for that seed's own job to collect.
    """
    others = dict(together or {})
    if (ahead := others.pop(seed, None)) and ahead.is_dir():
        for path in ahead.iterdir():
            shutil.move(path, card.parent)
        ahead.rmdir()
        return
    with ExitStack() as stack:
        later = {n: stack.enter_context(atomic(path, folder=True)) for n, path in others.items() if n > seed}
        folders = {name: path.parent for name, path in built_on.items()}
        seeds = {seed: card.parent, **later}
        training.train(
            seeds, settings, documents, split, fold, stored, folders, metric, positive, other_folds
        )
