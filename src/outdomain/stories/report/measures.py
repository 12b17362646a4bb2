"""The descriptive tables of the story paper: its Tables 2, 3, 5, 6 and 7, and its Figure 2."""

import polars as pl

from outdomain.report.parts import COUNT, Block, Figure, Section, Table
from outdomain.stories.evaluation.export import StoryTables
from outdomain.stories.evaluation.results import Results, by_group
from outdomain.stories.report import figures
from outdomain.stories.report.cells import (
    CONTROLS,
    SET,
    SET_NAME,
    SPREAD,
    WHOLE,
    measure_name,
    measure_names,
    spans,
    wide,
)
from outdomain.stories.schemas import COUNTS


def section(results: Results, findings: StoryTables) -> Section:
    whole = findings.summary.filter(WHOLE)
    surface = whole.filter(pl.col("measure").is_in([*COUNTS, "flesch"]))
    total = (pl.col("mean") * pl.col("n")).round().cast(pl.Int64)
    style = {name: measure_name(name) for name in ("perplexity", "burstiness", "flesch", "relevance")}
    one_place = dict.fromkeys([*SPREAD, "Perplexity", "Burstiness", "Flesch ease"], ".1f")
    blocks: list[Block] = [
        Table(
            "stories-surface",
            "Surface properties of a story",
            surface.select(Stories="collection", Measure=measure_names(), **SPREAD),
            "As in the paper's Tables 2 and 3, whose tokens are letters. Characters do not include spaces.",
            one_place | dict.fromkeys(("Min", "Max"), COUNT),
        ),
        Table(
            "stories-tuples",
            "Tuples in a story",
            whole.filter(measure="tuples").select(Stories="collection", **SPREAD, Total=total),
            "As in the paper's Table 5.",
            one_place | {"Min": ".0f", "Max": ".0f"},
        ),
        _samples(results),
        Table(
            "stories-style",
            "Perplexity, burstiness and readability",
            wide(findings.summary, style).select(SET_NAME.alias("Stories"), *style.values()),
            "Means over stories, as in the paper's Table 6. Burstiness is the SD of sentence length.",
            one_place,
        ),
        *_relevance(results),
        _published(results, findings),
    ]
    return Section("Descriptive measures", [b for b in blocks if not isinstance(b, Table) or len(b.rows)])


def _samples(results: Results) -> Table:
    firsts = results.tuples.filter(position=0).group_by("collection", maintain_order=True).head(5)
    rows = firsts.select(Stories="collection", Subject="subject", Verb="verb", Object="object")
    return Table("stories-samples", "The first tuples of some stories", rows, quotes=True, folded=True)


def curve_sets(results: Results) -> dict[str, pl.DataFrame]:
    """The sets of stories that get a curve each: groups, unless that is too many."""
    collections = results.distinct()
    sets: dict[str, pl.DataFrame] = {}
    for name, stories in collections.items():
        sets |= {f"{name} / {group}": part for group, part in by_group(stories).items()} or {name: stories}
    return sets if len(sets) <= figures.MOST_CURVES else collections


def _relevance(results: Results) -> list[Block]:
    curves = {
        name: stories["sentence_relevance"].drop_nulls().to_list()
        for name, stories in curve_sets(results).items()
    }
    if not (curves := {name: stories for name, stories in curves.items() if stories}):
        return []
    value = pl.col("sentence_relevance")
    stories = pl.concat(results.distinct().values()).drop_nulls("sentence_relevance")
    tables = []
    for counted, values in (("no", value), ("yes", pl.concat_list(value, 1.0))):
        sentences = stories.select("collection", values).explode("sentence_relevance")
        tables.append(
            sentences.group_by(Stories="collection", maintain_order=True).agg(
                pl.lit(counted).alias("Prompt counted"),
                Sentences=pl.len(),
                Min=value.min(),
                Max=value.max(),
                Mean=value.mean(),
                SD=value.std(),
            )
        )
    return [
        Table(
            "stories-relevance",
            "Relevance of a sentence to its prompt",
            pl.concat(tables),
            "(1 + cosine) / 2, as in the paper's Table 7, so an unrelated sentence scores about 0.5. "
            "The paper counts the prompt as a sentence, which scores 1; a story's `relevance` does not.",
            dict.fromkeys(SPREAD, ".3f"),
        ),
        Figure(
            "stories-relevance",
            "Relevance along the story",
            figures.relevance(curves),
            "The paper's Figure 2, as a mean over stories.",
        ),
    ]


def _published(results: Results, findings: StoryTables) -> Table:
    figures_given = [
        (name.casefold(), measure, value)
        for name, values in results.study.published.items()
        for measure, value in values.items()
    ]
    papers = pl.DataFrame(
        figures_given, {"key": pl.String, "measure": pl.String, "paper": pl.Float64}, orient="row"
    )
    key = pl.concat_str("collection", "group", separator="/", ignore_nulls=True).str.to_lowercase()
    rows = findings.summary.with_columns(key=key).join(papers, ["key", "measure"], maintain_order="left")
    rows = rows.join(wide(findings.summary, CONTROLS), SET, nulls_equal=True, maintain_order="left")
    rows = rows.select(
        SET_NAME.alias("Stories"),
        measure_names().alias("Measure"),
        pl.col("paper").alias("Paper"),
        pl.col("mean").alias("Here"),
        spans().alias("95% interval"),
        pl.when(pl.col("measure") == "transfer").then(pl.col(CONTROLS.values())),
    )
    caption = "Means over stories. The last four columns are the transfer rate's controls."
    return Table("stories-published", "Beside the paper", rows, caption, folded=True)
