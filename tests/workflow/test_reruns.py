"""An edit reruns exactly the jobs whose result it can change."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import outdomain
from outdomain import load_model
from outdomain.classifiers.settings import Tfidf
from outdomain.home import bundle

pytestmark = pytest.mark.slow

REPORT = ["evaluate", "report"]
ENDING = ["train_final notes", *REPORT]
TREES = "en_core_web_md+dimensions-64"


def runs(*names, task="notes"):
    training = [f"{'combine' if 'ensemble' in name else 'train'} {task}/{name}" for name in names]
    return training + [f"predict {task}/{name}/{task}" for name in names]


def seeds(*models):
    return [f"{model}/seed-{seed}" for model in models for seed in (0, 1)]


def after_split(task):
    models = runs("tfidf/seed-0", "bleach/seed-0", *seeds("kermit", "ensemble"), task=task)
    return [
        f"split {task}",
        f"audit {task}",
        f"optimism {task}",
        f"probe {task}",
        *models,
        f"train_final {task}",
        *REPORT,
    ]


def everything(task):
    features = [f"parse {task}/en_core_web_md/0", f"bleach {task}/plain/0", f"tree_vectors {task}/{TREES}/0"]
    return [f"read {task}", *features, *after_split(task)]


def reordered(config):
    config["models"] = dict(reversed(config["models"].items()))
    config["seeds"].reverse()
    config["tasks"] = config.pop("tasks")


def defaults_written_out(config):
    config["tasks"]["notes"] |= {"text": "text", "split": "grouped", "test_share": 0.2}
    config["models"] |= {"tfidf": Tfidf().model_dump(), "bleach": {"c": 1}}
    config |= {"spacy": "en_core_web_md", "keep": "all", "slurm": {"account": "lab"}}


EDITS = {
    "reordered keys": (reordered, []),
    "defaults written out": (defaults_written_out, []),
    "a new seed": (lambda c: c["seeds"].append(7), runs("kermit/seed-7", "ensemble/seed-7") + ENDING),
    "a seed removed": (lambda c: c["seeds"].remove(0), ENDING),
    "a model's setting": (lambda c: c["models"]["bleach"].update(c=2), runs("bleach/seed-0") + ENDING),
    "a member's setting": (
        lambda c: c["models"]["tfidf"].update(c=2),
        runs("tfidf/seed-0", *seeds("ensemble")) + ENDING,
    ),
    "a feature's setting": (
        lambda c: c["models"]["kermit"]["trees"].update(decay=0.5),
        [f"tree_vectors notes/{TREES}+decay-0.5/0", *runs(*seeds("kermit", "ensemble")), *ENDING],
    ),
    "a new model": (lambda c: c["models"].update(nb={}), runs("nb/seed-0") + ENDING),
    "a new task": (lambda c: c["tasks"].update(more={"data": "more.csv"}), everything("more")),
    "a new split": (lambda c: c["tasks"]["notes"].update(split="shuffled"), after_split("notes")),
    "a second split": (
        lambda c: c["tasks"].update(a={"data": "notes.csv", "split": "shuffled"}),
        after_split("a"),
    ),
    "a report setting": (lambda c: c.update(report={"examples": 3}), ["report"]),
    "no text": (lambda c: c.update(report={"text": False}), ["report", "train_final notes"]),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_config_edit(project, name):
    edit, expected = EDITS[name]
    edit(project.config)
    if list(EDITS).index(name) % 2:  # with or without Snakemake's own memory of the last run
        shutil.rmtree(project.folder / ".snakemake")
    assert project.pending() == sorted(expected)


def test_comments_cores_timestamps_and_lost_metadata_rerun_nothing(project):
    project.config = None
    with (project.folder / "config.yaml").open("a") as config:
        config.write("\n# a remark\n")
    shutil.rmtree(project.folder / ".snakemake")
    for number, path in enumerate(sorted(project.folder.rglob("*"), reverse=True)):
        os.utime(path, (10**9 + number,) * 2)
    output = project.run("--cores", "1", "--directory", str(project.folder), cwd=project.folder.parent)
    assert "Nothing to be done" in output
    output = project.outdomain("run")
    assert output.startswith("Nothing to be done") and "kermit" in output and "report.html" in output


def test_data_replaced_by_an_older_file_reruns_all_that_depends_on_it(project):
    (project.folder / "more.csv").replace(project.folder / "notes.csv")
    os.utime(project.folder / "notes.csv", (0, 0))
    shutil.rmtree(project.folder / ".snakemake")
    assert project.pending() == sorted(everything("notes"))


@pytest.mark.parametrize(
    ("module", "addition", "expected"),
    [
        ("features/trees.py", "# a remark\n", []),
        ("runtime.py", "EDITED = 1\n", []),
        ("features/bleach.py", "EDITED = 1\n", ["bleach notes/plain/0", *runs("bleach/seed-0"), *ENDING]),
        ("classifiers/learners/network.py", "EDITED = 1\n", runs(*seeds("kermit", "ensemble")) + ENDING),
        ("report/page.css", "p {}\n", ["report"]),
    ],
)
def test_a_code_edit_in_a_reinstalled_copy(project, tmp_path, module, addition, expected):
    package = shutil.copytree(
        Path(outdomain.__file__).parent, tmp_path / "site" / "outdomain", copy_function=shutil.copy
    )
    with (package / module).open("a") as file:
        file.write(addition)
    for part in ("workflow", "envs", "profiles"):
        shutil.copytree(bundle() / part, package / "bundle" / part, copy_function=shutil.copy)
    project.snakefile = shutil.copy(bundle() / "Snakefile", package / "bundle")
    project.environment["PYTHONPATH"] = str(package.parent)
    assert project.pending() == sorted(expected)


def test_two_configs_in_one_folder_never_mix(project):
    first, config = project.metrics(), project.config
    project.config = config | {"models": {"bleach": {"c": 0.0001}}}
    project.run()
    assert set(project.metrics()["model"]) == {"bleach"}
    assert "kermit" not in (project.results / "report.html").read_text()

    project.config = config
    assert project.jobs() == sorted(runs("bleach/seed-0") + ENDING)
    assert project.metrics().equals(first)
    assert not list(project.results.rglob("outdated.txt"))


def test_a_forced_rule_reruns_all_that_follows_it_even_across_runs(project):
    trained = runs("tfidf/seed-0", "bleach/seed-0", *seeds("kermit", "ensemble"))
    assert project.pending("--forcerun", "train") == sorted(trained + ENDING)
    card = "results/models/notes/tfidf/seed-0/model.json"
    assert project.jobs(card, "--force") == ["train notes/tfidf/seed-0"]
    shutil.rmtree(project.folder / ".snakemake")
    assert project.pending() == sorted([*runs("tfidf/seed-0", *seeds("ensemble"))[1:], *ENDING])


def test_deleted_tables_and_weights_come_back(project):
    table = project.results / "tables" / "results.csv"
    before = table.read_bytes()
    table.unlink()
    assert project.jobs() == ["report"] and table.read_bytes() == before
    (project.results / "models/notes/bleach/seed-0/head.safetensors").unlink()
    assert project.pending() == sorted(runs("bleach/seed-0") + ENDING)


def test_results_restored_from_a_backup_are_not_taken_for_those_of_the_last_run(project):
    backup = shutil.copytree(project.results, project.folder / "backup")
    project.config["report"] = {"title": "New"}
    project.run()
    shutil.rmtree(project.results)
    backup.rename(project.results)
    assert project.pending() == ["report"]


def test_an_edit_to_what_a_users_learner_imports_reruns_its_models(project):
    (project.folder / "mine.py").write_text("from helpers.counting import fit, load\n")
    (project.folder / "helpers").mkdir()
    helper = project.folder / "helpers" / "counting.py"
    helper.write_text("from outdomain.classifiers.learners.majority import fit, load\n")
    project.config["models"]["mine"] = {"learner": "mine", "uses_seed": False}
    project.run("predictions")
    assert project.pending("predictions") == []
    helper.write_text(helper.read_text() + "EDITED = 1\n")
    assert project.pending("predictions") == sorted(runs("mine/seed-0"))


def test_new_labels_parse_nothing_again_and_a_model_left_behind_says_so(project):
    parses = project.results / "features/notes/parses/en_core_web_md/part-0.parquet"
    before, data = pl.read_parquet(parses), project.folder / "notes.csv"
    data.write_text(data.read_text().replace(",leak", ",spill"))
    del project.config["models"]["ensemble"]
    project.run("parses", "results/models/notes/tfidf/seed-0/model.json")
    assert pl.read_parquet(parses).equals(before)  # with the seconds that each text took the first time
    assert "spill" in load_model(project.results / "models/notes/tfidf/seed-0").classes
    for left in ("ensemble", "bleach"):
        with pytest.warns(UserWarning, match="out of date"):
            load_model(project.results / "models/notes" / left / "seed-0")
