"""Have a language model write a collection of stories."""

from pathlib import Path

from outdomain.stories import generate
from outdomain.stories.collection import prepare, read_prompts
from outdomain.stories.schemas import STORIES
from outdomain.stories.settings import Collection
from outdomain.tables import parquet


def write(output: Path, collection: Collection) -> None:
    assert collection.generate is not None
    parquet.write(prepare(generate.generate(read_prompts(collection), collection.generate)), output, STORIES)
