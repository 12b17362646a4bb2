"""Fixtures for the tests of encoders, frozen or trained."""

import random

import checkpoints
import numpy as np
import pytest

TOPICS = [
    ["seal", "worn", "belt", "slips", "bearing", "rusted"],
    ["fuse", "blown", "motor", "hums", "wire", "sparks"],
    ["invoice", "late", "refund", "owed", "price", "wrong"],
]
COMMON = ["the", "again", "today", "on", "line", "two", "please", "check"]


@pytest.fixture(scope="session")
def corpus():
    """Texts of very mixed length, and their three classes."""
    rng = random.Random(0)
    labels = [i % 3 for i in range(120)]
    texts = []
    for label in labels:
        size = rng.choice([1, 2, 2, 3, 5, 9, 20])
        words = rng.choices(TOPICS[label], k=size) + rng.choices(COMMON, k=size // 2)
        texts.append(" ".join(rng.sample(words, len(words))))
    return texts, np.array(labels)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, corpus):
    """The folder of a tiny checkpoint. Its weights are large, so that attention is far from uniform."""
    built = {}

    def folder(architecture):
        if architecture not in built:
            place = tmp_path_factory.mktemp(architecture)
            built[architecture] = checkpoints.build(architecture, place, corpus[0], initializer_range=0.15)
        return built[architecture]

    return folder
