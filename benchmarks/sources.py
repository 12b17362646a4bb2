"""What it costs to test every source: whole runs on one core, in processor time.

    OUTDOMAIN_DATA=FOLDER python benchmarks/sources.py [KEEP]

The corpus is crisis.csv, or without the data the example. The encoder is MiniLM: a larger one adds the same
to every run, and brings the ratios closer to 1. The runs share embeddings, and each is charged for them.
KEEP is a folder in which to leave the last run.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import yaml

from outdomain.home import bundle

MODELS = [
    "majority",
    "tfidf",
    {"sbert": {"checkpoint": "sentence-transformers/all-MiniLM-L6-v2"}},
    "ensemble",
]


def timed(folder: Path, task: dict[str, object]) -> dict[str, float]:
    """Seconds by rule. Jobs are forked by a server, so only their logs have their time."""
    config = {"tasks": {"corpus": {"data": "corpus.csv", **task}}, "models": MODELS, "threads": 1}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    start, before = time.time(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with (folder / "run.log").open("w") as log:
        command = [sys.executable, "-m", "outdomain.cli", "run", "--cores", "1"]
        subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=True)
    seconds = {"snakemake": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before}
    for path in (path for path in folder.glob("results/logs/**/*.log") if path.stat().st_mtime >= start):
        rule, used = (text := path.read_text()).split()[0], re.findall(r"processor time: ([\d.]+) s", text)
        seconds[rule] = seconds.get(rule, 0) + float(used[-1])
    return seconds


def main(folder: Path) -> None:
    if "OUTDOMAIN_DATA" in os.environ:
        corpus = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], "sources", "crisis.csv"))
    else:
        corpus = pl.read_csv(bundle() / "resources/example/tickets.csv").rename({"group": "domain"})
    corpus = corpus.with_columns(tenth=pl.format("{} {}", "domain", pl.int_range(pl.len()) % 10))
    corpus.write_csv(folder / "corpus.csv")
    few, many = (corpus[column].n_unique() for column in ("domain", "tenth"))
    first: dict[str, float] = {}
    for name, task in {
        "One split": {"group": "domain", "test_share": 0.2},
        f"The default, with {many} sources": {"group": "tenth"},
        f"The default, with {few} sources": {"group": "domain"},
    }.items():
        seconds = timed(folder, task)
        first = first or seconds
        seconds |= {rule: first[rule] for rule in ("fetch", "embed")}
        total = sum(seconds.values())
        most = ", ".join(f"{rule} {seconds[rule]:.0f}" for rule in sorted(seconds, key=seconds.get)[:-7:-1])
        print(
            f"{name}: {total:.0f} s, {total / sum(first.values()):.2f} times one split ({most})", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
