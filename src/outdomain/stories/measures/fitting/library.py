"""The evidence on each story, which takes far longer to read than to fit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.runtime import progress
from outdomain.stories.measures.signals import Evidence, Story, reader

_AT_ONCE = 100


class Library:
    """Reads each story once. With a `file`, an interrupted reading resumes; delete it if a signal changes."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self.known = {
            Story(text, prompt): Evidence(signals, np.array(vector, np.float32))
            for text, prompt, signals, vector in (
                pl.read_parquet(file).rows() if file and file.exists() else ()
            )
        }

    def read(self, stories: Sequence[Story]) -> list[Evidence]:
        new = [story for story in dict.fromkeys(stories) if story not in self.known]
        for start in progress(range(0, len(new), _AT_ONCE), "Reading batches of stories"):
            some = new[start : start + _AT_ONCE]
            self.known.update(zip(some, reader("auto").read(some), strict=True))
            self.save()
        return [self.known[story] for story in stories]

    def save(self) -> None:
        if self.file:
            columns = {
                "text": [story.text for story in self.known],
                "prompt": [story.prompt for story in self.known],
                "signals": pl.DataFrame([found.signals for found in self.known.values()]).to_struct(),
                "vector": np.stack([found.vector for found in self.known.values()]),
            }
            pl.DataFrame(columns).write_parquet(self.file)
