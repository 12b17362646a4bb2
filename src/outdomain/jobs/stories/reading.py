"""Read a collection of stories."""

from pathlib import Path

from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.schemas import STORIES
from outdomain.stories.settings import Collection
from outdomain.tables import parquet


def read(output: Path, collection: Collection) -> None:
    parquet.write(prepare(read_collection(collection)), output, STORIES)
