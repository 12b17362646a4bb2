"""What a final model learns from its folds, and what it carries."""

import zlib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file
from scipy import special
from shipped import QUICK, ship, tickets
from sklearn.metrics import roc_auc_score

from outdomain import OutdomainError, load_model
from outdomain.classifiers.deployment import shift, tested
from outdomain.classifiers.deployment.confidence import Calibration, cross_fitted
from outdomain.classifiers.deployment.judging import Judge
from outdomain.classifiers.deployment.prototypes import directions, unpacked
from outdomain.classifiers.deployment.review import step_for, trade_off
from outdomain.classifiers.deployment.words import Presence
from outdomain.classifiers.settings import Frozen
from outdomain.features import frozen
from outdomain.features.rows import Rows
from outdomain.tables import parquet


def overconfident(sources, rows, random):
    """Its log odds are twice what they should be, and each source has its own luck."""
    source, odds = np.repeat(np.arange(sources), rows), np.abs(random.normal(0, 4, sources * rows))
    right = random.random(len(odds)) < special.expit(odds / 2 + random.normal(0, 0.3, sources)[source])
    scores = special.expit(np.column_stack([-odds, odds]))
    return tested.Tested(np.arange(len(odds)), scores, np.ones(len(odds), int), right * 1, source, "source")


@pytest.mark.parametrize("sources", [2, 6])
def test_the_guess_and_the_target_hold_on_new_sources(sources):
    random, held, errors, kept = np.random.default_rng(0), [], [], []
    for _ in range(40):
        known = overconfident(sources, 200, random)
        calibration = Calibration.of(known, confidence := cross_fitted(known))
        step = step_for(trade_off(known, confidence), 0.9)
        for new in (overconfident(1, 500, random) for _ in range(2)):
            confidence = calibration.confidence(new.scores, new.answers)
            guess = calibration.accuracy(confidence.mean(), 0, 0.5, 500, False)
            held.append(guess.low <= new.right.mean() <= guess.high)
            errors.append(np.array([guess.value, new.scores[:, 1].mean()]) - new.right.mean())
            kept += [new.right[confidence >= step.confidence].mean()] if step else []
    ours, uncalibrated = np.abs(errors).mean(axis=0)
    assert ours < 0.6 * uncalibrated
    assert np.mean(held) > 0.87  # of 80
    assert len(kept) > 60
    assert 0.9 <= np.mean(kept) < 0.96


def test_a_few_lucky_rows_meet_no_target():
    known = overconfident(1, 20, np.random.default_rng(0))
    known = replace(known, truth=known.answers)
    assert step_for(trade_off(known, cross_fitted(known)), 0.95) is None


def test_a_word_shifts_only_beyond_every_source_and_copies_prove_nothing():
    def texts(share, word):
        return [f"the item {'x' * (n % 7)} {word * (n < 400 * share)}" for n in range(400)]

    training = pl.Series(texts(0.4, "north") + texts(0, ""))
    rates, _ = shift.learn_rates(Presence.of(training), np.repeat([0, 1], 400), np.random.default_rng(0))

    def changed(own, weights=None):
        found = rates.changes(
            Presence.of(pl.Series(own)), np.ones(len(own)) if weights is None else weights, {}
        )
        return [[word.word for word in words] for words in found]

    assert changed(texts(0.45, "north") * 10) == changed(texts(0.03, "south") * 10) == [[], []]
    assert changed(texts(0.9, "north")) == [["north"], []]
    assert changed(texts(0.1, "south")) == [["south"], []]
    assert changed(texts(0.1, "south")[::20], np.full(20, 20.0)) == [[], []]
    assert len(changed([text.removeprefix("the") for text in texts(0, "")])[1]) == 1


@pytest.fixture
def embedded(monkeypatch):
    """The texts that a stand-in for an encoder is asked about. Its vector is the sum of its words' own."""
    asked = []

    def vector(text):
        own = (np.random.default_rng(zlib.crc32(word.encode())).normal(size=48) for word in text.split())
        return sum(own).astype(np.float32)

    def embed(texts, _):
        asked.extend(texts)
        return np.array(list(map(vector, texts))), np.zeros(len(texts), bool), "float32"

    monkeypatch.setattr(frozen, "embed", embed)
    return asked


def test_an_encoder_adds_to_novelty_and_reads_no_text_twice(tmp_path, embedded):
    (tmp_path / "encoder").mkdir()
    (tmp_path / "encoder/config.json").write_text("{}")
    learner, rows = Frozen(checkpoint=str(tmp_path / "encoder")), tickets(300, [0], 0)

    def stored(documents):
        texts = parquet.read(documents).unique("text_id")
        found = Rows(texts).compute(learner.embeddings).with_columns(texts["text_id"], seconds=0.0)
        found.write_parquet(tmp_path / "vectors.parquet")
        return {learner.embeddings.identity: [tmp_path / "vectors.parquet"]}

    final = ship(tmp_path, rows, models={"sbert": learner}, folds=None, stored=stored, group=False)
    judge = Judge(load_model(final))
    texts = pl.Series([row[0] for row in tickets(100, [0], 1) + tickets(100, [5], 2)])
    embedded.clear()
    judged = judge(texts)
    assert roc_auc_score(np.arange(200) >= 100, judged.novelty) > 0.9
    assert embedded == texts.to_list()

    # An ensemble's shortcut asks its encoder about some of the rows.
    embedded.clear()
    (some := Rows.of(texts)).matrix(learner.embeddings)
    assert (some.subset(np.arange(200) % 4 == 0).matrix(learner.embeddings) == judged.vectors[::4]).all()
    assert len(embedded) == 200
    assert judge(pl.Series([""])).novelty.size == 0

    # No prototype is a training text's vector.
    own = directions(Rows.of([row[0] for row in rows]).matrix(learner.embeddings))
    assert (own @ unpacked(load_file(final / "reference.safetensors")).T).max() < 0.97


def test_a_tiny_corpus_ships_and_a_replaced_folder_is_noticed(tmp_path):
    rows = tickets(24, range(3), 0)
    model = load_model(ship(tmp_path, rows, models=QUICK, folds=3))
    found = model.check([row[0] for row in tickets(200, [9], 1)])
    assert found.accuracy.high - found.accuracy.low > 0.4
    assert "weaker" in str(found)
    (model.folder / "reference.json").write_text("{}")
    with pytest.raises(OutdomainError, match="Load it again"):
        model.check(["a text"])
