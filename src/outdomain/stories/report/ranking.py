"""The tables and the figure behind the verdict: the ranking, and the checks of each score."""

import polars as pl

from outdomain.report.parts import P_VALUE, Block, Figure, Note, Section, Table
from outdomain.stats.means import mean
from outdomain.stories.evaluation.columns import JUDGE, RATING, scores_in
from outdomain.stories.evaluation.ranking import Standings
from outdomain.stories.evaluation.ratings import pearson
from outdomain.stories.report import figures
from outdomain.stories.report.cells import called, figure, measure_name, measure_names, with_interval

_MOST_PANELS = 3


def _without_empty(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(column for column in rows if column.null_count() < len(rows))


def beside_each_other(standings: Standings, lead: str) -> Table:
    """The systems in the verdict's order, with the mean of each other score."""
    ranking = standings.ranking
    others = [name for name in ranking["measure"].unique(maintain_order=True) if name != lead]
    rows = ranking.filter(measure="words").select("system", "stories")
    rows = (
        ranking.filter(measure=lead)
        .drop("stories")
        .join(rows, "system", "full", coalesce=True, maintain_order="left_right")
    )
    means = {name: dict(ranking.filter(measure=name)["system", "mean"].rows()) for name in others}
    is_partial = lead.startswith(RATING) and rows["n"].sum() < rows["stories"].sum()
    columns = {
        "System": pl.col("system"),
        "Stories": pl.col("stories"),
        **({"Rated": pl.col("n").fill_null(0)} if is_partial else {}),
        measure_name(lead): figure("mean", "low", "high"),
        **{
            measure_name(name): pl.col("system").replace_strict(own, default=None, return_dtype=pl.Float64)
            for name, own in means.items()
        },
    }
    caption = "Means, with a 95% interval for the measure that ranks."
    return Table(
        "stories-ranking", f"Ranked by {called(lead)}", rows.select(**columns), caption, {"Words": ".0f"}
    )


def ranking_section(standings: Standings) -> list[Section]:
    if (lead := standings.lead) is None:
        return []
    ranking = standings.ranking.with_columns(name="system", value="mean", strong=pl.col("measure") == lead)
    scores = (name for name in scores_in(standings.stories) if not name.startswith(f"{JUDGE}_"))
    shown = [name for name in dict.fromkeys((lead, *scores)) if standings.by(name)]
    panels = {measure_name(name): ranking.filter(measure=name) for name in (*shown[:_MOST_PANELS], "words")}
    is_corrected = (pl.col("mean") != pl.col("plain")) & pl.col("measure").str.starts_with(RATING)
    gaps = ranking.filter(pl.col("measure") != "words").select(
        Measure=measure_names(),
        System="system",
        n="n",
        Mean=figure("mean", "low", "high"),
        **{
            "From the rated alone": pl.when(is_corrected).then(figure("plain", "plain_low", "plain_high")),
            "Behind the leader": pl.when(pl.col("behind").is_not_null()).then(
                figure("behind", "behind_low", "behind_high")
            ),
            "Shared prompts": pl.col("pairs"),
        },
        p="p",
    )
    caption = (
        "Brackets hold 95% intervals. p is the chance that luck alone gives such a gap, adjusted by "
        "Holm's method over all pairs of systems; under 0.05, a gap is called clear. Where only some stories "
        "are rated, the mean is corrected by how the scores of the rated ones differ from those of all."
    )
    main = gaps.filter(Measure=measure_name(lead)).drop("Measure")
    blocks: list[Block] = [
        beside_each_other(standings, lead),
        Figure(
            "stories-ranking",
            "The systems by each measure",
            figures.intervals(panels),
            "Means with 95% intervals. The measure that ranks is blue.",
            (7, 1.1 + 0.28 * standings.stories["system"].n_unique()),
        ),
        Table("stories-gaps", "How far each is behind", _without_empty(main), caption, {"p": P_VALUE}),
        Table(
            "stories-every-gap",
            "The same by every measure",
            _without_empty(gaps),
            "",
            {"p": P_VALUE},
            folded=True,
        ),
    ]
    return [Section("Ranking", blocks)]


def agreement_table(agreement: pl.DataFrame) -> Table:
    rows = agreement.select(
        Score=measure_names(),
        Rating=pl.col("rating").str.strip_prefix(RATING),
        n="n",
        **{
            "By story": figure("by_story", "low", "high"),
            "Within systems": pl.col("within_systems"),
            "By system": pl.col("by_system"),
            "Pairs alike": pl.format("{} of {}", "pairs_alike", "pairs"),
            "Length bias": pl.col("length_bias"),
        },
    )
    caption = (
        "Correlations with the ratings: over all stories, among the stories of one system, and between the "
        "systems' means. Pairs alike are the pairs of systems that a score orders as people do. "
        "Length bias is its correlation with length among stories of one system that people rate alike. "
        "Words is length alone."
    )
    return Table("stories-agreement", "Each score against the ratings", _without_empty(rows), caption)


def judge_section(standings: Standings, name: str | None) -> list[Section]:
    if JUDGE not in (stories := standings.stories).columns:
        return []
    scored, first, same = stories.drop_nulls(JUDGE), mean(stories, "first_wins"), mean(stories, "same_winner")
    how = (
        "compared pairs, and a story's score is its share of wins"
        if first
        else "rated each story from 1 to 5"
    )
    said = [f"The judge is {name}. It {how}. It scored {len(scored):,} of {len(stories):,} stories."]
    if len(scored):
        weighted = scored["weighted"].to_numpy().mean()
        said.append(f"{weighted:.0%} of its answers were weighted by token probabilities.")
    if first and same:
        said.append(
            f"The story shown first got {with_interval(first.value, *first.interval, '.0%')} of the wins, "
            f"where 50% is fair, and the same story won in both orders in {same.value:.0%} of pairs."
        )
    both = (pl.col(JUDGE), pl.col("words").log1p())
    within = scored.select(each - each.mean().over("system") for each in both)
    if (length := pearson(within.to_numpy())) is not None:
        said.append(f"Among the stories of one system, its correlation with length is {length:z.2f}.")
    notes = [Note(" ".join(said))]
    if stories["unanswered"].str.starts_with("the server").any():
        notes.append(
            Note("To ask again what the server left unanswered:", command="outdomain run --forcerun judge")
        )
    return [Section("The judge", findings=notes)]
