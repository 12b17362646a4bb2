"""Corpora that might hang or crash a run, each through the workflow: python benchmarks/extremes.py"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from scaling import MINILM, job_costs, made_up_corpus, write_project

MODELS = {name: {} for name in ("tfidf", "bleach", "boe", "kermit")}
DEPTH = 100_000


def cases() -> dict[str, tuple[pl.DataFrame, dict[str, object], dict[str, object]]]:
    """Each one's corpus, its task's settings and its models."""
    rows = made_up_corpus(10_000)
    # A document that quoted the few rows would make twins of them all.
    few, prose = rows.head(200), " ".join(rows["text"][200:])[: 2**20]

    def with_first(column: str, first: str, frame: pl.DataFrame = few) -> pl.DataFrame:
        return frame.with_columns(frame[column].clone().scatter(0, first))

    flat = few.with_columns(tree=pl.format("(S (W {}))", pl.col("text").str.extract(r"\w+", 0)))
    deep = with_first("tree", "(S (W a) " * DEPTH + ")" * DEPTH, flat)
    template = pl.format(
        "Order {} was sent from the depot on time and has {}.", pl.int_range(pl.len()), "label"
    )
    with_encoder = MODELS | {"sbert": {"checkpoint": MINILM}}
    return {
        "A document of 1 MB": (with_first("text", prose), {}, with_encoder),
        "A word of 1 MB": (with_first("text", "ab" * 2**19), {}, with_encoder),
        f"A tree {DEPTH:,} deep": (deep, {"trees": "tree"}, {"kermit": {}}),
        "10,000 rows of one template": (rows.with_columns(text=template), {"split": "shuffled"}, MODELS),
    }


if __name__ == "__main__":
    for name, (corpus, task, models) in cases().items():
        with tempfile.TemporaryDirectory() as scratch:
            write_project(Path(scratch), corpus, models, **task)
            start = time.perf_counter()
            command = [sys.executable, "-m", "outdomain.cli", "run"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, timeout=900)
            if done.returncode:
                sys.exit(f"{name}: {done.stderr}")
            took, costs = time.perf_counter() - start, list(job_costs(Path(scratch)))
            job, seconds, _ = max(costs, key=lambda cost: cost[1])
            peak = max(megabytes for *_, megabytes in costs)
            print(f"{name}: {took:.0f} s, at most {peak} MB a job. Slowest: {job}, {seconds} s.", flush=True)
