"""The systems in order by each rating and score, and how well the scores agree with the ratings."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outdomain.stats.comparisons import holm
from outdomain.stats.corrected import SystemMeans
from outdomain.stats.intervals import ALPHA
from outdomain.stats.means import FEWEST_PROMPTS, Mean
from outdomain.stories.evaluation.columns import JUDGE, distinct, ratings_in, scores_in, with_systems
from outdomain.stories.evaluation.ratings import pearson, residuals, story_agreement
from outdomain.stories.evaluation.scales import Scale, scale_of

RANKING = pl.Schema(
    {
        **dict.fromkeys(("measure", "system"), pl.String()),  # the best system comes first
        **dict.fromkeys(("stories", "n"), pl.Int64()),  # all of its stories, and those with the measure
        **dict.fromkeys(("mean", "low", "high"), pl.Float64()),  # a rating's is corrected for the unrated
        **dict.fromkeys(("plain", "plain_low", "plain_high"), pl.Float64()),  # of the n stories alone
        "pairs": pl.Int64(),  # prompts shared with the leader; null where the comparison is not paired
        **dict.fromkeys(("behind", "behind_low", "behind_high", "p"), pl.Float64()),
        "beats": pl.List(pl.String()),  # the systems that it is clearly above
    }
)

AGREEMENT = pl.Schema(
    {
        **dict.fromkeys(("rating", "measure"), pl.String),
        "n": pl.Int64,
        **dict.fromkeys(("by_story", "low", "high", "within_systems", "by_system"), pl.Float64),
        **dict.fromkeys(("pairs", "pairs_alike"), pl.Int64),  # of systems; and those ordered as people do
        # The correlation with log length within systems, once the rating is allowed for.
        **dict.fromkeys(("length_bias", "length_low", "length_high"), pl.Float64),
    }
)

_SAME = 0.01  # token probabilities make one answer differ this much, which no printed figure shows

Row = dict[str, Any]


class Standings(NamedTuple):
    stories: pl.DataFrame  # the distinct stories, each with the `system` that it counts for
    ranking: pl.DataFrame
    agreement: pl.DataFrame

    @property
    def lead(self) -> str | None:
        """What the verdict ranks by: ratings, if they compare any systems; else the judge; else quality."""
        ranked = dict(self.ranking["measure"].value_counts().rows())
        rated = sorted(ratings_in(self.stories), key=lambda name: -ranked.get(name, 0))
        rated = [name for name in rated if ranked.get(name, 0) >= min(2, self.stories["system"].n_unique())]
        scores = [name for name in scores_in(self.stories) if not self.is_useless(name)]
        return next((name for name in (*rated, *scores) if name in ranked), None)

    def is_useless(self, measure: str) -> bool:
        """Whether it is a judge's score, and the same for every story."""
        values = self.stories[measure].drop_nulls().to_numpy()
        return measure.startswith(JUDGE) and len(values) > 1 and bool(np.ptp(values) < _SAME)

    def by(self, measure: str) -> list[Row]:
        return self.ranking.filter(measure=measure).rows(named=True)


def standings(stories: pl.DataFrame) -> Standings:
    """`stories` are as `columns.gather` gives them, with their `quality` and `words`."""
    stories = with_systems(distinct(stories))
    scores = [*scores_in(stories), "words"]
    rows = [row for measure in (*ratings_in(stories), *scores) for row in _ranked(stories, measure)]
    ranking = pl.DataFrame(rows, RANKING)
    agreement = (
        _agreement(stories, ranking, rating, score) for rating in ratings_in(stories) for score in scores
    )
    return Standings(stories, ranking, pl.DataFrame(list(filter(None, agreement)), AGREEMENT))


def _means(stories: pl.DataFrame, measure: str, scores: list[pl.Expr]) -> SystemMeans:
    # A story counts alone if it has no prompt, or if its system has just one.
    by_prompt = pl.col("prompt").drop_nulls().n_unique().over("system") >= FEWEST_PROMPTS
    unit = pl.coalesce(pl.when(by_prompt).then("prompt"), pl.concat_str("system", "text_id"))
    return SystemMeans(
        stories["system"].to_numpy(),
        stories.select(unit.rank("dense") - 1).to_series().to_numpy(),
        stories[measure].cast(pl.Float64).to_numpy(),
        stories.select(scores).cast(pl.Float64).to_numpy() if scores else None,
    )


