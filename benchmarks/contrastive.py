"""What a contrastive loss adds to fine-tuning, on samples that no other figure uses.

OUTDOMAIN_DATA=... python benchmarks/contrastive.py
OUTDOMAIN_DATA=... python benchmarks/contrastive.py --checkpoint FacebookAI/roberta-base --epochs 3
"""

import argparse
import os
import time
from pathlib import Path

import polars as pl
from encoder_setup import MAX_TOKENS, add_threads, local

from outdomain.classifiers.learners.transformer import tuning
from outdomain.classifiers.learners.transformer.classifier import Labelled
from outdomain.classifiers.learners.transformer.loop import Schedule
from outdomain.neural.encoder import Encoder
from outdomain.neural.precision import training_dtype

TONES = ["anger", "annoyance", "joy", "optimism", "sadness", "disappointment"]
TRAIN, HELD_OUT = 1000, 1500


def sample(name):
    frame = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], "sources", f"{name}.csv"), infer_schema=False)
    frame = frame.filter(pl.col("label").is_in(TONES)) if name == "goemotions" else frame
    frame = frame.unique("text", maintain_order=True).sample(TRAIN + HELD_OUT, shuffle=True, seed=0)
    return frame["text"].to_list(), frame["label"].rank("dense").to_numpy().astype(int) - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--checkpoint", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--corpora", nargs="+", default=["goemotions", "stance"])
    parser.add_argument("--contrasts", type=float, nargs="+", default=[0, 1, 4])
    parser.add_argument("--epochs", type=int, default=4)
    args = add_threads(parser)
    encoder = Encoder.load(local(args.checkpoint), MAX_TOKENS, "mean", False, 1)
    encoder.dtype = training_dtype(encoder, "auto")
    schedule = Schedule(args.epochs, 16, tuning.default_learning_rate(encoder, 16))
    for name in args.corpora:
        texts, labels = sample(name)
        # With no development rows the last epoch is kept, so the held-out rows choose nothing.
        data, none, held = (
            Labelled(encoder.tokenize(texts[part]), labels[part], labels.max() + 1, 0.5)
            for part in (slice(TRAIN), slice(0), slice(TRAIN, None))
        )
        for contrast in args.contrasts:
            start = time.process_time()
            (tuned,) = tuning.fine_tune(encoder, data, none, schedule, 0.1, [0], contrast)
            seconds = time.process_time() - start
            guesses = tuned.head(tuned.encoder.frozen().vectors(held.tokens)).argmax(1).numpy()
            accuracy = 100 * (guesses == held.labels).mean()
            print(f"{name:12}contrast {contrast:g}  accuracy {accuracy:.1f}  {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
