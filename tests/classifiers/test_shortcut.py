"""An ensemble's cheap members answer the rows on which they are sure."""

import json
import random

import checkpoints
import numpy as np
import pytest
import toy

from outdomain import load_model
from outdomain.classifiers.learners import shortcut
from outdomain.classifiers.learners.calibration import softmax
from outdomain.classifiers.saved import held_out_scores
from outdomain.classifiers.settings import Ensemble, Frozen, Tfidf
from outdomain.classifiers.training import make_training, train_models
from outdomain.features import frozen


def simulated(rng, rows, shares):
    """Labels, and their exact posteriors given one noisy view and given two."""
    labels = rng.choice(len(shares), rows, p=shares)
    first, second = (
        3 * (3 * np.eye(len(shares))[labels] + rng.normal(size=(rows, len(shares)))) for _ in "ab"
    )
    return labels, softmax(first + np.log(shares)), softmax(first + second + np.log(shares))


@pytest.mark.parametrize(("shares", "rows"), [([0.25] * 4, 1000), ([0.9, 0.07, 0.03], 6000)])
def test_accuracy_and_balanced_accuracy_hold_on_new_rows(shares, rows):
    rng, shares, lost, answered = np.random.default_rng(0), np.array(shares), [], []
    for _ in range(20):
        least = shortcut.threshold(*simulated(rng, rows, shares)[1:], shares)
        labels, cheap, pool = simulated(rng, 20_000, shares)
        sure = shortcut.margins(cheap) >= least
        loss = sure * ((pool.argmax(axis=1) == labels) * 1.0 - (cheap.argmax(axis=1) == labels))
        lost.append([loss.mean(), np.mean([loss[labels == label].mean() for label in range(len(shares))])])
        answered.append(sure.mean())
    assert (np.mean(lost, axis=0) <= 0.002).all()
    assert 0.5 < np.mean(answered) < 0.99


@pytest.mark.parametrize(
    ("rows", "class_rows", "allowed"), [(490, [50, 50], False), (510, [50, 50], True), (2000, [98, 2], False)]
)
def test_too_few_rows_allow_no_shortcut_however_well_they_agree(rows, class_rows, allowed):
    scores = np.tile([0.99, 0.01], (rows, 1))
    assert (shortcut.threshold(scores, scores, np.array(class_rows)) is not None) == allowed


def test_rows_of_equal_margin_stand_or_fall_together():
    cheap = np.tile([0.9, 0.1], (1000, 1))
    pool = np.concatenate([cheap[:900], cheap[900:, ::-1]])
    assert shortcut.threshold(cheap, pool, np.array([1, 1])) is None


def test_the_encoder_reads_only_the_doubtful_rows(tmp_path, monkeypatch):
    rng = random.Random(0)
    vague = [(" ".join(rng.sample(toy.FILLER, 5)), rng.choice(list(toy.CUES))) for _ in range(150)]
    rows = rng.sample(toy.notes(850) + vague, 1000)
    checkpoints.build("bert", tmp_path / "bert", [text for text, _ in rows])
    members = {"words": tmp_path / "words", "encoder": tmp_path / "encoder"}
    training = make_training(toy.frame(rows[:250]), toy.frame(rows[250:900]), built_on=members)
    models = {
        "words": Tfidf(refit=False),
        "encoder": Frozen(checkpoint=str(tmp_path / "bert"), refit=False),
        "pool": Ensemble(members=list(members)),
        "whole": Ensemble(members=list(members), shortcut=False),
    }
    for name, settings in models.items():
        (tmp_path / name).mkdir()
        train_models(settings, training, {0: tmp_path / name})
    texts, read, embed = [text for text, _ in rows[900:]], [], frozen.embed
    words, whole = (load_model(tmp_path / name).scores(texts) for name in ("words", "whole"))
    monkeypatch.setattr(frozen, "embed", lambda texts, spec: read.extend(texts) or embed(texts, spec))
    pool = load_model(tmp_path / "pool")
    scores, asked = pool.scores(texts), np.isin(texts, read)
    assert 0 < len(read) <= sum(row in vague for row in rows[900:])
    assert np.allclose(scores[asked], whole[asked], atol=1e-4)
    assert np.array_equal(scores[~asked].argmax(axis=1), words[~asked].argmax(axis=1))
    assert np.allclose(pool.scores(np.array(texts)[~asked].tolist()), scores[~asked], atol=1e-5)
    assert len(read) == asked.sum()
    # The scores by which it is recommended take the shortcut too.
    differ = (held_out_scores(tmp_path / "pool") != held_out_scores(tmp_path / "whole")).any(axis=1)
    notes = json.loads((tmp_path / "pool/model.json").read_text())["notes"]
    assert differ.mean() == pytest.approx(notes["shortcut_share"], abs=0.01)
