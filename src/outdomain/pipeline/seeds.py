"""Training one seed, and with it others that are quicker to train together."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic import validate_call

from outdomain.classifiers import training
from outdomain.files import atomic


def train(
    card: Path, seed: int, built_on: dict[str, Path], together: dict[int, Path] | None = None, **rest: Any
) -> None:
    """Save a model beside its `card`, from those beside the files in `built_on`.

    A Snakemake job cannot have a varying number of outputs. So the first of the seeds in `together` trains
    them all, and leaves each of the others in its folder there, for that seed's own job to collect.
    The `rest` is for `training.train`.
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
        validate_call(training.train)({seed: card.parent, **later}, built_on=folders, **rest)
