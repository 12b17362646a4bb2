"""A frozen encoder's embeddings as a stored feature."""

import polars as pl

from outdomain.features.embeddings import embed
from outdomain.features.settings import Embeddings


def compute(settings: Embeddings, texts: pl.DataFrame) -> pl.DataFrame:
    vectors, truncated, number_format = embed(texts["text"].to_list(), settings)
    return pl.DataFrame({"vector": vectors, "truncated": truncated}).with_columns(
        number_format=pl.lit(number_format)
    )
