"""Texts with their features, which are read from the workflow's files if it has them, or else computed."""

import tempfile
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from outdomain.features.settings import Feature, built_on

Stored = Mapping[str, Sequence[Path]]
"""The shards of each stored feature, under the feature's `identity`."""

_IN_MEMORY = 256_000_000  # bytes; a larger matrix is memory-mapped
CHUNK = 2048  # rows that are computed or read at a time


class Rows:
    def __init__(self, frame: pl.DataFrame, stored: Stored | None = None) -> None:
        """`frame` has `text` and `tree`, and `text_id` if any feature is stored."""
        self._frame, self._stored = frame, stored or {}
        self._features: dict[str, pl.DataFrame] = {}
        self._read: set[str] = set()  # of the stored features
        self._subsets: list[Rows] = []

    @classmethod
    def of(cls, texts: Sequence[str], trees: Sequence[str | None] | None = None) -> "Rows":
        columns = {"text": list(texts), "tree": [None] * len(texts) if trees is None else list(trees)}
        return cls(pl.DataFrame(columns, {"text": pl.String, "tree": pl.String}))

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def texts(self) -> list[str]:
        return self._frame["text"].to_list()

    def subset(self, chosen: np.ndarray) -> "Rows":
        """The rows where a mask is true. A feature that is not yet computed is computed for them alone."""
        self._subsets.append(rows := Rows(self._frame.filter(chosen), self._stored))
        rows._features = {identity: feature.filter(chosen) for identity, feature in self._features.items()}
        return rows

    def compute(self, settings: Feature) -> pl.DataFrame:
        """Every column of the feature, computed now."""
        if settings.identity not in self._features:
            given = self._frame.select("text", "tree")
            if base := built_on(settings):
                given = given.with_columns(self.column(base, "tree"), self.column(base, "failed"))
            self._features[settings.identity] = import_module(settings.module).compute(settings, given)
        return self._features[settings.identity]

    def column(self, settings: Feature, name: str) -> pl.Series:
        """One of the feature's columns, in the rows' order."""
        if settings.identity not in self._stored:
            return self.compute(settings)[name]
        self._read.add(settings.identity)
        return self._stored_column(settings.identity, name)

    def stored_seconds(self) -> float:
        """What it took to compute the stored features that have been read, for the rows that read them."""
        own = sum(float(self._stored_column(identity, "seconds").sum()) for identity in self._read)
        return own + sum(subset.stored_seconds() for subset in self._subsets)

    def _stored_column(self, identity: str, name: str) -> pl.Series:
        shards = pl.scan_parquet(list(self._stored[identity]), glob=False, hive_partitioning=False)
        wanted = self._frame.lazy().select("text_id")
        return wanted.join(shards.select("text_id", name), "text_id", maintain_order="left").collect()[name]

    def matrix(self, settings: Feature) -> np.ndarray:
        """The feature's `vector` column as a float32 array that the caller may change."""
        if settings.identity not in self._stored:
            return self.compute(settings)["vector"].to_numpy().copy()
        self._read.add(settings.identity)
        shards = [pq.ParquetFile(path) for path in self._stored[settings.identity]]
        shape = (len(self), shards[0].schema_arrow.field("vector").type.list_size)
        matrix = allocate(shape)
        positions: dict[str, list[int]] = {}
        for position, text_id in enumerate(self._frame["text_id"]):
            positions.setdefault(text_id, []).append(position)
        for shard in shards:
            for group in range(shard.num_row_groups):
                batch = shard.read_row_group(group, ["text_id", "vector"], use_threads=False)
                vectors = batch["vector"].combine_chunks().flatten().to_numpy().reshape(-1, shape[1])
                for text_id, vector in zip(batch["text_id"].to_pylist(), vectors, strict=True):
                    if text_id in positions:
                        matrix[positions.pop(text_id)] = vector
        if positions:
            raise LookupError(f"{len(positions)} texts have no stored {settings.kind}")
        return matrix


def allocate(shape: tuple[int, int]) -> np.ndarray:
    """An empty float32 matrix: on disk if it is large, in a file that vanishes with the array."""
    if 4 * shape[0] * shape[1] <= _IN_MEMORY:
        return np.empty(shape, np.float32)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, np.float32, "w+", shape=shape)
