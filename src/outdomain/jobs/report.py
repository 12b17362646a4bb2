"""Write the metrics, the tables and the report."""

from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from outdomain import __version__
from outdomain.classifiers.evaluation.study import Study
from outdomain.classifiers.report.results import write_results
from outdomain.files import remove, write_text
from outdomain.jobs.stories.reporting import story_sections
from outdomain.report.settings import Report

_LIBRARIES = ("snakemake", "torch", "transformers", "scikit-learn", "gensim", "spacy", "polars", "numpy")


def write(
    output: Path,
    study: dict[str, Any],
    stories: dict[str, Any] | None,
    provenance: dict[str, Any],
    settings: Report,
    results: Path,
    partial: bool = False,
) -> None:
    """A `partial` report, written after a failure, is not marked as done."""
    remove(output.parent)
    versions = {"outdomain": __version__, "python": python_version()} | {
        name: version(name) for name in _LIBRARIES
    }
    found = Study(
        tasks=study["tasks"],
        runs=list(study["runs"].values()),
        provenance={**provenance, "versions": versions},
    )
    write_results(found, story_sections(stories, results), settings, results)
    if not partial:
        write_text(output, "")
