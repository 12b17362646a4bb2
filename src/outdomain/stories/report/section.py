"""The story study's section of the report."""

from dataclasses import replace

import polars as pl

from outdomain.report.parts import Block, Note, Section, Table
from outdomain.stories.evaluation.columns import distinct, with_systems
from outdomain.stories.evaluation.export import StoryTables
from outdomain.stories.evaluation.ranking import Standings
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report import measures, quality, ranking, transfer, verdicts
from outdomain.wording import series


def sections(results: Results, findings: StoryTables) -> list[Section]:
    """The verdict, the ranking, the checks of the scores, the transfer rate and the descriptive tables."""
    study = results.study
    standings = Standings(with_systems(distinct(results.stories)), findings.ranking, findings.agreement)
    failures = [f"Missing because a job failed: {series(results.missing)}."] * bool(results.missing)
    top = verdicts.verdict(standings, failures, transfer.headline(results, findings))
    blocks: list[Block] = [
        *ranking.ranking_section(standings),
        *ranking.judge_section(standings, study.judge),
        *quality.sections(results, findings),
        *transfer.sections(results, findings),
        measures.section(results, findings),
        *_gaps(results),
        Note(f"Perplexity comes from {study.language_model}, and similarities from {study.encoder}."),
    ]
    return [replace(top, blocks=blocks)]


def _gaps(results: Results) -> list[Table]:
    reasons = (
        results.stories.drop_nulls("notes")
        .select(Collection="collection", Reason=pl.col("notes").str.split("; "))
        .explode("Reason")
        .group_by("Collection", "Reason", maintain_order=True)
        .len("Stories")
    )
    caption = (
        "Such a story is left out of that measure's means. stories/scores.parquet has each one's reason."
    )
    return [Table("stories-missing", "Measures that are missing, and why", reasons, caption)] * bool(
        len(reasons)
    )
