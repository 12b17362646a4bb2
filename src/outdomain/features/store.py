"""One shard of a corpus's feature, as parquet: a row for each distinct text."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from outdomain.features.rows import CHUNK, Rows, Stored
from outdomain.features.settings import Feature, built_on
from outdomain.files import atomic
from outdomain.runtime import progress
from outdomain.tables import parquet


def _chunks(
    settings: Feature, texts: pl.DataFrame, stored: Stored, donors: Sequence[Path]
) -> Iterator[pl.DataFrame]:
    for donor in donors:
        for batch in pq.ParquetFile(donor).iter_batches(CHUNK):
            known = pl.DataFrame(batch).join(texts, "text_id", "semi", maintain_order="left")
            texts = texts.join(known, "text_id", "anti", maintain_order="left")
            yield known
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
    stored: Stored | None = None,
    donors: Sequence[Path] = (),
) -> None:
    """Write shard i of n. A text is copied if `donors`, the same feature of other corpora, hold it."""
    texts = parquet.read(documents, ["text_id", "text", "tree"]).unique("text_id", maintain_order=True)
    index, count = shard
    # A schema needs one row, so a shard with none computes a row and keeps nothing of it.
    mine = texts.gather_every(count, index)
    with atomic(path) as partial:
        writer = None
        for chunk in _chunks(settings, mine if len(mine) else texts.head(1), stored or {}, donors):
            table = chunk.head(len(mine)).to_arrow()
            # Dense vectors do not compress, and trying takes longer than computing them.
            compression = "none" if "vector" in chunk else "zstd"
            writer = writer or pq.ParquetWriter(
                partial, table.schema, compression=compression, use_dictionary=False, write_statistics=False
            )
            if len(table):
                writer.write_table(table)
        assert writer, "a corpus has at least one document"
        writer.close()
