"""The encoder that `effort: best` fine-tunes, and its loss."""

import math

import checkpoints
import pytest
import torch
import toy

from outdomain import load_model
from outdomain.classifiers.kind import Size
from outdomain.classifiers.learners.transformer.classifier import TEMPERATURE, contrastive_losses
from outdomain.classifiers.settings import Transformer
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.findings import CorpusFindings


@pytest.mark.parametrize(
    ("size", "gpu", "checkpoint", "epochs"),
    [
        (Size(5000, 500_000, 4), False, "a/large", 3),
        (Size(300, 30_000, 2), False, "a/large", 10),
        (Size(5000, 500_000, 77), False, "a/small", None),
        (Size(50_000, 5_000_000, 4), False, "a/small", None),
        (Size(50_000, 5_000_000, 77), True, "a/large", None),
    ],
)
def test_the_corpus_and_the_device_choose(size, gpu, checkpoint, epochs):
    chosen = Transformer(checkpoint="a/large", fallback="a/small").chosen(size, gpu)
    assert (chosen.checkpoint.name, chosen.epochs, chosen.fallback) == (checkpoint, epochs, None)
    assert Transformer(checkpoint="a/large", fallback="a/small", epochs=7).chosen(size, gpu).epochs == 7


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU never falls back")
def test_the_whole_corpus_chooses_and_the_saved_model_names_the_choice(tmp_path):
    rows = toy.notes(60)
    checkpoints.build("bert", tmp_path / "small", [text for text, _ in rows])
    (tmp_path / "model").mkdir()
    settings = Transformer(checkpoint="never/loaded", fallback=str(tmp_path / "small"), epochs=1)
    read = CorpusFindings(rows=10**5, characters=10**7, labels=dict.fromkeys(toy.CUES, 1))
    training = make_training(toy.frame(rows[:45]), toy.frame(rows[45:]))
    train_models(settings, training, {0: tmp_path / "model"}, read)
    assert load_model(tmp_path / "model").card.method == "fine-tuned small"


def test_contrastive_losses_follow_their_definition():
    vectors, labels = torch.randn(6, 5, generator=torch.Generator().manual_seed(0)), [0, 1, 0, 2, 0, 1]

    def likeness(i, j):
        return math.exp(torch.cosine_similarity(vectors[i], vectors[j], dim=0) / TEMPERATURE)

    expected = []
    for i, label in enumerate(labels):
        others = [j for j in range(6) if j != i]
        total = sum(likeness(i, j) for j in others)
        terms = [-math.log(likeness(i, j) / total) for j in others if labels[j] == label]
        expected.append(sum(terms) / len(terms) if terms else 0)
    assert contrastive_losses(vectors, torch.tensor(labels)).tolist() == pytest.approx(expected, abs=1e-5)
