"""One shard of a corpus's feature, as parquet: a row for each distinct text."""

import time
from collections.abc import Generator, Iterator
from glob import glob
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from outdomain.features.rows import CHUNK, Rows, Stored
from outdomain.features.settings import Feature, built_on
from outdomain.files import atomic
from outdomain.runtime import progress
from outdomain.tables import parquet


def _copies(pattern: str, recipe: str, texts: pl.DataFrame) -> Generator[pl.DataFrame, None, pl.DataFrame]:
    """Yield the texts' rows from the shards with the same recipe, in any corpus. Return the other texts."""
    for path in sorted(glob(pattern)):  # noqa: PTH207 (the pattern may be absolute)
        try:
            shard = pq.ParquetFile(path)
        except (OSError, ValueError):  # it is no shard, or has just been deleted
            continue
        if (shard.schema_arrow.metadata or {}).get(b"recipe") != recipe.encode():
            continue
        for group in range(shard.num_row_groups):
            if len(pl.DataFrame(shard.read_row_group(group, ["text_id"])).join(texts, "text_id", "semi")):
                known = pl.DataFrame(shard.read_row_group(group)).join(
                    texts, "text_id", "semi", maintain_order="left"
                )
                texts = texts.join(known, "text_id", "anti", maintain_order="left")
                yield known
    return texts


def _chunks(
    settings: Feature, texts: pl.DataFrame, stored: Stored, recipe: str, reusable: str | None
) -> Iterator[pl.DataFrame]:
    if reusable:
        texts = yield from _copies(reusable, recipe, texts)
    if len(texts) and not built_on(settings):
        Rows.of(["a"], ["(A a)"]).compute(settings)  # loading a parser or an encoder is no text's cost
    for chunk in progress(list(texts.iter_slices(CHUNK)), f"{settings.kind}, chunks of {CHUNK} texts"):
        rows, start = Rows(chunk, stored), time.perf_counter()
        computed = rows.compute(settings)
        seconds = (time.perf_counter() - start + rows.stored_seconds()) / len(chunk)
        yield chunk.select("text_id").hstack(computed).with_columns(seconds=pl.lit(seconds, pl.Float32))


def write_shard(
    settings: Feature,
    documents: Path,
    path: Path,
    shard: tuple[int, int] = (0, 1),
    stored: dict[str, list[Path]] | None = None,
    recipe: str = "",
    reusable: str | None = None,
) -> None:
    """Write shard i of n. `recipe` stands for all that decides the feature, its code too.

    A text is copied if a file that matches the pattern `reusable` has it under the same recipe.
    """
    texts = parquet.read(documents, ["text_id", "text", "tree"]).unique("text_id", maintain_order=True)
    index, count = shard
    # A schema needs one row, so a shard with none computes a row and keeps nothing of it.
    mine = texts.gather_every(count, index)
    with atomic(path) as partial:
        writer = None
        for chunk in _chunks(settings, mine if len(mine) else texts.head(1), stored or {}, recipe, reusable):
            table = chunk.head(len(mine)).to_arrow().replace_schema_metadata({"recipe": recipe})
            # Dense vectors do not compress, and trying takes longer than computing them.
            compression = "none" if "vector" in chunk else "zstd"
            writer = writer or pq.ParquetWriter(
                partial, table.schema, compression=compression, use_dictionary=False, write_statistics=False
            )
            if len(table):
                writer.write_table(table)
        assert writer, "a corpus has at least one document"
        writer.close()


def gather(output: Path, shards: list[Path]) -> None:
    pl.scan_parquet(shards, glob=False, hive_partitioning=False).sink_parquet(output)
