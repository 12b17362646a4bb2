"""`tfidf` on many classes of five rows: python benchmarks/many_classes.py [CLASSES]

Each made-up text has ten common words and two of its class's six. Four rows of a class train, and one tests.
"""

import resource
import string
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from outdomain import load_model
from outdomain.classifiers.settings import Tfidf
from outdomain.classifiers.training import make_training, train_models


def made_up(classes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    words = np.array(
        ["".join(rng.choice(list(string.ascii_lowercase), rng.integers(3, 9))) for _ in range(6000)]
    )
    cues, shares = rng.choice(words, (classes, 6)), 1 / np.arange(1, len(words) + 1)
    labels = np.tile(np.arange(classes), 5)
    common = rng.choice(words, (len(labels), 10), p=shares / shares.sum())
    texts = [
        " ".join(rng.permutation([*row, *rng.choice(cues[label], 2, replace=False)]))
        for row, label in zip(common, labels, strict=True)
    ]
    return pl.DataFrame({"text": texts, "label": labels.astype(str), "tree": [None] * len(texts)})


if __name__ == "__main__":
    classes = int(sys.argv[1]) if sys.argv[1:] else 1500
    rows, end = made_up(classes), 4 * classes
    train, dev, test = rows[: end - classes // 2], rows[end - classes // 2 : end], rows[end:]
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        train_models(Tfidf(), make_training(train, dev), {0: Path(folder)})
        seconds, size = (
            time.process_time() - start,
            sum(file.stat().st_size for file in Path(folder).iterdir()),
        )
        accuracy = np.mean(np.array(load_model(folder).predict(test["text"])) == test["label"].to_numpy())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"{rows['text'].str.len_bytes().sum() / 1000:.0f} KB of text: {seconds:.0f} s, "
        f"{peak:.0f} MB of memory, a model of {size / 1e6:.0f} MB, accuracy {accuracy:.3f}"
    )
