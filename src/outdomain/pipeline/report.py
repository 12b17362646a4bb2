"""The report of both studies: the page, its tables and figures, and the summary for the terminal."""

from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from outdomain import __version__
from outdomain.classifiers.evaluation.choice import recommendations
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.evaluation.study import Study
from outdomain.classifiers.report import leaderboards
from outdomain.classifiers.report import provenance as provenance_section
from outdomain.classifiers.report import section as classifier_section
from outdomain.pipeline.ledger import Ledger
from outdomain.report import page, text
from outdomain.report.parts import Note, Section
from outdomain.report.settings import Report
from outdomain.stories.evaluation.results import StoryStudy, load

_LIBRARIES = ("snakemake", "torch", "transformers", "scikit-learn", "gensim", "spacy", "polars", "numpy")


def _stories(study: StoryStudy, results: Path) -> list[Section]:
    # These bring in scipy.stats, which takes a sixth of the time of a small report.
    from outdomain.stories.evaluation.export import read_tables
    from outdomain.stories.report import section as story_section

    if (found := load(study)) is None:
        return [Section("Stories", verdicts=[Note("No collection of stories could be measured.", "warning")])]
    return story_section.sections(found, read_tables(results / "stories"))


def _users_files(results: Path, output: Path) -> list[Path]:
    """Those among the tables and figures. A table of ours that has the name of one gets another."""
    ledger = Ledger(results)
    own = set(ledger.own(ledger.get(output.name)))
    present = (ledger.name(path) for folder in ("tables", "figures") for path in results.glob(f"{folder}/*"))
    return [output.parent / name for name in present if name not in own]


def write_page(
    output: Path,
    study: Study,
    stories: list[Section],
    settings: Report,
    provenance: dict[str, Any],
    results: Path,
) -> None:
    """Write the page as `output`, and the rest beside it. They are to be moved into `results`."""
    tasks, boards = read_study(study)
    sections = classifier_section.sections(tasks, boards, settings)
    sections += [*stories, provenance_section.section(provenance, boards)]
    if not settings.text:
        sections = [section.without_quotes() for section in sections]
    html = page.render(settings.title, sections, output.parent, _users_files(results, output))
    output.write_text(html, encoding="utf-8")
    methods = [Note(f"{name}: {method}") for name, method in leaderboards.methods(boards)]
    scores = leaderboards.grid(boards, recommendations(boards)) if boards else None
    said = text.summary([*sections, Section("What each model is", findings=methods)], scores)
    output.with_name("summary.txt").write_text(said, encoding="utf-8")
    output.with_name("verdict.html").write_text(page.fragment(sections), encoding="utf-8")


def write_report(
    output: Path,
    study: Study,
    stories: StoryStudy | None,
    settings: Report,
    provenance: dict[str, Any],
    results: Path,
) -> None:
    versions = {"outdomain": __version__, "python": python_version(), **{n: version(n) for n in _LIBRARIES}}
    sections = _stories(stories, results) if stories else []
    write_page(output, study, sections, settings, {**provenance, "versions": versions}, results)
