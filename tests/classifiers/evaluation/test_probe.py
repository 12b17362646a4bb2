from datetime import datetime

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences, word

from outdomain.classifiers.evaluation.cheap import CheapModel
from outdomain.classifiers.evaluation.probe import Probe, probe
from outdomain.classifiers.objective import Objective
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents


def planted(cue, share=lambda source: 0.5, sources=4, size=200):
    """Each text has a word for its source, and `cue(source, label, random)` among words that mean nothing."""
    random, groups = np.random.default_rng(0), np.arange(sources * size) // size
    labels = [int(random.random() < share(source)) for source in groups]
    texts = [
        f"{text} {word(9000 + source)} {word(10_000 + cue(source, label, random))}"
        for text, source, label in zip(
            sentences(len(groups), length=6, vocabulary=60), groups, labels, strict=True
        )
    ]
    return documents(texts, map(str, labels), map(str, groups))


def probed(docs, **settings):
    settings = Split(**settings or {"folds": 4})
    return probe(docs, split_documents(docs, settings), settings, Objective())


@pytest.fixture
def trained(monkeypatch):
    """The rows of each model that is trained, and those that it is asked about."""
    found, fit = [], CheapModel.fit

    def watched(self, train):
        found.append((train, asked := []))
        margins = fit(self, train)
        return lambda rows: asked.extend(rows) or margins(rows)

    monkeypatch.setattr(CheapModel, "fit", watched)
    return found


def test_sources_with_words_of_their_own_lose_by_text_and_gain_by_labels():
    found = probed(planted(lambda source, label, _: 2 * source + label))
    assert found.loss.seen.value > 0.95 and found.loss.unseen.value < 0.6
    assert found.loss.from_shares < 0.15
    assert [(each.rows, each.sources) for each in found.gains] == [(25, 4), (100, 4)]
    assert found.gains[1].before + found.gains[1].gain.value > 0.95


def test_sources_that_differ_only_in_class_shares_lose_by_those():
    docs = planted(lambda _, label, random: label ^ (random.random() < 0.35), lambda s: 0.1 + 0.8 * (s % 2))
    found = probed(docs).loss
    assert found.gap.low > 0.1 and found.from_shares > 0.85


def test_sources_that_are_alike_lose_nothing():
    found = probed(planted(lambda _, label, random: label ^ (random.random() < 0.1)))
    assert found.loss.gap.low < 0 < found.loss.gap.high
    assert all(abs(each.gain.value) < 0.03 for each in found.gains)


def test_copies_within_a_source_are_not_taken_for_a_gain():
    labels = np.random.default_rng(0).choice(["a", "b"], 400).repeat(3)
    found = probed(documents(np.repeat(sentences(400), 3), labels, map(str, np.arange(1200) // 300)))
    assert found.loss.seen.value < 0.6
    assert all(each.before + each.gain.value < 0.62 for each in found.gains)


@pytest.mark.parametrize(("sources", "size"), [(30, 80), (600, 4)])
def test_the_number_of_models_does_not_grow_with_the_sources(trained, sources, size):
    probed(planted(lambda _, label, __: label, sources=sources, size=size), folds=10)
    assert 20 <= len(trained) <= 32
    assert not any(np.isin(asked, train).any() for train, asked in trained)


def test_nothing_is_said_unless_sources_are_held_out():
    assert probed(corpus(100)) == Probe()
    assert probed(planted(lambda *_: 0), kind="shuffled") == Probe()


def test_an_old_model_is_worse_on_drifting_text_and_none_sees_a_later_row(trained):
    docs = planted(lambda year, label, random: 2 * (year + random.integers(3)) + label, sources=10, size=90)
    docs = docs.with_columns(time=pl.Series([datetime(2000 + int(year), 1, 1) for year in docs["group"]]))
    docs = docs.sample(fraction=1, shuffle=True, seed=0)
    found, times = probed(docs, kind="temporal", folds=4), docs["time"].to_numpy()
    ages = [days for days, _ in found.ageing.figures]
    assert ages == sorted(ages) and ages[0] > 300
    assert found.ageing.change.value < -0.1
    assert found.loss is None and found.gains
    assert all(times[train].max() <= times[asked].min() for train, asked in trained if asked)
