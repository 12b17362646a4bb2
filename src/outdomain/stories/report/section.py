"""The story study's section of the report."""

import polars as pl

from outdomain.report.parts import Block, Note, Section, Table
from outdomain.stories.evaluation.export import StoryTables
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report import measures, quality, transfer, verdicts


def sections(results: Results, findings: StoryTables) -> list[Section]:
    """The verdicts, then quality, agreement with ratings, the transfer rate, and the descriptive tables."""
    notes = [Note(f"Missing because a job failed: {what}.", "warning") for what in results.missing]
    notes += verdicts.verdicts(results, findings) + transfer.verdicts(results, findings)
    study = results.study
    blocks: list[Block] = [
        Note(f"Likelihoods come from {study.language_model}, and similarities from {study.encoder}."),
        *quality.sections(results, findings),
        *transfer.sections(results, findings),
        measures.section(results, findings),
        *_gaps(results),
    ]
    return [Section("Stories", blocks, notes)]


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
