"""How each measure agrees with people's ratings."""

from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from outdomain.stats.means import correlation_interval, unit_of
from outdomain.stories.evaluation.comparisons import with_derived
from outdomain.stories.evaluation.results import Results

CORRELATIONS = pl.Schema(
    {
        "collection": pl.String,  # null for all the collections that have the rating, together
        **dict.fromkeys(("rating", "measure"), pl.String),
        "n": pl.Int64,
        **dict.fromkeys(("pearson", "low", "high", "spearman"), pl.Float64),
        "given_length": pl.Float64,  # Pearson's, with log length regressed out of both
        "within_groups": pl.Float64,  # Pearson's, with each group's means taken out
    }
)

_FEWEST = 4  # Fisher's interval needs four stories


def correlations(results: Results) -> pl.DataFrame:
    """A story that is listed once for each rater has the mean of their ratings."""
    stories = with_derived(results.stories)
    measures = [*results.measures, *(name for name in stories.columns if name not in results.stories.columns)]
    rated = (
        stories.filter(pl.col("ratings").list.len() > 0)
        .explode("ratings")
        .unnest("ratings")
        .drop_nulls("value")
        .group_by("name", "collection", "group", "prompt", "text_id", maintain_order=True)
        .agg(pl.col("value").mean(), pl.col(measures).first())
    )
    rows = []
    for (rating,), pooled in rated.group_by("name", maintain_order=True):
        parts = list(pooled.group_by("collection", maintain_order=True))
        for (name,), part in [((None,), pooled), *parts] if len(parts) > 1 else parts:
            rows += [
                (name, rating, measure, *row) for measure in measures if (row := _agreement(part, measure))
            ]
    return pl.DataFrame(rows, CORRELATIONS, orient="row")


def _agreement(stories: pl.DataFrame, measure: str) -> tuple[Any, ...] | None:
    stories = stories.drop_nulls(measure).filter(pl.col("words") > 0)
    pair = stories.select(pl.col(measure, "value").cast(pl.Float64)).to_numpy()
    if len(pair) < _FEWEST or _pearson(pair) is None:
        return None
    length = np.column_stack([np.ones(len(pair)), np.log(stories["words"].to_numpy())])
    given_length = None if measure == "words" else _pearson(pair - length @ np.linalg.lstsq(length, pair)[0])
    within = None
    if stories.select("collection", "group").n_unique() > 1:
        both = pl.col(measure, "value")
        within = _pearson(stories.select(both - both.mean().over("collection", "group")).to_numpy())
    interval = correlation_interval(pair, stories.select(unit_of(stories)).to_series())
    return len(pair), _pearson(pair), *interval, stats.spearmanr(*pair.T).statistic, given_length, within


def _pearson(pair: np.ndarray) -> float | None:
    return float(np.corrcoef(pair.T)[0, 1]) if np.ptp(pair, axis=0).min() > 1e-9 else None
