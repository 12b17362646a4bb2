"""Each measure's distribution in each collection and group, and the differences between them."""

from itertools import combinations
from typing import Any

import polars as pl
from scipy import stats

from outdomain.stats.comparisons import holm
from outdomain.stats.means import difference, mean, unit_of
from outdomain.stories.evaluation.columns import further_scores
from outdomain.stories.evaluation.results import Results, by_group
from outdomain.stories.evaluation.scales import scale_of
from outdomain.stories.schemas import SIGNALS

_SET = {"collection": pl.String, "group": pl.String, "measure": pl.String}  # a null group is the whole

SUMMARY = pl.Schema(
    {
        **_SET,
        "n": pl.Int64,
        **dict.fromkeys(("min", "max", "mean", "sd", "low", "high"), pl.Float64),
        "groups_p": pl.Float64,  # for a whole collection: whether its groups differ (Kruskal-Wallis)
    }
)

COMPARISONS = pl.Schema(
    {
        **_SET,
        "against": pl.String,
        "pairs": pl.Int64,  # shared prompts; null where the comparison is not paired
        **dict.fromkeys(("difference", "low", "high", "p", "length_ratio"), pl.Float64),
        **dict.fromkeys(("adjusted", "adjusted_low", "adjusted_high"), pl.Float64),  # at equal length
    }
)

# Perplexity is too skewed for a t interval, so its logarithm is compared. The controls are not compared.
_DESCRIPTIVE = ("log_perplexity", "burstiness", "flesch", "relevance", "words")
COMPARED = ("quality", *SIGNALS, *_DESCRIPTIVE, "transfer_gain", "likelihood_gain")
_MOST_FOR_EVERY_PAIR = 20  # more collections than this are set against the reference alone


def with_derived(stories: pl.DataFrame) -> pl.DataFrame:
    derived = {"log_perplexity": pl.col("perplexity").log()}
    if "transfer" in stories.columns:
        derived["transfer_gain"] = pl.col("transfer") - pl.col("transfer_shuffled")
    return stories.with_columns(**derived)


def summary(results: Results) -> pl.DataFrame:
    rows = []
    for name, stories in results.distinct().items():
        groups = by_group(stories)
        for group, part in [(None, stories), *groups.items()]:
            for measure in results.measures:
                if (estimate := mean(part, measure)) is None:
                    continue
                values = part[measure].drop_nulls().cast(pl.Float64)
                ends = scale_of(results.stories[measure]).hold(*estimate.interval)
                spread = (values.min(), values.max(), estimate.value, values.std(), *ends)
                p = _groups_differ(groups, measure, unit_of(stories)) if group is None else None
                rows.append((name, group, measure, len(values), *spread, p))
    return pl.DataFrame(rows, SUMMARY, orient="row")


def _groups_differ(groups: dict[str, pl.DataFrame], measure: str, unit: pl.Expr) -> float | None:
    """A group's stories for one prompt count once."""
    means = (part.group_by(unit).agg(pl.mean(measure))[measure].drop_nulls() for part in groups.values())
    samples = [values for values in means if len(values) > 1]
    if len(samples) < 2 or pl.concat(samples).n_unique() == 1:
        return None
    return float(stats.kruskal(*samples).pvalue)


def comparisons(results: Results) -> pl.DataFrame:
    """Every pair of collections, and each other collection's groups against the reference.

    p-values are adjusted by Holm's method within each measure, for collections and for groups apart.
    """
    collections = {name: with_derived(stories) for name, stories in results.distinct().items()}
    reference = results.reference
    names = sorted(collections, key=lambda name: name != reference)
    whole = [
        (name, None, collections[name], against)
        for against, name in combinations(names, 2)
        if len(names) <= _MOST_FOR_EVERY_PAIR or against == names[0]
    ]
    parts = [
        (name, group, part, reference)
        for name in (names[1:] if reference in collections else ())
        for group, part in by_group(collections[name]).items()
    ]
    measures = [measure for measure in COMPARED if measure in collections[names[0]].columns]
    measures += further_scores(results.stories)
    rows = [
        row
        for measure in measures
        for family in (whole, parts)
        for row in _family(family, collections, measure)
    ]
    return pl.DataFrame(rows, COMPARISONS, orient="row")


def _family(pairs: list[Any], collections: dict[str, pl.DataFrame], measure: str) -> list[tuple[Any, ...]]:
    found = {
        (name, group, measure, against): gap
        for name, group, stories, against in pairs
        if (gap := difference(stories, collections[against], measure))
    }
    p_values = holm({key: p for key, gap in found.items() if (p := gap.plain.p_value) is not None})
    rows = []
    for key, gap in found.items():
        fixed = gap.at_equal_length if measure != "words" else None
        adjusted = (fixed.value, *fixed.interval) if fixed else (None, None, None)
        plain = (gap.plain.value, *gap.plain.interval, p_values.get(key))
        rows.append((*key, gap.pairs, *plain, gap.length_ratio, *adjusted))
    return rows
