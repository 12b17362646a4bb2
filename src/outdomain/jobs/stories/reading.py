"""Read a collection of stories."""

from pathlib import Path

from outdomain import tables
from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.schemas import STORIES
from outdomain.stories.settings import Collection


def read(output: Path, collection: Collection) -> None:
    tables.write(prepare(read_collection(collection)), output, STORIES)
