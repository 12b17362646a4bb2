"""How each model's time and each job's memory grow with the corpus, through the workflow.

    python benchmarks/scaling.py [--rows 20000 200000] [--models tfidf bleach boe kermit] [--words 16]

The corpus is made up: English words at Zipf's frequencies, function words first, so that its vocabulary keeps
growing; and ten classes that favour different words. A model's time is that of its own jobs: features,
training and testing.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from spacy.lang.en.stop_words import STOP_WORDS

from outdomain.features.settings import Vectors
from outdomain.features.vectors import load_vectors
from outdomain.runtime import cpus

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CLASSES, TOPICAL, MEDIAN_WORDS = 10, 0.15, 16
FEATURES = {"bleach": "bleach", "word_vectors": "boe", "parse": "kermit", "tree_vectors": "kermit"}


def made_up_corpus(rows: int, median_words: int = MEDIAN_WORDS) -> pl.DataFrame:
    known = [word for word in load_vectors(Vectors())[0] if word.isalpha() and word.islower()]
    words = np.array([*sorted(STOP_WORDS, key=lambda word: (len(word), word)), *known])
    random = np.random.default_rng(0)
    labels = random.integers(CLASSES, size=rows)
    lengths = np.ceil(random.lognormal(np.log(median_words), 0.6, rows)).astype(int) + 1
    owners = np.repeat(np.arange(rows), lengths)
    ranks = (len(words) - 500 * CLASSES) ** random.random(len(owners)) - 1  # 1 / rank, as a density
    ranks += np.where(random.random(len(owners)) < TOPICAL, 500 * (labels[owners] + 1), 0)
    tokens = pl.DataFrame({"row": owners, "word": words[ranks.astype(int)]})
    texts = tokens.group_by("row", maintain_order=True).agg(text=pl.col("word").str.join(" ") + ".")
    return texts.select("text", label=pl.Series([f"class {label}" for label in labels]))


def write_project(folder: Path, corpus: pl.DataFrame, models: object, **task: object) -> None:
    """A config with one task, `corpus`, and one seed."""
    folder.mkdir(parents=True, exist_ok=True)
    corpus.write_csv(folder / "corpus.csv")
    config = {"tasks": {"corpus": {"data": "corpus.csv", **task}}, "models": models, "seeds": [0]}
    (folder / "config.yaml").write_text(json.dumps(config))


def owner(job: str) -> str:
    if found := re.match(r"(?:train|predict) corpus/(\w+)/", job):
        return found[1]
    step = job.split()[0]
    return FEATURES.get(step, step)


def job_costs(folder: Path) -> Iterator[tuple[str, float, int]]:
    """Each job of the run in `folder`, with its processor seconds and its peak megabytes."""
    for log in (folder / "results" / "logs").rglob("*.log"):
        *_, spent, peak, done = log.read_text().splitlines()
        yield done.partition(":")[0], float(spent.split()[-2]), int(peak.split()[-2])


def measure(folder: Path, rows: int, args: argparse.Namespace) -> tuple[Counter[str], Counter[str]]:
    """Seconds and peak megabytes, by model or shared step."""
    write_project(folder, made_up_corpus(rows, args.words), args.models)
    command = [sys.executable, "-m", "outdomain.cli", "run", "--cores", str(args.cores)]
    with (folder / "run.log").open("w") as log:
        subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=True)
    seconds, megabytes = Counter[str](), Counter[str]()
    for job, took, peak in job_costs(folder):
        if not job.startswith("fetch"):
            seconds[name := owner(job)] += took
            megabytes[name] = max(megabytes[name], peak)
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--models", nargs="+", default=["tfidf", "bleach", "boe", "kermit"])
    parser.add_argument("--words", type=int, default=MEDIAN_WORDS, help="in the median row")
    parser.add_argument("--cores", type=int, default=cpus())
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs = [measure(Path(args.keep or scratch, str(n)), n, args) for n in args.rows]
    print(f"{'':36}" + "".join(f"{rows:>17,} rows" for rows in args.rows) + "    growth")
    first, last = runs[0][0], runs[-1][0]
    for name in sorted(last, key=lambda name: (name not in args.models, name)):
        cells = "".join(f"{seconds[name]:10.1f} s{megabytes[name]:7} MB" for seconds, megabytes in runs)
        print(f"{name:36}{cells}{last[name] / max(first[name], 0.01):9.1f}x")


if __name__ == "__main__":
    main()