def _figure(mean: Mean, scale: Scale, *names: str) -> Row:
    return dict(zip(names, scale.hold(mean.value, *mean.interval), strict=True))


def _ranked(stories: pl.DataFrame, measure: str) -> list[Row]:
    """In order of their mean difference from the others, which is fair where some lack the hard prompts."""
    if (known := stories.drop_nulls(measure)).is_empty():
        return []
    found = plain = _means(known, measure, [])
    if measure in ratings_in(stories) and len(known) < len(stories):
        found = _means(stories, measure, [*map(pl.col, scores_in(stories)), pl.col("words").log1p()])
    gaps = {pair: found.difference(*pair) for pair in combinations(found.means, 2)}
    # The leader is picked from the data, so every pair counts as a test.
    p_values = holm({frozenset(pair): p for pair, (gap, _) in gaps.items() if (p := gap.p_value) is not None})
    gaps |= {pair[::-1]: (Mean(-gap.value, gap.error, gap.freedom), n) for pair, (gap, n) in gaps.items()}
    above = {
        name: {other: gaps[name, other][0].value for other in found.means if other != name}
        for name in found.means
    }
    order = sorted(above, key=lambda name: -sum(above[name].values()))
    rows, scale = [], scale_of(stories[measure])
    for name in order:
        row: Row = {"measure": measure, "system": name}
        row |= {"stories": (stories["system"] == name).sum(), "n": (known["system"] == name).sum()}
        row |= _figure(found.means[name], scale, "mean", "low", "high")
        row |= _figure(plain.means[name], scale, "plain", "plain_low", "plain_high")
        if name != order[0]:
            gap, pairs = gaps[order[0], name]
            row |= _figure(gap, scale.of_gaps, "behind", "behind_low", "behind_high")
            row |= {"pairs": pairs, "p": p_values.get(frozenset((order[0], name)))}
        lower = (other for other in order if above[name].get(other, 0) > 0)
        rows.append(
            row | {"beats": [other for other in lower if p_values.get(frozenset((name, other)), 1) < ALPHA]}
        )
    return rows


def _agreement(stories: pl.DataFrame, ranking: pl.DataFrame, rating: str, measure: str) -> Row | None:
    stories = stories.drop_nulls([rating, measure]).filter(pl.col("words") > 0)
    if not (by_story := story_agreement(stories, pl.col(measure), pl.col(rating))):
        return None
    row: Row = {"rating": rating, "measure": measure, "n": len(stories)}
    row |= zip(("by_story", "low", "high"), by_story, strict=True)
    columns = {"score": pl.col(measure), "length": pl.col("words").log(), "rating": pl.col(rating)}
    within = stories.select(**{name: each - each.mean().over("system") for name, each in columns.items()})
    if measure != "words":
        score, length = residuals(within["score", "length"].to_numpy(), within["rating"].to_numpy()).T
        if bias := story_agreement(stories, pl.lit(score), pl.lit(length)):
            row |= zip(("length_bias", "length_low", "length_high"), bias, strict=True)
    places = ranking.select("measure", "system", "mean", place=pl.int_range(pl.len()))
    systems = places.filter(measure=rating).join(places.filter(measure=measure), "system")
    if len(systems) > 1:
        figures = systems["place", "place_right", "mean", "mean_right"].to_numpy()
        first, second = np.triu_indices(len(systems), 1)
        gaps = (figures[first] - figures[second]).T
        gaps = gaps[:, np.abs(gaps[2]) > 1e-9]  # two systems that people rate alike have no order to match
        alike = (gaps[0] * gaps[1] > 0) & (np.abs(gaps[3]) > 1e-9)
        row |= {"pairs": len(alike), "pairs_alike": int(alike.sum())}
        row |= {"within_systems": pearson(within["score", "rating"].to_numpy())}
        row |= {"by_system": pearson(figures[:, 2:]) if len(systems) > 2 else None}
    return row
