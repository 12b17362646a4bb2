"""Tune a model on the authored stories and put it in place of whatever its folder held."""

from pathlib import Path

from outdomain.files import atomic
from outdomain.stories.schemas import tuples_of
from outdomain.stories.transfer.tuned import Recipe, tune_and_save
from outdomain.tables import parquet


def tune(output: Path, authored: Path, recipe: Recipe) -> None:
    with atomic(output.parent, folder=True) as folder:
        tune_and_save(tuples_of(parquet.read(authored)), recipe, folder)
        (folder / output.name).touch()
