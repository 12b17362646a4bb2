"""The workflow as a Snakemake user meets it."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
import toy
from docs.pages import PAGES, blocks
from workflow.conftest import NETWORK, noisy_notes
from workflow.project import Project

import outdomain
from outdomain.home import bundle
from outdomain.runtime import cpus

pytestmark = pytest.mark.slow

TALES = bundle() / "resources" / "example" / "stories" / "tales"
FETCH = "fetch pipelines/en_core_web_md"


@pytest.fixture
def fresh(tmp_path):
    config = {
        "tasks": {"tickets": "tickets.csv", "more": "more.csv"},
        "models": {"tfidf": {}, "kermit": NETWORK},
        "stories": {"authored": str(TALES), "collections": {"again": str(TALES)}},
    }
    toy.write_csv(tmp_path / "tickets.csv", noisy_notes(90))
    toy.write_csv(tmp_path / "more.csv", noisy_notes(60, seed=1))
    return Project(tmp_path, config)


def test_an_artifact_asked_for_by_its_path_runs_only_the_jobs_that_it_needs(fresh):
    parses = "results/features/more/parses/en_core_web_md.parquet"
    assert fresh.jobs(parses) == [
        FETCH,
        "gather more/parses/en_core_web_md",
        "parse more/en_core_web_md/0",
        "read more",
    ]
    assert len(pl.read_parquet(fresh.folder / parses)) == 60

    assert fresh.jobs("results/models/more/kermit/seed-1/model.json") == [
        "split more",
        "train more/kermit/seed-1",
        "tree_vectors more/en_core_web_md+dimensions-64/0",
    ]

    tuples = "results/stories/collections/again/tuples.parquet"
    assert fresh.jobs(tuples) == [
        "extract_tuples again",
        "parse_stories again",
        "read_stories again",
    ]
    assert {"subject", "verb", "object"} < set(pl.read_parquet(fresh.folder / tuples).columns)


def test_the_groups_decide_the_folds_of_a_dry_run(fresh):
    rows = [(*row, f"site {number // 30}") for number, row in enumerate(noisy_notes(90))]
    toy.write_csv(fresh.folder / "tickets.csv", rows, ("text", "label", "group"))
    jobs = fresh.pending("results/final/tickets/model.json")
    assert [job for job in jobs if job.startswith("train tickets/tfidf")] == [
        f"train tickets/tfidf/seed-0/fold-{fold}" for fold in range(3)
    ]
    assert not fresh.results.exists()


def test_a_study_or_a_stage_can_be_named(fresh):
    def rules(*options):
        return {job.split()[0] for job in fresh.pending(*options)}

    assert rules("splits") == {"read", "split"} == rules("--until", "split")
    assert {"evaluate", "train", "audit"} < rules("classifiers") and "report" not in rules("classifiers")
    assert {"evaluate_stories", "tune_stories"} < (stories := rules("stories")) and "read" not in stories


def test_one_runs_metrics_are_its_rows_of_the_whole_table(project):
    path = "results/metrics/notes/kermit/seed-1/notes.parquet"
    assert project.jobs(path) == ["score notes/kermit/seed-1/notes"]
    own = pl.read_parquet(project.folder / path).sort(pl.all())
    assert len(own) and own.equals(project.metrics().filter(model="kermit", seed=1))


def test_the_manuals_module_adds_a_rule(fresh):
    (code,) = (block for block in blocks("snakemake") if "module outdomain" in block)
    fresh.snakefile = fresh.folder / "Snakefile"
    fresh.snakefile.write_text(code)
    assert fresh.jobs() == [
        FETCH,
        "gather tickets/parses/en_core_web_md",
        "parse tickets/en_core_web_md/0",
        "read tickets",
    ]
    assert pl.read_csv(fresh.folder / "tags.csv")["count"].sum() > 900
    assert "Nothing to be done" in fresh.run()


def test_set_resources_and_set_threads_reach_the_job(project):
    (project.folder / "counts.py").write_text(
        "import os\nfrom outdomain.classifiers.base import Fit\n"
        "from outdomain.classifiers.learners import majority\nload = majority.load\n"
        "def fit(*given):\n    majority.fit(*given)\n"
        "    return Fit({'threads': os.environ['OMP_NUM_THREADS']})\n"
    )
    project.config["models"]["counts"] = {"learner": "counts", "uses_seed": False}
    card = "results/models/notes/counts/seed-0/model.json"
    output = project.run(
        card, "--set-threads", "train=2", "--set-resources", "train:mem_mb=123", "train:runtime=7"
    )
    assert " mem_mb=123" in output and " runtime=7" in output
    assert f'"threads": "{min(2, cpus())}"' in (project.folder / card).read_text()
    assert " mem_mb=123" not in project.run(
        "-n", "--forcerun", "predict", "--set-resources", "train:mem_mb=123"
    )


def test_snakemakes_own_views(project):
    assert re.search(
        r"^results/models/notes/tfidf/seed-0/model.json\t.*\ttrain\t.*\tok\tno update$",
        project.run("--summary"),
        re.M,
    )
    assert "run: seed-1" in project.run("--dag")
    project.run("--report", "provenance.zip")
    assert any(
        "/raw/" in name and name.endswith("report.html")
        for name in zipfile.ZipFile(project.folder / "provenance.zip").namelist()
    )


def test_the_manuals_rule_graph_is_snakemakes(tmp_path):
    def edges(nodes, links):
        return {(dict(nodes)[start], dict(nodes)[end]) for start, end in links}

    dot, svg = (
        Project(tmp_path, None).run("--rulegraph"),
        (bundle() / "docs/images/rulegraph.svg").read_text(),
    )
    drawn = edges(re.findall(r'(\d+)\[label = "(\w+)"', dot), re.findall(r"(\d+) -> (\d+)", dot))
    nodes = re.findall(r"<title>(\d+)</title>.*?>(\w+)</text>", svg, re.DOTALL)
    assert ("train", "predict") in drawn
    assert drawn == edges(nodes, re.findall(r"<title>(\d+)&#45;&gt;(\d+)</title>", svg)), "run `make graph`"


def test_an_environment_whose_path_has_a_space(project, tmp_path):
    (environment := tmp_path / "my env").symlink_to(sys.prefix)
    shutil.rmtree(project.results / "tables")
    command = [environment / "bin" / "python", "-m", "outdomain.cli", "run"]
    output = subprocess.check_output(command, cwd=project.folder, stderr=subprocess.STDOUT, text=True)
    assert re.findall(r"\d  (.*) done$", output, re.MULTILINE) == ["Writing the report: 1 job"]
    assert any((project.results / "tables").iterdir())


def test_a_stage_added_as_the_architecture_page_says(fresh, tmp_path):
    checkout, page = tmp_path / "checkout", PAGES[bundle() / "docs/methods/architecture.md"]
    shutil.copytree(Path(outdomain.__file__).parent, checkout / "src" / "outdomain")
    for part in ("workflow", "envs", "profiles"):
        shutil.copytree(bundle() / part, checkout / part)
    fresh.snakefile = shutil.copy(bundle() / "Snakefile", checkout)
    fresh.environment["PYTHONPATH"] = str(checkout / "src")
    for code in blocks("python", page) + blocks("snakemake", page):
        with (checkout / code.split()[1]).open("a") as file:
            file.write(f"\n\n{code}")
    target = "results/corpora/tickets/lengths.parquet"
    assert fresh.jobs(target) == ["count_words tickets", "read tickets"]
    assert pl.read_parquet(fresh.folder / target)["words"].min() == 8
    with (checkout / "src/outdomain/corpora/lengths.py").open("a") as file:
        file.write("EDITED = 1\n")
    assert fresh.pending(target) == ["count_words tickets"]
