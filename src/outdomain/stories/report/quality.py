"""Quality and its signals in each collection, and how far every measure agrees with people."""

import polars as pl

from outdomain.report.parts import P_VALUE, Block, Figure, Note, Section, Table
from outdomain.stories.evaluation.export import StoryTables
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report import figures
from outdomain.stories.report.cells import (
    QUALITY,
    SET,
    SET_NAME,
    WHOLE,
    measure_name,
    measure_names,
    spans,
    wide,
)
from outdomain.stories.report.findings import sentences
from outdomain.stories.report.ranking import agreement_table
from outdomain.stories.schemas import SIGNALS

_MOST_ROWS = 40  # in a figure


def sections(results: Results, findings: StoryTables) -> list[Section]:
    parts = [
        Section("Agreement with people", _ratings(findings)),
        Section(
            "Quality", _quality(findings) + _gaps(results, findings), findings=sentences(results, findings)
        ),
    ]
    return [part for part in parts if part.blocks]


def _quality(findings: StoryTables) -> list[Block]:
    rows = findings.summary.filter(QUALITY)
    if rows.is_empty():
        return []
    beside = {name: measure_name(name) for name in (*SIGNALS, "words")}
    table = rows.join(wide(findings.summary, beside), SET, nulls_equal=True, maintain_order="left")
    table = table.select(
        SET_NAME.alias("Stories"),
        "n",
        pl.col("mean").alias("Quality"),
        spans().alias("95% interval"),
        *beside.values(),
    )
    shown = findings.summary.filter(WHOLE | (len(rows) <= _MOST_ROWS))
    shown = shown.with_columns(name=SET_NAME, value="mean", strong=WHOLE)
    panels = {"Quality": shown.filter(QUALITY), "Words in a story": shown.filter(measure="words")}
    return [
        Note(
            "Quality measures how plainly a story hangs together, not its merit. It favours the even "
            "prose of recent language models over people's dialogue, verse and unusual styles."
        ),
        Figure(
            "stories-quality",
            "Quality, beside length",
            figures.intervals(panels),
            "Means with 95% intervals over stories. Collections are blue and their groups grey.",
            (7, 1.1 + 0.28 * len(panels["Words in a story"])),
        ),
        Table(
            "stories-quality",
            "Quality and its signals",
            table,
            "Quality runs from 0 to 1, and rises with each signal. Fluency is how likely the wording is, "
            "cohesion how much the story so far helps to predict a sentence, and ending the same for the "
            "last one. Variety falls with repeated words, focus with a story that leaves its prompt, finish "
            "with a last sentence that breaks off, and substance with a very short text. Sense is an "
            "encoder's judgement of the whole, and narrative the chance that the text is a story at all. "
            "A text that is no story, or a short one that breaks off, forfeits up to two thirds.",
            {"Words": ".0f"},
        ),
    ]


def _gaps(results: Results, findings: StoryTables) -> list[Block]:
    columns = {
        "Stories": SET_NAME,
        "Against": pl.col("against"),
        "Shared prompts": pl.col("pairs"),
        "Difference": pl.col("difference"),
        "95% interval": spans(),
        "p": pl.col("p"),
        "Length ratio": pl.col("length_ratio"),
        "At equal length": pl.col("adjusted"),
        "Its interval": spans("adjusted_low", "adjusted_high"),
    }
    caption = (
        "Paired by prompt where a count of shared prompts is shown. p is adjusted by Holm's method over all "
        "pairs, and the intervals are not. At equal length: with log words held fixed in a regression."
    )
    formats = dict.fromkeys(("Difference", "At equal length"), "+z.3f") | {"p": P_VALUE}
    formats |= dict.fromkeys(("95% interval", "Its interval"), "z.3f")
    reference = results.reference
    main = findings.comparisons.filter(QUALITY, against=reference).select(**columns).drop("Against")
    every = findings.comparisons.filter(WHOLE).select(Measure=measure_names(), **columns)
    tables = [
        Table("stories-quality-gaps", f"Quality against {reference}", main, caption, formats),
        Table(
            "stories-comparisons",
            "Every pair of collections, by measure",
            every,
            caption,
            formats,
            folded=True,
        ),
    ]
    return [table for table in tables if len(table.rows)]


def _ratings(findings: StoryTables) -> list[Block]:
    rows = findings.correlations.with_columns(pl.col("collection").fill_null("all collections"))
    if rows.is_empty():
        return []
    widest = rows.filter(pl.col("collection") == pl.col("collection").first().over("rating"))
    widest = widest.with_columns(name=measure_names(), value="pearson", strong=pl.col("measure") != "words")
    panels = {
        f"Pearson with {rating}": part for (rating,), part in widest.group_by("rating", maintain_order=True)
    }
    figure = Figure(
        "stories-ratings",
        "Each measure against the ratings",
        figures.intervals(dict(list(panels.items())[:3]), zero=True),
        "With 95% intervals. Words, in grey, is the baseline: a measure should do better than length.",
        (7, 1.1 + 0.24 * widest["name"].n_unique()),
    )
    table = rows.select(
        Stories="collection",
        Rating="rating",
        Measure=measure_names(),
        n="n",
        Pearson="pearson",
        **{"95% interval": spans(), "Spearman": pl.col("spearman")},
        **{"Given length": pl.col("given_length"), "Within groups": pl.col("within_groups")},
    )
    caption = (
        "Given length: with log words regressed out of both. Within groups: less each group's mean, "
        "which shows whether a measure ranks one system's stories and not only the systems."
    )
    return [
        *([agreement_table(findings.agreement)] if len(findings.agreement) else []),
        figure,
        Table("stories-correlations", "Every measure against the ratings", table, caption, folded=True),
    ]
