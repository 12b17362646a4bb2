"""The schemas of the classification study's parquet artifacts, and the one way to write them."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from outdomain.files import atomic

DOCUMENTS = pl.Schema(
    {
        "id": pl.String,  # unique in its corpus
        "text_id": pl.String,  # a hash of the text and its tree: features are stored once for each
        "text": pl.String,
        "label": pl.String,
        "group": pl.String,  # null where the corpus has none
        "part": pl.String,  # train, dev or test where the data names its parts, else null
        "place": pl.String,  # the file and the line or record, for messages
        "tree": pl.String,  # the corpus's own bracketed tree, else null
    }
)

SPLITS = pl.Schema(
    {
        "id": pl.String,
        "fold": pl.Int32,
        "part": pl.String,  # train, dev, test, or unused for a held-out row with a twin in training
        "unit": pl.String,  # rows that are not independent (one group, or near-duplicates) share a unit
        "leaked": pl.Boolean,  # a test row with a twin among this fold's training or development rows
    }
)

_RUN = pl.Schema(
    {"task": pl.String, "test": pl.String, "model": pl.String, "seed": pl.Int64, "fold": pl.Int32}
)

PREDICTIONS = pl.Schema(
    {
        **_RUN,
        "id": pl.String(),  # a document of the task named in `test`
        "part": pl.String(),  # dev or test
        "predicted": pl.String(),
        "scores": pl.List(pl.Float32),  # probabilities, in the order of the model's classes
    }
)

METRICS = pl.Schema({**_RUN, "metric": pl.String(), "value": pl.Float64(), "n": pl.Int64()})


def write(
    frame: pl.DataFrame, path: Path | str, schema: pl.Schema, metadata: Mapping[str, str] | None = None
) -> None:
    """Write exactly the schema's columns, atomically."""
    with atomic(path) as partial:
        typed = frame.select(pl.col(name).cast(dtype) for name, dtype in schema.items())
        typed.write_parquet(partial, metadata=dict(metadata or {}))


def read(path: Path | str, columns: list[str] | None = None) -> pl.DataFrame:
    """Read one artifact. Its path is taken literally, though a folder's name may hold `[` or `*`."""
    return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)


def read_metadata(path: Path | str) -> dict[str, str]:
    with Path(path).open("rb") as file:
        return pl.read_parquet_metadata(file)
