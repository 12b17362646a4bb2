"""Sentence-BERT vectors (Reimers and Gurevych 2019), whose dot products are cosines."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from outdomain.features.embeddings import embed
from outdomain.features.settings import Embeddings
from outdomain.settings import Checkpoint, Precision


def unit_vectors(
    texts: Sequence[str], encoder: Checkpoint, precision: Precision = "auto"
) -> NDArray[np.float32]:
    """A row a text. Each distinct text is embedded once."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    spec = Embeddings(
        checkpoint=encoder, pooling="sentence", max_tokens=512, max_windows=1, precision=precision
    )
    vectors = embed(list(rows), spec).vectors
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return vectors[[rows[text] for text in texts]]


def relevance(
    prompts: Sequence[str],
    stories: Sequence[Sequence[str]],
    encoder: Checkpoint,
    precision: Precision = "auto",
) -> list[list[float]]:
    """For each story, the cosine of each sentence with its prompt, scaled to run from 0 to 1."""
    if not prompts:
        return []
    vectors = unit_vectors(
        [*prompts, *(sentence for story in stories for sentence in story)], encoder, precision
    )
    blocks = np.split(vectors[len(prompts) :], np.cumsum([len(story) for story in stories])[:-1])
    return [((1 + block @ vectors[row]) / 2).clip(0, 1).tolist() for row, block in enumerate(blocks)]
