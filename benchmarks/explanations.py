"""Whether the words that `explain` names drove the answer: deleting them, against deleting as many at random.

    OUTDOMAIN_DATA=... python benchmarks/explanations.py FOLDER --part test

Models are trained once, on up to 1,500 rows of each corpus, and kept in FOLDER. The method's settings were
chosen on the `design` rows of banking77, sentences and reviews. `test` explains other rows.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import polars as pl

from outdomain import load_model
from outdomain.classifiers.explanation import Text, words_of
from outdomain.classifiers.settings import LEARNER
from outdomain.classifiers.training import make_training, train_models
from outdomain.config.models import expand_models
from outdomain.features.settings import PIPELINE

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MODELS = {
    "nb": {},
    "tfidf": {},
    "bleach": {},
    "boe": {},
    "kermit": {"hidden": [500, 200], "learning_rate": 1e-3},
    "sbert": {"checkpoint": MINILM},
    "minilm": {"epochs": 2, "learning_rate": 1e-4},
    "ensemble": {"members": ["tfidf", "sbert"]},
}
CORPORA = {"banking77": "banking77/train.csv"} | {
    name: f"sources/{name}.csv" for name in ("sentences", "reviews", "crisis", "headlines")
}
DRAWS = 5  # of random words, for each text


def parts(name, explained):
    rows = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], CORPORA[name]), infer_schema=False)
    rows = rows.rename({"category": "label"}, strict=False).select("text", "label", tree=pl.lit(None, str))
    rows = (
        rows.drop_nulls("text").unique("text", maintain_order=True).sample(fraction=1, shuffle=True, seed=0)
    )
    train = rows[1200 : 1200 + (500 if name == "reviews" else 1500)]
    dev = rows[1000:1200].join(train, "label", "semi", maintain_order="left")
    return {"design": rows[:explained], "test": rows[500 : 500 + explained], "train": train, "dev": dev}


def trained(folder, name, rows):
    if not (folder / name / "model.json").exists():
        settings = LEARNER.validate_python(expand_models(MODELS, PIPELINE, PIPELINE, "auto")[name])
        members = {member: trained(folder, member, rows) for member in settings.built_on()}
        (folder / name).mkdir(parents=True, exist_ok=True)
        train_models(
            settings, make_training(rows["train"], rows["dev"], built_on=members), {0: folder / name}
        )
    return folder / name


def measure(model, texts):
    model.explain(texts[:2])  # loads the encoder
    start = time.process_time()
    scores = model.scores(texts)
    predicted = time.process_time()
    explanations = model.explain(texts)
    cost = (time.process_time() - predicted) / (predicted - start)
    rng, rows = np.random.default_rng(0), np.arange(len(texts))
    answers = [model.classes.index(next(iter(each.weights))) for each in explanations]

    def fall(choose):
        left = [Text(each.text).without(choose(each)).text for each in explanations]
        return np.mean(scores[rows, answers] - model.scores(left)[rows, answers])

    def at_random(each):
        return rng.permutation(list(words_of(each.text)))[: len(each.words)]

    named, random = fall(lambda each: each.words), np.mean([fall(at_random) for _ in range(DRAWS)])
    return np.mean([len(each.words) for each in explanations]), named, random, cost


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["design", "test"], default="test")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rows", type=int, default=200, help="explained, up to 500")
    args = parser.parse_args()
    print("corpus     model     words  named  random  ratio  time/predict")
    for corpus in args.corpora:
        rows = parts(corpus, min(args.rows, 500))
        for name in args.models:
            model = load_model(trained(args.folder / corpus, name, rows))
            words, named, random, cost = measure(model, rows[args.part]["text"].to_list())
            figures = f"{words:5.1f}{named:7.3f}{random:8.3f}{named / random:7.1f}{cost:8.0f}"
            print(f"{corpus:11}{name:10}{figures}", flush=True)


if __name__ == "__main__":
    main()
