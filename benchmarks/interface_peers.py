"""The peers of interfaces.py: each job as a well-informed user would script it. `JOB ARGUMENT ...` runs one.

Each imports only what it needs, since a command's time includes its start.
"""

import pickle
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import polars as pl


def inspect(file):
    rows = pl.read_csv(file)
    print(rows["label"].value_counts(), rows["text"].null_count(), rows["text"].is_duplicated().sum())


def inspect_twins(file):
    """The same, and the near-duplicates by datasketch's documented recipe."""
    from datasketch import MinHash, MinHashLSH

    inspect(file)
    texts = pl.read_csv(file)["text"].str.to_lowercase().str.split(" ").to_list()
    pairs = ([f"{a} {b}".encode() for a, b in pairwise(["", *words, ""])] for words in texts)
    index, twins = MinHashLSH(num_perm=128, params=(32, 4)), 0
    for row, sketch in enumerate(MinHash.generator(pairs, num_perm=128)):
        twins += bool(index.query(sketch))
        index.insert(row, sketch)
    print(twins)


def _tfidf():
    import numpy as np
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    shared = {"sublinear_tf": True, "dtype": np.float32}
    words = TfidfVectorizer(ngram_range=(1, 2), **shared)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared)
    return make_pipeline(make_union(words, characters), LinearSVC())


@cache
def _encoder(checkpoint):
    import torch
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(checkpoint, device="cpu", local_files_only=True).to(torch.bfloat16)


def run(file, saved, checkpoint=None):
    """Test on one split, then train on every row and save. With a checkpoint, on its embeddings."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split

    rows = pl.read_csv(file)
    inputs, labels = rows["text"].to_list(), rows["label"].to_list()
    if checkpoint:
        inputs = _encoder(checkpoint).encode(inputs)
    model = LogisticRegression(C=10, max_iter=1000) if checkpoint else _tfidf()
    seen, unseen, known, unknown = train_test_split(inputs, labels, test_size=0.2, random_state=0)
    print(model.fit(seen, known).score(unseen, unknown))
    Path(saved).write_bytes(pickle.dumps((model.fit(inputs, labels), checkpoint)))


class Model:
    def __init__(self, saved):
        self.model, self.checkpoint = pickle.loads(Path(saved).read_bytes())

    def predict(self, texts):
        return self.model.predict(_encoder(self.checkpoint).encode(texts) if self.checkpoint else texts)

    def evaluate(self, texts, labels):
        from sklearn.metrics import classification_report

        return classification_report(labels, self.predict(texts), zero_division=0)

    def explain(self, texts):
        """Each answer, and the five words or pairs that add most to it. Only a linear model allows this."""
        union, linear = self.model[0], self.model[1]
        names = union.transformer_list[0][1].get_feature_names_out()
        features = union.transform(texts)
        answers = linear.decision_function(features).argmax(axis=1)
        words, found = features[:, : len(names)], []
        for answer, start, end in zip(answers, words.indptr[:-1], words.indptr[1:], strict=True):
            own = words.indices[start:end]
            weights = words.data[start:end] * linear.coef_[answer, own]
            found.append(", ".join(names[own[weights.argsort()[::-1][:5]]]))
        return linear.classes_[answers], found


def predict(saved, file, output):
    rows = pl.read_csv(file)
    answers = Model(saved).predict(rows["text"].to_list())
    rows.with_columns(predicted=pl.Series(answers)).write_csv(output)


def explain(saved, file, output):
    rows = pl.read_csv(file)
    answers, words = Model(saved).explain(rows["text"].to_list())
    rows.with_columns(predicted=pl.Series(answers), explanation=pl.Series(words)).write_csv(output)


def evaluate(saved, file):
    rows = pl.read_csv(file)
    print(Model(saved).evaluate(rows["text"].to_list(), rows["label"].to_list()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
