"""A linear SVM on sublinear TF-IDF of word n-grams and of character n-grams within words."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_array, hstack

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.learners import bags, linear
from outdomain.classifiers.learners.nbsvm import linear_svm, svm_a_label
from outdomain.classifiers.settings import Tfidf
from outdomain.features.words import words

_MOST_TERMS = 300_000  # in each block
_REMEMBERED_WORDS = 2**18
_INVERSE_PENALTIES = (0.03, 0.1, 0.3, 1, 3)
_BLOCKS = ("words", "characters")


def _word_ngrams(texts: list[str], longest: int) -> Iterator[list[str]]:
    for text in texts:
        tokens = words(text.lower())
        runs = (zip(*(tokens[i:] for i in range(n)), strict=False) for n in range(2, longest + 1))
        yield tokens + [" ".join(gram) for run in runs for gram in run]


def _character_ngrams(token: str, longest: int) -> list[str]:
    padded = f" {token} " if token else ""
    return [padded[i : i + n] for n in range(2, longest + 1) for i in range(len(padded) - n + 1)]


def _spellings(texts: list[str]) -> tuple[list[str], csr_array]:
    # Character n-grams are cut once for each distinct word, and summed over texts by a matrix product.
    tokens, counts = bags.learn_bags(text.lower().split() for text in texts)
    return list(tokens) or [""], counts


def count_terms(settings: Tfidf, texts: list[str]) -> list[tuple[bags.Vocabulary, csr_array]]:
    """For each block, every term of the texts, and each text's counts."""
    tokens, token_counts = _spellings(texts)
    grams, gram_counts = bags.learn_bags(
        _character_ngrams(token, settings.character_ngrams) for token in tokens
    )
    return [bags.learn_bags(_word_ngrams(texts, settings.word_ngrams)), (grams, token_counts @ gram_counts)]


def _weighted(counts: csr_array, idf: np.ndarray) -> csr_array:
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    # Not `power`, which would sort every row first.
    norms = np.sqrt(csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape).sum(axis=1))
    counts.data /= np.repeat(norms, np.diff(counts.indptr))
    return counts


class Vectoriser:
    def __init__(self, settings: Tfidf, vocabularies: list[bags.Vocabulary], idfs: list[np.ndarray]) -> None:
        self.settings, self.vocabularies, self.idfs = settings, vocabularies, idfs
        # A large file comes in many calls, which share most of their words.
        self._remembered = lru_cache(_REMEMBERED_WORDS)(self._gram_columns)

    def _gram_columns(self, token: str) -> Iterable[int]:
        return bags.columns(_character_ngrams(token, self.settings.character_ngrams), self.vocabularies[1])

    @classmethod
    def learn(
        cls, settings: Tfidf, counted: list[tuple[bags.Vocabulary, csr_array]], rows: int
    ) -> tuple["Vectoriser", csr_array]:
        """Fitted on the first `rows` of the counted texts alone; and the features of them all."""
        vocabularies, idfs, blocks = [], [], []
        for vocabulary, counts in counted:
            frequency = np.bincount(counts.indices[: counts.indptr[rows]], minlength=counts.shape[1])
            kept, terms = np.flatnonzero(frequency), list(vocabulary)
            if len(kept) > _MOST_TERMS:
                kept = np.argsort(-frequency, kind="stable")[:_MOST_TERMS]
            vocabularies.append({terms[old]: new for new, old in enumerate(kept.tolist())})
            idfs.append((1 + np.log((1 + rows) / (1 + frequency[kept]))).astype(np.float32))
            blocks.append(_weighted(counts[:, kept], idfs[-1]))
        return cls(settings, vocabularies, idfs), hstack(blocks, format="csr")

    def __call__(self, texts: list[str]) -> csr_array:
        tokens, token_counts = _spellings(texts)
        # A script with no spaces makes one word of a whole text, which is not worth keeping.
        grams = ((self._remembered if len(token) < 30 else self._gram_columns)(token) for token in tokens)
        counts = (
            bags.count_bags(_word_ngrams(texts, self.settings.word_ngrams), self.vocabularies[0]),
            token_counts @ bags.matrix(grams, self.vocabularies[1]),
        )
        return hstack([_weighted(*block) for block in zip(counts, self.idfs, strict=True)], format="csr")


def _penalty(settings: Tfidf, training: Training, features: csr_array, dev: csr_array) -> float:
    def dev_logits(c: float, chosen: np.ndarray) -> np.ndarray:
        return svm_a_label(c, len(training.classes), features, training.train.labels[:, chosen]).logits(dev)

    if settings.c or not training.multi_label:
        return settings.c or 1.0
    return linear.best_penalty(dev_logits, _INVERSE_PENALTIES, training, features.nnz + features.shape[1])


def fit(settings: Tfidf, training: Training, seed: int, folder: Path) -> Fit:
    train, dev, rows = training.train, training.dev, len(training.train.labels)
    counted = count_terms(settings, train.rows.texts + dev.rows.texts)
    vectoriser, features = Vectoriser.learn(settings, counted, rows)
    features, dev_features = features[:rows], features[rows:]
    c = _penalty(settings, training, features, dev_features)
    svm = partial(svm_a_label, c, len(training.classes)) if training.multi_label else partial(linear_svm, c)
    solve = partial(linear.in_proportion, svm)
    head = solve(features, train.labels)
    held_out = head.logits(dev_features), dev.labels
    if settings.refit or training.every_row:
        vectoriser, features = Vectoriser.learn(settings, counted, len(training.labels))
        head = solve(features, training.labels)
    dev_scores = head.save(folder, held_out)
    save_file(dict(zip(_BLOCKS, vectoriser.idfs, strict=True)), folder / "idf.safetensors")
    for block, vocabulary in zip(_BLOCKS, vectoriser.vocabularies, strict=True):
        bags.save_vocabulary(vocabulary, folder / f"{block}.json")
    return Fit(
        notes={"c": c} if training.multi_label else {},
        top_features=head.top_features(list(vectoriser.vocabularies[0]), training.classes),
        dev_scores=dev_scores,
    )


def load(settings: Tfidf, folder: Path) -> Scorer:
    idfs = load_file(folder / "idf.safetensors")
    vocabularies = [bags.load_vocabulary(folder / f"{block}.json") for block in _BLOCKS]
    vectoriser = Vectoriser(settings, vocabularies, [idfs[block] for block in _BLOCKS])
    return linear.load(folder, lambda rows: vectoriser(rows.texts))
