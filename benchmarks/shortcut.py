"""The default ensemble on BANKING77's test file: with its shortcut, without it, and OpenVINO's encoder alone.

    pip install '.[bench]'
    OUTDOMAIN_DATA=... python benchmarks/effort.py FOLDER --effort standard --tasks banking77
    OUTDOMAIN_DATA=... python benchmarks/shortcut.py FOLDER/banking77/results --threads 1

Each time is from texts to answers, once the model is loaded and has read two other texts.
"""

import argparse
import os
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import transformers
from embedding import CHECKPOINTS, in_batches, openvino_encoder
from encoder_setup import add_threads, clock, local

from outdomain import load_model
from outdomain.classifiers.settings import Ensemble
from outdomain.classifiers.training import train


def timed(way, texts):
    way(["zzz", "qqq xxx"])  # they leave the cheap members in doubt, so the encoder loads too
    start = clock()
    answers = way(texts)
    return clock() - start, answers


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 32, 128])
    args = add_threads(parser)
    warnings.simplefilter("ignore")
    test = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], "banking77", "test.csv"))
    texts, labels, seconds = test["text"].to_list(), test["category"].to_numpy(), {}
    members = {name: args.results / "models/banking77" / name / "seed-0" for name in ("sbert", "tfidf")}
    fold = (
        args.results / "corpora/banking77/documents.parquet",
        args.results / "tasks/banking77/split.parquet",
    )
    for name, shortcut in (("with the shortcut", True), ("without it", False)):
        with tempfile.TemporaryDirectory() as folder:
            train(
                {0: Path(folder)}, Ensemble(members=list(members), shortcut=shortcut), *fold, 0, {}, members
            )
            seconds[name], answers = timed(load_model(folder).predict, texts)
        print(f"Accuracy {name}: {100 * np.mean(answers == labels):.2f}", flush=True)
    checkpoint = local(CHECKPOINTS["mpnet"])
    name, encoder = openvino_encoder(checkpoint, args.threads)
    batched = partial(in_batches, encoder, transformers.AutoTokenizer.from_pretrained(checkpoint))
    size = min(args.batch_sizes, key=lambda size: timed(partial(batched, size), texts[::8])[0])
    seconds[f"{name}, batch size {size}"] = timed(partial(batched, size), texts)[0]
    for name, took in seconds.items():
        print(
            f"{name:32}{len(texts) / took:7.1f} texts/s  ours is {took / seconds['with the shortcut']:.2f}x"
        )


if __name__ == "__main__":
    main()
