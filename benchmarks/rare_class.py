"""The final model's F1 on a class of 5%, against TF-IDF with class-balanced logistic regression.

    OUTDOMAIN_DATA=FOLDER python benchmarks/rare_class.py [KEEP]

Each draw cuts the class to 5%, and keeps 30% of the rows out of the whole run. A task has only `data`, and
the encoder is MiniLM. The methods were chosen on other corpora: sentences, stance and headlines.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sources import MODELS

from outdomain import load_model

DRAWS, MOST_ROWS = range(3, 9), 5000


def drawn(corpus: str, draw: int) -> list[pl.DataFrame]:
    """Draws take the classes in turn."""
    rows = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], "sources", f"{corpus}.csv")).unique(
        "text", maintain_order=True
    )
    classes = rows["label"].unique().sort()
    is_rare = pl.col("label") == classes[draw % len(classes)]
    rows = rows.select("text", label=pl.when(is_rare).then(pl.lit("rare")).otherwise(pl.lit("other")))
    rows = rows.sample(fraction=1, shuffle=True, seed=draw)
    others = rows.filter(label="other").head(MOST_ROWS)
    rows = pl.concat([others, rows.filter(label="rare").head(len(others) // 19)])
    return list(train_test_split(rows, test_size=0.3, stratify=rows["label"].to_list(), random_state=draw))


def main(folder: Path) -> None:
    for corpus in ("crisis", "reviews"):
        parts = {f"{corpus}{draw}": drawn(corpus, draw) for draw in DRAWS}
        for name, (train, _) in parts.items():
            train.write_csv(folder / f"{name}.csv")
        config = {"tasks": {name: f"{name}.csv" for name in parts}, "models": MODELS, "threads": 1}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "outdomain.cli", "run", "models"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        figures = []
        for name, (train, test) in parts.items():
            ours, answers = load_model(folder / "results" / "final" / name), []
            for longest in (1, 2):
                words = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True)
                stock = make_pipeline(words, LogisticRegression(class_weight="balanced"))
                answers.append(stock.fit(train["text"], train["label"]).predict(test["text"]))
            answers.append(ours.predict(test["text"]))
            figures.append(
                [100 * f1_score(test["label"].to_list(), each, pos_label="rare") for each in answers]
            )
            print(f"{name}, {ours.card.held_out.model}: {np.round(figures[-1], 1)}", flush=True)
        words, pairs, final = np.mean(figures, axis=0)
        print(f"{corpus}: final model {final:.1f}; stock on words {words:.1f}, with word pairs {pairs:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
