"""The one way to write and read the workflow's parquet artifacts."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from outdomain.files import atomic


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
