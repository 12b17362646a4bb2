"""The schemas of the classification study's parquet artifacts."""

import polars as pl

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
