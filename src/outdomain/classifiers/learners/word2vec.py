"""CBOW word vectors (Mikolov et al. 2013) fitted on a task's training text."""

from outdomain.classifiers.settings import Word2Vec
from outdomain.errors import OutdomainError
from outdomain.features.vector_files import Table
from outdomain.features.words import words

_LONGEST = 10_000  # gensim ignores the rest of a longer sentence


def fit_word2vec(settings: Word2Vec, texts: list[str], seed: int) -> Table:
    from gensim import models

    tokens = (words(text.lower()) for text in texts)
    sentences = [text[start : start + _LONGEST] for text in tokens for start in range(0, len(text), _LONGEST)]
    # One worker: several would race for the same vectors, and no two runs would agree.
    model = models.Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        min_count=settings.min_count,
        seed=seed,
        workers=1,
    )
    model.build_vocab(sentences)
    if not len(model.wv):
        raise OutdomainError(
            f"No word occurs {settings.min_count} times in the training text. Lower `min_count`."
        )
    model.train(sentences, total_examples=len(sentences), epochs=settings.epochs)
    return model.wv.key_to_index, model.wv.vectors
