"""How each measure agrees with people's ratings, story by story."""

from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from outdomain.stats.means import correlation_interval, unit_of
from outdomain.stories.evaluation.columns import RATING, distinct, ratings_in
from outdomain.stories.evaluation.comparisons import with_derived
from outdomain.stories.evaluation.results import Results

CORRELATIONS = pl.Schema(
    {
        "collection": pl.String,  # null for all the collections that have the rating, together
        **dict.fromkeys(("rating", "measure"), pl.String),
        "n": pl.Int64,
        **dict.fromkeys(("pearson", "low", "high", "spearman"), pl.Float64),
        "given_length": pl.Float64,  # Pearson's, with log length regressed out of both
        "within_groups": pl.Float64,  # Pearson's, with each collection's and group's means taken out
    }
)

_FEWEST = 4  # Fisher's interval needs four stories


def correlations(results: Results) -> pl.DataFrame:
    stories = with_derived(distinct(results.stories))
    measures = [*results.measures, *(name for name in stories.columns if name not in results.stories.columns)]
    rows = []
    for rating in ratings_in(stories):
        pooled = stories.drop_nulls(rating).with_columns(value=rating)
        parts = list(pooled.group_by("collection", maintain_order=True))
        for (name,), part in [((None,), pooled), *parts] if len(parts) > 1 else parts:
            rows += [
                (name, rating.removeprefix(RATING), measure, *row)
                for measure in measures
                if (row := _agreement(part, measure))
            ]
    return pl.DataFrame(rows, CORRELATIONS, orient="row")


def _agreement(stories: pl.DataFrame, measure: str) -> tuple[Any, ...] | None:
    stories = stories.drop_nulls(measure).filter(pl.col("words") > 0)
    if not (plain := story_agreement(stories, pl.col(measure), pl.col("value"))):
        return None
    pair = stories.select(pl.col(measure, "value").cast(pl.Float64)).to_numpy()
    given_length = (
        None if measure == "words" else pearson(residuals(pair, np.log(stories["words"].to_numpy())))
    )
    within = None
    if stories.select("collection", "group").n_unique() > 1:
        both = pl.col(measure, "value")
        within = pearson(stories.select(both - both.mean().over("collection", "group")).to_numpy())
    return len(pair), *plain, stats.spearmanr(*pair.T).statistic, given_length, within


def story_agreement(stories: pl.DataFrame, x: pl.Expr, y: pl.Expr) -> tuple[float, float, float] | None:
    """Pearson's r and its interval, if there are enough stories and both columns vary."""
    pair = stories.select(x=x, y=y).cast(pl.Float64).to_numpy()
    if len(pair) < _FEWEST or (r := pearson(pair)) is None:
        return None
    return r, *correlation_interval(pair, stories.select(unit_of(stories)).to_series())


def residuals(columns: np.ndarray, given: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(given)), given])
    return columns - design @ np.linalg.lstsq(design, columns)[0]


def pearson(pair: np.ndarray) -> float | None:
    return float(np.corrcoef(pair.T)[0, 1]) if np.ptp(pair, axis=0).min() > 1e-9 else None
