"""Which collection is better, and how far the measures agree with people."""

import polars as pl

from outdomain.evaluation.intervals import ALPHA
from outdomain.evaluation.stories import Results
from outdomain.evaluation.stories_export import Findings
from outdomain.report import stories_figures as figures
from outdomain.report.parts import Block, Figure, Note, Section, Table
from outdomain.report.stories_cells import (
    SET,
    SET_NAME,
    measure_name,
    measure_names,
    p_values,
    spans,
    wide,
    with_interval,
)
from outdomain.stories.schemas import SIGNALS

_QUALITY = pl.col("measure") == "quality"
_WHOLE = pl.col("group").is_null()
_MOST_ROWS = 40  # in a figure


def verdicts(results: Results, findings: Findings) -> list[Note]:
    reference = results.study.reference
    gaps = findings.comparisons.filter(_QUALITY, _WHOLE, against=reference).sort(
        "difference", descending=True
    )
    clear = (pl.col("p") < ALPHA).fill_null(False)
    outcomes = {
        "above it": gaps.filter(clear, pl.col("difference") > 0),
        "below it": gaps.filter(clear, pl.col("difference") < 0),
        "not told apart from it": gaps.filter(~clear),
    }
    clauses = [
        f"{outcome}: "
        + ", ".join(f"{name} ({gap:+.2f})" for name, gap in rows["collection", "difference"].rows())
        for outcome, rows in outcomes.items()
        if len(rows)
    ]
    notes = []
    for own in findings.summary.filter(_QUALITY, _WHOLE, collection=reference).rows(named=True):
        level = with_interval(own["mean"], own["low"], own["high"])
        notes.append(
            Note(
                f"The quality of {reference} is {level}."
                + f" {_sentence('; '.join(clauses))}" * bool(clauses)
            )
        )
    holds = (pl.col("adjusted_low") * pl.col("difference") > 0) & (
        pl.col("adjusted_high") * pl.col("difference") > 0
    )
    if confounded := gaps.filter(clear, ~holds.fill_null(False))["collection"].to_list():
        text = (
            f"Length may explain the gap of {', '.join(confounded)}: at equal length it is no longer clear."
        )
        notes.append(Note(text, "warning"))
    for (rating,), rows in findings.correlations.group_by("rating", maintain_order=True):
        widest = rows.filter(pl.col("collection").eq_missing(rows["collection"][0]))
        found = {row["measure"]: row for row in widest.rows(named=True)}
        if own := found.get("quality"):  # type: ignore[assignment]
            level = with_interval(own["pearson"], own["low"], own["high"])
            length = f"; length alone gives {found['words']['pearson']:.2f}" if "words" in found else ""
            notes.append(
                Note(f"Over {own['n']} stories, quality correlates with {rating} at {level}{length}.")
            )
    return notes


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def sections(results: Results, findings: Findings) -> list[Section]:
    parts = {
        "Quality": _quality(findings) + _gaps(results, findings),
        "Agreement with people": _ratings(findings),
    }
    return [Section(title, blocks) for title, blocks in parts.items() if blocks]


def _quality(findings: Findings) -> list[Block]:
    rows = findings.summary.filter(_QUALITY)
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
    shown = findings.summary.filter(_WHOLE | (len(rows) <= _MOST_ROWS))
    shown = shown.with_columns(name=SET_NAME, value="mean", strong=_WHOLE)
    panels = {"Quality": shown.filter(_QUALITY), "Words in a story": shown.filter(measure="words")}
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
            "Quality runs from 0 to 1, and rises with each signal. Fluency is the log-probability of a "
            "token that is not a copy, order gain what a token loses when the sentences are reversed, "
            "variety the lack of repeated phrases, and links the share of sentences "
            "that take up a recent noun.",
            {"Words": ".0f"},
        ),
    ]


def _gaps(results: Results, findings: Findings) -> list[Block]:
    columns = {
        "Stories": SET_NAME,
        "Against": pl.col("against"),
        "Shared prompts": pl.col("pairs"),
        "Difference": pl.col("difference"),
        "95% interval": spans(spec=".3f"),
        "p": p_values(),
        "Length ratio": pl.col("length_ratio"),
        "At equal length": pl.col("adjusted"),
        "Its interval": spans("adjusted_low", "adjusted_high", ".3f"),
    }
    caption = (
        "Paired by prompt where a count of shared prompts is shown. p is adjusted by Holm's method over all "
        "pairs, and the intervals are not. At equal length: with log words held fixed in a regression."
    )
    formats = dict.fromkeys(("Difference", "At equal length"), "+.3f")
    reference = results.study.reference
    main = findings.comparisons.filter(_QUALITY, against=reference).select(**columns).drop("Against")
    every = findings.comparisons.filter(_WHOLE).select(Measure=measure_names(), **columns)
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


def _ratings(findings: Findings) -> list[Block]:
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
    main = table.filter(pl.col("Measure").is_in(["Quality", "Words"]))
    return [
        figure,
        Table("stories-agreement", "Quality and length against the ratings", main, caption),
        Table("stories-correlations", "Every measure against the ratings", table, caption, folded=True),
    ]
