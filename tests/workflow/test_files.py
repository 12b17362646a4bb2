"""outdomain changes or removes only what it wrote."""

import os
import random
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest
import toy
from workflow.conftest import noisy_notes
from workflow.project import Project

from outdomain import load_model

pytestmark = pytest.mark.slow

# Names like outdomain's own are the likeliest to be taken for them.
NAMES = [
    *(
        "notes.txt",
        "survey.csv",
        "mine.png",
        "lab.log",
        "a.docx",
        ".partial-notes",
        "results.md",
        "x.parquet",
    ),
    *(
        "0123456789abcdef.parquet",
        "seed-9/model.json",
        "drafts/model.json",
        "part-7.parquet",
        "weights.safetensors",
    ),
]


def scatter(results, rng, count=60):
    """Foreign files in random folders. Returns each one's contents and time."""
    for name in ("tables", "figures", "logs", "work/drafts", "models/notes/kermit/seed-0", "stories"):
        (results / name).mkdir(parents=True, exist_ok=True)
    folders = sorted(p for p in [results, *results.rglob("*")] if p.is_dir())
    foreign = {}
    for _ in range(count):
        if not (path := rng.choice(folders) / rng.choice(NAMES)).exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(rng.randbytes(20))
            foreign[path] = state(path)
    return foreign


def state(path):
    return (path.read_bytes(), path.stat().st_mtime_ns) if path.exists() else None


def small(folder, **config):
    project = Project(folder, {"tasks": {"notes": "notes.csv"}, "models": ["majority"], **config})
    toy.write_csv(folder / "notes.csv", noisy_notes(90))
    return project


def test_foreign_files_outlive_every_command_and_rule(project):
    rng, foreign = random.Random(0), {}
    shutil.rmtree(project.results)
    model = "results/models/notes/tfidf/seed-0"

    def relabel():
        data = project.folder / "notes.csv"
        data.write_text(data.read_text().replace(",leak", ",spill"))
        project.run("all", "metrics", "results/features/notes/bleached/plain.parquet")

    def keep_best():
        project.config["keep"] = "best"
        project.run()
        assert len(list(project.results.glob("models/notes/kermit/seed-[01]/model.json"))) == 1

    def tidy():
        project.config |= {"models": ["tfidf"]}
        project.run("-n")
        project.outdomain("run", "tidy")
        assert not (project.results / "predictions/notes/bleach/seed-0/notes.parquet").exists()
        assert (project.results / "predictions/notes/tfidf/seed-0/notes.parquet").exists()
        assert (project.results / "models/notes/bleach/seed-0/model.json").exists()

    def commands():
        project.outdomain("predict", model, "more.csv", "-o", "results/labelled.csv")
        project.outdomain("init", "more.csv", "-o", "results/more.yaml")
        project.outdomain("inspect", "config.yaml")

    for step in (project.run, relabel, keep_best, tidy, commands):
        foreign |= scatter(project.results, rng)
        step()
        assert {path: state(path) for path in foreign} == foreign, step
    assert len(foreign) > 150


def test_a_corpus_among_the_tables_keeps_its_name_and_its_rows(tmp_path):
    project = small(tmp_path, tasks={"notes": "results/tables/results.csv"})
    (project.results / "tables").mkdir(parents=True)
    corpus = Path(shutil.move(tmp_path / "notes.csv", project.results / "tables" / "results.csv"))
    before = state(corpus)
    project.run()
    assert state(corpus) == before and (project.results / "tables" / "results-2.csv").exists()


@pytest.mark.parametrize("name", ["summary.txt", "logs/report.log", "corpora/notes/documents.parquet"])
def test_a_foreign_file_where_a_job_would_write_stops_the_run(tmp_path, name):
    project = small(tmp_path)
    (path := project.results / name).parent.mkdir(parents=True)
    path.write_text("mine\n")
    assert f"results/{name} is in the way" in project.run(fails=True)
    assert path.read_text() == "mine\n"


def test_a_file_that_the_user_has_edited_is_theirs(project):
    table, page = project.results / "tables" / "results.tex", project.results / "report.html"
    table.write_text("polished")
    project.run("--forcerun", "report")
    assert table.read_text() == "polished"
    page.write_text("annotated")
    assert "report.html is in the way" in project.run("--forcerun", "report", fails=True)


def test_a_run_does_not_write_over_its_input(project):
    project.config["tasks"]["again"] = {"data": "results/corpora/notes/documents.parquet"}
    assert "both an input and an output" in project.run(fails=True)


def test_another_corpus_does_not_replace_a_tasks_models(project):
    project.config["tasks"]["notes"]["data"] = "more.csv"
    output = project.run(fails=True)
    assert "results/models/notes holds models trained on notes.csv" in output and "more.csv" in output
    assert "delete results/final/notes and results/models/notes" in output
    for folder in ("final", "models"):
        shutil.rmtree(project.results / folder / "notes")
    assert "train notes/tfidf/seed-0" in project.pending()


def test_a_corpus_that_moves_is_the_same_corpus(project):
    (project.folder / "data").mkdir()
    (project.folder / "notes.csv").rename(project.folder / "data" / "notes.csv")
    project.config["tasks"]["notes"]["data"] = "data/notes.csv"
    assert project.pending() == []


def test_results_inside_the_data_folder_and_with_braces_in_their_name(tmp_path):
    for number, (text, label) in enumerate(noisy_notes(60)):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{number}.txt").write_text(text)
    project = Project(tmp_path, {"tasks": {"notes": "."}, "models": ["majority"], "results": "out {v2}"})
    project.run()
    assert load_model(tmp_path / "out {v2}/models/notes/majority/seed-0").classes == sorted(toy.CUES)
    project.config["seeds"] = [4]
    assert project.pending() == []
    project.config["results"] = "leak"
    assert "is part of the data" in project.run(fails=True)


def test_data_from_the_future_is_read(tmp_path):
    project = small(tmp_path)
    os.utime(tmp_path / "notes.csv", (2**32, 2**32))
    assert project.jobs("documents") == ["read notes"]


def test_results_that_cannot_be_written_get_a_short_error(tmp_path):
    project = small(tmp_path, results="notes.csv/results")  # permissions would not stop root
    assert "Error: cannot use notes.csv/results" in project.run(fails=True)


def test_a_results_folder_of_format_1_is_taken_over(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1-results.zip")) as archive:
        archive.extractall(tmp_path)
    project = Project(tmp_path, None)
    for path in tmp_path.rglob("*"):
        os.utime(path, (10**9, 10**9))
    texts = pl.read_csv(tmp_path / "notes.csv")["text"]
    model = project.results / "models/notes/tfidf/seed-0"
    metrics, scores = project.metrics(), load_model(model).scores(texts)
    (project.results / "tables" / "results.tex").write_text("polished")
    foreign = scatter(project.results, random.Random(1)) | {
        (edited := project.results / "tables" / "results.tex"): state(edited)
    }
    project.run()
    project.run("tidy")
    assert project.metrics().equals(metrics) and abs(load_model(model).scores(texts) - scores).max() < 1e-6
    assert {path: state(path) for path in foreign} == foreign
    assert {path for path in (project.results / "work").rglob("*") if path.is_file()} <= set(foreign)
