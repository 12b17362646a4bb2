"""Whole runs on small corpora."""

import json
import os
import re
import shutil
import subprocess
import sys

import checkpoints
import polars as pl
import pytest
import toy
from sklearn.metrics import accuracy_score, f1_score
from workflow.conftest import NETWORK, noisy_notes
from workflow.project import Project

from outdomain import load_model
from outdomain.home import bundle
from outdomain.pipeline.runner import THREAD_LIMITS


def test_a_run_ends_with_a_table_and_where_the_results_are(finished_project):
    output = finished_project.output
    assert "kermit" in output.rpartition("done in")[2] and str(finished_project.results) in output
    seeds = dict(finished_project.metrics().group_by("model").agg(pl.col("seed").n_unique()).iter_rows())
    assert seeds == {"tfidf": 1, "bleach": 1, "kermit": 2, "ensemble": 2}
    assert len(list(finished_project.results.glob("logs/**/*.log"))) == output.count(": done in ")


def test_loading_the_snakefile_imports_nothing_heavy(project):
    project.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    options = ["--config", "results=out", f"file={bundle() / 'tests' / 'every_job.yaml'}"]
    imported = set(re.findall(r"^import time:.*\| +(\w+)$", project.run("-n", *options), re.M))
    assert "pydantic" in imported
    assert imported.isdisjoint({"torch", "spacy", "sklearn", "transformers", "gensim"})


def test_test_labels_change_no_model_and_saved_models_give_the_reported_figures(tmp_path):
    config = {
        "tasks": {"notes": {"data": {"train": "train.csv", "test": "test.csv"}, "trees": "tree"}},
        "models": {"tfidf": {}, "kermit": NETWORK, "ensemble": {}},
        "seeds": [0],
    }
    rows = [
        (text, label, f"(S (W {text.split()[0]}) (W {text.split()[-1]}))") for text, label in noisy_notes(150)
    ]
    test = rows[110:]
    cards = []
    for name, answers in [("true", test), ("wrong", [(text, "wear", tree) for text, _, tree in test])]:
        project = Project(tmp_path / name, config)
        toy.write_csv(project.folder / "train.csv", rows[:110], ("text", "label", "tree"))
        toy.write_csv(project.folder / "test.csv", answers, ("text", "label", "tree"))
        assert not [job for job in project.jobs() if job.startswith("parse")]
        found = {
            path.parts[-3]: json.loads(path.read_text())
            for path in project.results.glob("models/*/*/*/model.json")
        }
        # Cards hold timings, so the members' copies of them differ.
        cards.append(
            {
                m: (c["notes"], {f: h for f, h in c["files"].items() if "model.json" not in f})
                for m, c in found.items()
            }
        )
        texts, labels, trees = zip(*answers, strict=True)
        moved = shutil.move(project.results / "models/notes/ensemble/seed-0", tmp_path / f"{name} model")
        reported = dict(project.metrics().filter(model="ensemble").select("metric", "value").iter_rows())
        shutil.rmtree(project.folder)
        predicted = load_model(moved).predict(texts, trees)
        assert reported["accuracy"] == accuracy_score(labels, predicted)
        if name == "true":
            assert abs(reported["macro_f1"] - f1_score(labels, predicted, average="macro")) < 1e-12
    assert len(cards[0]) == 3 and cards[0] == cards[1]


def test_folds_other_tasks_and_predictions_made_elsewhere(project):
    notes = pl.read_csv(project.folder / "notes.csv").unique("text", keep="first")
    notes.select("text", predicted=pl.col("label").str.to_uppercase()).write_csv(
        project.folder / "theirs.csv"
    )
    project.config["tasks"] = {
        "notes": {"data": "notes.csv", "folds": 2, "also_test_on": ["more"]},
        "more": "more.csv",
    }
    project.config["models"] = {"tfidf": {}, "theirs": {"predictions": {"notes": "theirs.csv"}}}
    project.run()
    saved = project.results / "models/notes/tfidf/seed-0"
    assert [path.parent.name for path in sorted(saved.glob("*/model.json"))] == ["fold-0", "fold-1"]
    assert (saved / "outdated.txt").exists()  # the model from before there were folds
    accuracy = project.metrics().filter(metric="accuracy", task="notes")
    assert accuracy.filter(model="tfidf", test="notes")["n"].sum() == 150
    assert accuracy.filter(model="tfidf", test="more")["fold"].to_list() == [0, 1]
    assert accuracy.filter(model="theirs")["value"].to_list() == [1, 1]

    notes.head(9).rename({"label": "predicted"}).write_csv(project.folder / "theirs.csv")
    assert "has no prediction for" in project.run(fails=True)


def test_only_the_best_seed_is_kept_and_a_new_seed_trains_alone(project):
    project.config |= {"keep": "best", "models": {"kermit": NETWORK}}
    before = {run: value for run, value in project.accuracy().items() if run[2] == "kermit"}
    project.run()
    (kept,) = project.results.glob("models/notes/kermit/seed-*")
    predictions = pl.read_parquet(list(project.results.glob("predictions/*/*/*/*")), glob=False)
    documents = pl.read_parquet(project.results / "corpora/notes/documents.parquet")
    dev = predictions.filter(model="kermit", part="dev").join(documents, "id")
    right = dict(dev.group_by("seed").agg((pl.col("predicted") == pl.col("label")).sum()).iter_rows())
    assert right[load_model(kept).card.seed] == max(right.values())
    assert project.accuracy() == before and project.pending() == []

    project.config["seeds"] = [0, 1, 2]
    assert [job for job in project.pending() if job.startswith("train ")] == ["train notes/kermit/seed-2"]
    project.config |= {"keep": "all", "seeds": [0, 1]}
    assert len([job for job in project.pending() if job.startswith("train ")]) == 1


def test_transformers_adapt_once_share_embeddings_and_train_seeds_together(project):
    checkpoints.build("bert", project.folder / "tiny", [text for text, _ in toy.notes(99)])
    project.config["models"] = {
        "adapted": {
            "checkpoint": "tiny",
            "regime": "adapted",
            "unlabelled": ["more.csv"],
            "epochs": 1,
            "adapt_epochs": 1,
        },
        "frozen": {"checkpoint": "tiny", "regime": "frozen"},
        "short": {"checkpoint": "tiny", "regime": "frozen", "schedule": "short", "pooling": "mean"},
    }
    project.config |= {"seeds_together": 2, "threads": 1}
    done = project.jobs()
    assert [job.split()[0] for job in done if job.startswith(("adapt", "embed"))] == ["adapt", "embed"]
    cards = [load_model(project.results / f"models/notes/adapted/seed-{seed}").card for seed in (0, 1)]
    assert [card.seed for card in cards] == [0, 1] and cards[0].train_seconds == cards[1].train_seconds
    assert len(project.accuracy()) == 5 and project.pending() == []
    project.config["seeds"] = [0, 1, 2]
    assert [job for job in project.pending() if "adapt" in job] == [
        "fine_tune notes/adapted/seed-2",
        "predict_transformer notes/adapted/seed-2/notes",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")
def test_importing_our_modules_starts_no_thread_that_a_fork_would_lose():
    code = """
import importlib, os, pkgutil, outdomain, polars, pyarrow.parquet
before = len(os.listdir("/proc/self/task"))
for module in pkgutil.walk_packages(outdomain.__path__, "outdomain."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
assert len(os.listdir("/proc/self/task")) <= before
polars.DataFrame({"a": [2, 1]}).lazy().sort("a").collect()
assert len(os.listdir("/proc/self/task")) > before
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | dict.fromkeys(THREAD_LIMITS, "1")
    )
