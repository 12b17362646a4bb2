"""The accuracy and CPU time of an `effort`, through `outdomain run`, with one seed and no final model.

    OUTDOMAIN_DATA=... python benchmarks/effort.py FOLDER [--effort best] [--tasks drugs]

Each task's config and results are left in FOLDER, where effort_peers.py finds the splits.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import yaml
from contrastive import TONES, sample

DATA = Path(os.environ["OUTDOMAIN_DATA"]).absolute()
OTHERS = ("ebay", "forums", "ebay_published", "drugs_published", "forums_published")
CONFIGS = {
    "banking77": {"study": "banking77"},
    # Each of three review sites is held out in turn.
    "sentences": {
        "tasks": {"sentences": {"data": str(DATA / "sources/sentences.csv"), "group": "domain", "folds": 3}}
    },
    "drugs": {"study": "darknet", "tasks": {**dict.fromkeys(OTHERS, False), "drugs": {"also_test_on": []}}},
    "tones": {"tasks": {"tones": {"data": {"train": "train.csv", "test": "test.csv"}}}},
}


def write_tones(folder):
    """GoEmotions comments of six emotions, other than those on which the contrastive loss was chosen."""
    frame = pl.read_csv(DATA / "sources/goemotions.csv").filter(pl.col("label").is_in(TONES))
    fresh = frame.filter(~pl.col("text").is_in(sample("goemotions")[0])).unique("text", maintain_order=True)
    fresh = fresh.select("text", "label").sample(3500, shuffle=True, seed=1)
    fresh.head(2000).write_csv(folder / "train.csv")
    fresh.tail(1500).write_csv(folder / "test.csv")


def cpu_seconds(command, folder):
    """Sampled, since jobs are forked from a server whose time no parent collects."""
    process, spent = psutil.Popen(command, cwd=folder), {}
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in (process, *process.children(recursive=True)):
                spent[each.pid] = sum(each.cpu_times()[:2])
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return sum(spent.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--effort", default="best")
    parser.add_argument("--tasks", nargs="+", choices=CONFIGS, default=list(CONFIGS))
    args = parser.parse_args()
    for task in args.tasks:
        (folder := args.folder / task).mkdir(parents=True, exist_ok=True)
        if task == "tones":
            write_tones(folder)
        config = CONFIGS[task] | {"effort": args.effort, "seeds": [0], "threads": 1, "local_copy": str(DATA)}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        run = [sys.executable, "-m", "outdomain.cli", "run", "--cores", "1", "results/leaderboard.parquet"]
        seconds = cpu_seconds(run, folder)
        print(f"{task}, effort {args.effort}: {seconds:.0f} s of CPU time", flush=True)


if __name__ == "__main__":
    main()
