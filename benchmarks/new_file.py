"""`predict`, `check` and `evaluate` after a real run: novelty, rows for review, and their cost.

    OUTDOMAIN_DATA=... OMP_NUM_THREADS=1 python benchmarks/new_file.py FOLDER [CASE ...]

Each case is run in FOLDER/CASE, unless its final model is there already.
"""

import contextlib
import io
import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import yaml
from sklearn.metrics import roc_auc_score

from outdomain import load_model
from outdomain.classifiers.deployment.judging import encoder_of
from outdomain.cli.predict import predict_file
from outdomain.features.rows import Rows

MINILM = [
    "majority",
    "tfidf",
    {"sbert": {"checkpoint": "sentence-transformers/all-MiniLM-L6-v2"}},
    "ensemble",
]


def read(path):
    return pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], path)).rename({"category": "label"}, strict=False)


def out_of_scope():
    rows = read("sources/banking_oos.csv")
    return rows.filter(pl.col("part") != "test").select("text", "label"), rows.filter(part="test"), {}, {}


def banking77():
    return read("banking77/train.csv"), read("banking77/test.csv"), {}, {"models": MINILM}


def reviews():
    rows = read("sources/reviews.csv")
    is_new = pl.col("domain").is_in(sorted(rows["domain"].unique())[1::4])
    return rows.filter(~is_new), rows.filter(is_new), {"group": "domain"}, {"effort": "quick"}


def fine_tuned():
    rows = read("sources/crisis.csv").sample(fraction=1, shuffle=True, seed=0)
    rows = rows.filter(pl.int_range(pl.len()).over("domain") < 150).select("text", "label", "domain")
    is_seen = pl.col("domain").is_in(sorted(rows["domain"].unique())[::3])
    config = {"models": {"minilm": {"epochs": 3}}, "seeds": [0]}
    return rows.filter(is_seen), rows.filter(~is_seen), {"group": "domain", "folds": 4}, config


def seconds(work):
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return time.process_time() - start


def measure(folder, train, new, task, config):
    folder.mkdir(parents=True, exist_ok=True)
    final, file, output = folder / "results/final/t", folder / "new.csv", folder / "out.csv"
    if not final.exists():
        train.write_csv(folder / "train.csv")
        (folder / "config.yaml").write_text(
            yaml.safe_dump({"tasks": {"t": {"data": "train.csv", **task}}, **config})
        )
        subprocess.run([sys.executable, "-m", "outdomain.cli", "run"], cwd=folder, check=True)
    new.write_csv(file)
    encoder = encoder_of(model := load_model(final))
    model.check(new.head(20))  # which loads the encoder
    took = {"predict": seconds(lambda: predict_file(final, file, output, None, None, {}, accuracy=0.95))}
    rows = pl.read_csv(output).with_columns(right=pl.col("predicted") == pl.col("label"))
    print(f"\n{folder.name}: {model.card.method}, {len(new):,} rows")
    if "scope" in rows:
        for scope in ("near", "far"):
            own = rows.filter(pl.col("scope").is_in([scope, "in-scope"]))
            print(f"AUROC of novelty, {scope}: {roc_auc_score(own['scope'] == scope, own['novelty']):.4f}")
    for (name,), own in sorted(rows.group_by(pl.coalesce(pl.col("^(domain|scope)$"), pl.lit("all")))):
        kept = own.filter(~pl.col("review"))["right"]
        print(f"{name}: {own['right'].mean():.1%} right; {len(kept)} kept, {kept.mean() or 0:.1%} right")
        if "domain" in rows:
            found = model.check(own.select("text"))
            print(f"  check: {found.accuracy}, shifted={found.shifted}")
    if encoder:
        took["check"] = seconds(lambda: print(model.check(file).accuracy, file=sys.stderr))
        took["predict --plain"] = seconds(
            lambda: predict_file(final, file, output, None, None, {}, plain=True)
        )
        embedding = seconds(lambda: Rows.of(new["text"].to_list()).matrix(encoder))
        print(
            f"Embedding: {embedding:.1f} s.",
            *(f"{way}: {own / embedding:.2f} times that." for way, own in took.items()),
        )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (out_of_scope, banking77, reviews, fine_tuned)}
    for name in sys.argv[2:] or cases:
        measure(Path(sys.argv[1], name), *cases[name]())
