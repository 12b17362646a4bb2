"""A study's artifacts, with made-up predictions in place of trained models."""

import zlib

import numpy as np
import polars as pl

from outdomain.classifiers.card import Card
from outdomain.classifiers.evaluation.optimism import optimism_gap
from outdomain.classifiers.evaluation.probe import write_probe
from outdomain.classifiers.evaluation.study import RunFiles, Study, TaskFiles
from outdomain.classifiers.prediction import write_scores
from outdomain.corpora.audit import audit
from outdomain.corpora.schemas import DOCUMENTS, SPLITS
from outdomain.corpora.split import split_documents
from outdomain.tables import parquet


def skilled(accuracy, dev=None):
    """A model that is right this often, at random."""

    def answer(rows, classes, part, random):
        right = random.random(len(rows)) < (dev if part == "dev" and dev is not None else accuracy)
        others = {label: [name for name in classes if name != label] for label in set(rows["label"])}
        return [
            label if hit and label in classes else others[label][random.integers(len(others[label]))]
            for label, hit in zip(rows["label"], right, strict=True)
        ]

    return answer


def constant(rows, classes, part, random):
    return [classes[0]] * len(rows)


class Builder:
    def __init__(self, folder):
        self.folder, self.tasks, self.runs, self.parts = folder, {}, [], {}

    def task(self, name, documents, settings, published=None, optimism=False, probe=False, **asked):
        paths = {
            key: self.folder / "work" / name / key
            for key in ("documents", "split", "audit", "optimism", "probe")
        }
        split = split_documents(documents, settings)
        parquet.write(documents, paths["documents"], DOCUMENTS)
        parquet.write(split, paths["split"], SPLITS)
        paths["audit"].write_text(audit(documents, split).model_dump_json(), encoding="utf-8")
        if optimism:
            paths["optimism"].write_text(optimism_gap(documents, split, settings).model_dump_json())
        if probe:
            goal = {"metric": None, "positive": None} | asked
            write_probe(paths["probe"], paths["documents"], paths["split"], settings, **goal)
        self.tasks[name] = TaskFiles(**paths, **asked, settings=settings, published=published or {})
        self.parts[name] = (
            documents.drop("part").join(split, on="id").partition_by("fold", "part", as_dict=True)
        )
        return self

    def model(self, task, name, answer, seeds=(0,), test=None, saved=True, **card):
        """`answer(rows, classes, part, random)` gives a label a row."""
        test = test or task
        for fold in range(self.tasks[task].settings.count):
            classes = sorted(set(self.parts[task][fold, "train"]["label"]))
            for seed in seeds:
                run = {"task": task, "test": test, "model": name, "seed": seed, "fold": fold}
                key = zlib.crc32(repr(run).encode())
                random, parts = np.random.default_rng(key), {}
                for part in ["test", "dev"] if test == task and saved else ["test"]:
                    rows = self.parts[test][fold if test == task else 0, part]
                    answers = pl.Series(answer(rows, classes, part, random), dtype=pl.Enum(classes))
                    scores = random.random((len(rows), len(classes))) / len(classes)
                    scores[np.arange(len(rows)), answers.to_physical()] += 1
                    parts[part] = rows, scores / scores.sum(axis=1, keepdims=True)
                described = {
                    "version": "0",
                    "settings": {"kind": "majority" if name == "majority" else "tfidf"},
                    "seed": seed,
                    "seeded": len(seeds) > 1,
                    "classes": classes,
                    "text_column": "text",
                    "trees_column": None,
                    "method": f"the {name} method",
                    "revisions": {},
                    "train_rows": len(self.parts[task][fold, "train"]),
                    "train_seconds": 10 ** random.uniform(-1, 3),
                    "notes": {},
                    "telling": {},
                    "files": {},
                }
                path = self.folder / "work" / f"{key}.parquet"
                write_scores(path, run, Card(**described | card), parts, random.random())
                folder = self.folder / "models" / task / name / f"seed-{seed}" if saved else None
                self.runs.append(RunFiles(**run, folder=folder, predictions=path))
        return self

    def study(self):
        return Study(tasks=self.tasks, runs=self.runs)
