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

# Every run's predictions in one table, which can be read without the corpus or the models.
ALL_PREDICTIONS = pl.Schema(
    {
        **_RUN,
        **dict.fromkeys(("id", "part", "group", "label", "predicted"), pl.String()),
        "leaked": pl.Boolean(),  # a test row with a twin that the model has seen
        "classes": pl.List(pl.String),
        "scores": pl.List(pl.Float32),  # a probability for each of `classes`
    }
)

LEADERBOARD = pl.Schema(
    {
        **dict.fromkeys(("task", "test", "model", "metric"), pl.String()),
        **dict.fromkeys(("value", "low", "high"), pl.Float64()),
        "p": pl.Float64(),  # against the leader, in the rows of the metric that ranks; null for the leader
        "recommended": pl.Boolean(),
    }
)

GROUPS = pl.Schema(
    {
        **dict.fromkeys(("task", "model", "group", "metric"), pl.String()),
        "value": pl.Float64(),  # on the group's test rows, as a mean over seeds
        "n": pl.Int64(),
    }
)
