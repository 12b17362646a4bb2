"""Memory and time of each stage of a large multi-label task: python benchmarks/many_labels.py [LABELS ROWS]

Each made-up text has 12 common words, and two of the six words of each of its labels. Random sums of word
vectors stand in for the default encoder's embeddings. All stages share one process, whose peak is shown.
"""

import resource
import string
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from outdomain.classifiers import prediction, training
from outdomain.classifiers.evaluation.exports import write_tables
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.evaluation.optimism import write_optimism
from outdomain.classifiers.evaluation.study import RunFiles, Study, TaskFiles
from outdomain.classifiers.learners.bags import learn_bags
from outdomain.classifiers.presets import PRESETS
from outdomain.classifiers.report.section import sections
from outdomain.classifiers.settings import LEARNER, Ensemble
from outdomain.corpora.audit import write_audit
from outdomain.corpora.documents import write_documents
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import write_split
from outdomain.report.settings import Report

MODELS = {name: LEARNER.validate_python(PRESETS[name]) for name in ("majority", "tfidf", "sbert")}
MODELS["ensemble"] = Ensemble(members=("sbert", "tfidf"))


def made_up(labels: int, rows: int) -> pl.DataFrame:
    rng, letters = np.random.default_rng(0), list(string.ascii_lowercase)
    words = np.array(["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(20_000)])
    cues, common, shares = (
        rng.choice(words, (labels, 6)),
        1 / np.arange(1, 20_001),
        1 / np.arange(5, labels + 5),
    )
    filler = rng.choice(words, (rows, 12), p=common / common.sum())
    drawn = rng.choice(labels, (rows, 5), p=shares / shares.sum())
    sets = [np.unique(own[: rng.integers(6)]) for own in drawn]
    texts = [
        " ".join(rng.permutation([*row, *cues[own[:, None], rng.integers(6, size=(len(own), 2))].ravel()]))
        for row, own in zip(filler, sets, strict=True)
    ]
    return pl.DataFrame({"text": texts, "label": ["|".join(f"tag{n}" for n in own) for own in sets]})


def write_stand_in(documents: Path, path: Path) -> None:
    rows = pl.read_parquet(documents).unique("text_id", maintain_order=True)
    vocabulary, counts = learn_bags(text.split() for text in rows["text"])
    vectors = counts @ np.random.default_rng(0).standard_normal((len(vocabulary), 768), np.float32)
    facts = {"truncated": False, "number_format": pl.lit("float32"), "seconds": 0.0}
    rows.select("text_id", vector=pl.Series(vectors), **facts).write_parquet(path, row_group_size=2048)


def measured(name: str, stage, *arguments) -> None:
    start = time.process_time()
    stage(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{name}: {time.process_time() - start:.0f} s; peak so far {peak:.1f} GB", flush=True)


def main(root: Path, labels: int = 500, rows: int = 100_000) -> None:
    made_up(labels, rows).write_csv(root / "data.csv")
    files = {key: root / key for key in ("documents", "split", "audit", "optimism")}
    documents, split, runs = files["documents"], files["split"], []
    measured("read", write_documents, Corpus(data=root / "data.csv", multi_label="|"), documents)
    measured("split", write_split, split, documents, Split())
    measured("audit", write_audit, files["audit"], documents, split)
    measured("optimism", write_optimism, files["optimism"], documents, split, Split())
    write_stand_in(documents, root / "vectors")
    place = documents, split, 0, {MODELS["sbert"].features()[0].identity: [root / "vectors"]}
    for model, settings in MODELS.items():
        (folder := root / model).mkdir()
        members = {name: root / name for name in settings.built_on()}
        run = {"task": "tags", "test": "tags", "model": model, "seed": 0, "fold": 0}
        runs.append(RunFiles(**run, folder=folder, predictions=folder.with_suffix(".parquet")))
        measured(f"train {model}", training.train, {0: folder}, settings, *place, members)
        measured(f"predict {model}", prediction.predict, runs[-1].predictions, run, folder, *place)
    study = Study(tasks={"tags": TaskFiles(**files, settings=Split(), published={})}, runs=runs)
    measured("tables", write_tables, root / "metrics.parquet", study)
    measured("report", lambda: sections(*read_study(study), Report()))
    print(pl.read_parquet(root / "metrics.parquet").filter(metric="micro_f1").select("model", "value").rows())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *map(int, sys.argv[1:]))
