"""The story study's part of the report job."""

from pathlib import Path
from typing import Any

from outdomain.files import remove
from outdomain.report.parts import Note, Section
from outdomain.stories.evaluation.export import Findings, evaluate, export
from outdomain.stories.evaluation.results import StoryStudy, load
from outdomain.stories.report.section import sections


def story_sections(stories: dict[str, Any] | None, results: Path) -> list[Section]:
    """Replace the tables under results/stories/, and return what the report says of them."""
    for name in Findings._fields:
        remove(results / "stories" / f"{name}.parquet")
    if stories is None:
        return []
    if (found := load(StoryStudy(**stories))) is None:
        return [Section("Stories", verdicts=[Note("No collection of stories could be measured.", "warning")])]
    findings = evaluate(found)
    export(findings, results / "stories")
    return sections(found, findings)
