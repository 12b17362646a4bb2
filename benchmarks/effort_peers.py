"""SetFit and AutoGluon on the splits that effort.py left in FOLDER, on one thread.

    pip install setfit autogluon.tabular[lightgbm]    # in an environment of their own
    OMP_NUM_THREADS=1 python benchmarks/effort_peers.py FOLDER setfit --steps 50

Neither has a natural end on a CPU, so each is bounded in every fold: SetFit to some steps of 16 pairs, and
AutoGluon to some seconds. SetFit trains on the development rows too; AutoGluon chooses by them.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import torch


def setfit(train, dev, texts, args, scratch):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows = Dataset.from_dict(pl.concat([train, dev]).to_dict(as_series=False))
    model = SetFitModel.from_pretrained(args.checkpoint)
    settings = TrainingArguments(
        scratch, max_steps=args.steps, num_iterations=1, save_strategy="no", report_to="none"
    )
    Trainer(model, settings, rows).train()
    return model.predict(texts, as_numpy=True)


def autogluon(train, dev, texts, args, scratch):
    import pandas as pd
    from autogluon.tabular import TabularPredictor

    train, dev = (pd.DataFrame(part.to_dict(as_series=False)) for part in (train, dev))
    predictor = TabularPredictor("label", path=scratch, verbosity=1)
    predictor.fit(train, dev, time_limit=args.seconds, num_cpus=1)
    return predictor.predict(pd.DataFrame({"text": texts}))


def main():
    peers = {"setfit": setfit, "autogluon": autogluon}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("--tasks", nargs="+", default=["banking77", "sentences", "drugs"])
    parser.add_argument("--checkpoint", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=30)
    args = parser.parse_args()
    torch.set_num_threads(1)
    for task in args.tasks:
        results, right, start = args.folder / task / "results", [], time.process_time()
        documents = pl.read_parquet(results / "corpora" / task / "documents.parquet")
        split = pl.read_parquet(results / "tasks" / task / "split.parquet")
        for fold in split.partition_by("fold"):
            rows = fold.join(documents.select("id", "text", "label"), "id", maintain_order="left")
            train, dev, test = (rows.filter(part=p).select("text", "label") for p in ("train", "dev", "test"))
            with tempfile.TemporaryDirectory() as scratch:
                guesses = peers[args.peer](train, dev, test["text"].to_list(), args, scratch)
            right += list(np.asarray(guesses) == test["label"].to_numpy())
        seconds = time.process_time() - start
        print(f"{task}, {args.peer}: accuracy {100 * np.mean(right):.1f}, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
