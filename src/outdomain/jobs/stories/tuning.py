"""Tune a model on the authored stories and put it in place of whatever its folder held."""

from pathlib import Path

from outdomain import tables
from outdomain.files import atomic
from outdomain.stories.schemas import tuples_of
from outdomain.stories.tuned import Recipe, tune_and_save


def tune(output: Path, authored: Path, recipe: Recipe) -> None:
    with atomic(output.parent, folder=True) as folder:
        tune_and_save(tuples_of(tables.read(authored)), recipe, folder)
        (folder / output.name).touch()
