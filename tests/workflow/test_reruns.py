"""An edit reruns exactly the jobs whose result it can change."""

import os
import shutil
from pathlib import Path

import pytest
from workflow.project import finished

import outdomain
from outdomain.classifiers.settings import Tfidf

REPORT = ["write the tables and the report"]


def runs(*names, task="notes"):
    return [f"{verb} {task}/{name}" for name in names for verb in ("train", "test")]


def seeds(*models):
    return [f"{model}/seed-{seed}" for model in models for seed in (0, 1)]


def after_split(task):
    models = runs("tfidf/seed-0", "bleach/seed-0", *seeds("kermit", "ensemble"), task=task)
    return [f"split {task}", f"audit {task}", f"optimism gap of {task}", *models]


def everything(task):
    return [f"{stage} {task}" for stage in ("read", "parse", "bleach", "tree vectors")] + after_split(task)


def reordered(config):
    config["models"] = dict(reversed(config["models"].items()))
    config["seeds"].reverse()
    config["tasks"] = config.pop("tasks")


def defaults_written_out(config):
    config["tasks"]["notes"] |= {"text": "text", "split": "grouped", "test_share": 0.2}
    config["models"]["tfidf"] = Tfidf().model_dump() | {"c": 1}
    config |= {"spacy": "en_core_web_md", "keep": "all", "slurm": {"account": "lab"}}


EDITS = {
    "reordered keys": (reordered, None),
    "defaults written out": (defaults_written_out, None),
    "a new seed": (lambda c: c["seeds"].append(7), runs("kermit/seed-7", "ensemble/seed-7")),
    "a seed removed": (lambda c: c["seeds"].remove(0), []),
    "a model's setting": (lambda c: c["models"]["bleach"].update(c=2), runs("bleach/seed-0")),
    "a member's setting": (
        lambda c: c["models"]["tfidf"].update(c=2),
        runs("tfidf/seed-0", *seeds("ensemble")),
    ),
    "a feature's setting": (
        lambda c: c["models"]["kermit"]["trees"].update(decay=0.5),
        ["tree vectors notes", *runs(*seeds("kermit", "ensemble"))],
    ),
    "a new model": (lambda c: c["models"].update(nb={}), runs("nb/seed-0")),
    "a new task": (lambda c: c["tasks"].update(more={"data": "more.csv"}), everything("more")),
    "a new split": (lambda c: c["tasks"]["notes"].update(split="shuffled"), after_split("notes")),
    "a second split": (
        lambda c: c["tasks"].update(a={"data": "notes.csv", "split": "ordered"}),
        after_split("a"),
    ),
    "a report setting": (lambda c: c.update(report={"text": False}), []),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_config_edit(project, name):
    edit, expected = EDITS[name]
    edit(project.config)
    assert project.pending() == ([] if expected is None else sorted(expected + REPORT))


def test_comments_cores_timestamps_and_lost_metadata_rerun_nothing(project):
    project.config = None
    with (project.folder / "config.yaml").open("a") as config:
        config.write("\n# a remark\n")
    shutil.rmtree(project.folder / ".snakemake")
    for number, path in enumerate(sorted(project.folder.rglob("*"), reverse=True)):
        os.utime(path, (10**9 + number,) * 2)
    output = project.run("--cores", "1", "--directory", str(project.folder), cwd=project.folder.parent)
    assert "Nothing to be done" in output and "kermit" in output and "report.html" in output


def test_data_replaced_by_an_older_file_reruns_all_that_depends_on_it(project):
    (project.folder / "more.csv").replace(project.folder / "notes.csv")
    os.utime(project.folder / "notes.csv", (0, 0))
    shutil.rmtree(project.folder / ".snakemake")
    assert project.pending() == sorted(everything("notes") + REPORT)


@pytest.mark.parametrize(
    ("module", "addition", "expected"),
    [
        ("features/trees.py", "# a remark\n", None),
        ("features/bleach.py", "EDITED = 1\n", ["bleach notes", *runs("bleach/seed-0")]),
        ("classifiers/learners/descent.py", "EDITED = 1\n", runs(*seeds("kermit", "ensemble"))),
        ("report/page.css", "p {}\n", []),
    ],
)
def test_a_code_edit_in_a_reinstalled_copy(project, tmp_path, module, addition, expected):
    package = shutil.copytree(
        Path(outdomain.__file__).parent, tmp_path / "site" / "outdomain", copy_function=shutil.copy
    )
    with (package / module).open("a") as file:
        file.write(addition)
    project.environment["PYTHONPATH"] = str(package.parent)
    assert project.pending() == ([] if expected is None else sorted(expected + REPORT))


def test_two_configs_in_one_folder_never_mix(project):
    first, config = project.metrics(), project.config
    card = (project.results / "models/notes/bleach/seed-0/model.json").read_text()
    project.config = config | {"models": {"bleach": {"c": 0.0001}}}
    project.run()
    assert set(project.metrics()["model"]) == {"bleach"}
    assert "kermit" not in (project.results / "report.html").read_text()

    project.config = config
    assert finished(project.run()) == sorted(runs("bleach/seed-0") + REPORT)
    assert project.metrics().equals(first)
    assert (
        card.split('"train_seconds"')[0]
        in (project.results / "models/notes/bleach/seed-0/model.json").read_text()
    )

    before = len(list(project.results.glob("work/predict/*")))
    project.run("tidy")
    assert len(list(project.results.glob("work/predict/*"))) == before - 1
    assert project.pending() == []
