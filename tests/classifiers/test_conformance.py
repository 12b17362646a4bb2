"""What every kind of learner must do. A new kind joins by adding a line to MODELS."""

import pickle
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import checkpoints
import numpy as np
import pytest
import torch
import toy

from outdomain import load_model
from outdomain.classifiers.decision import Goal
from outdomain.classifiers.objective import Objective
from outdomain.classifiers.presets import PRESETS
from outdomain.classifiers.saved import held_out_scores
from outdomain.classifiers.settings import LEARNER
from outdomain.classifiers.training import make_training, train_models
from outdomain.config.models import expand_models
from outdomain.features.settings import PIPELINE

SMALL = {
    "trees": {"dimensions": 256},
    "hidden": [32, 16],
    "learning_rate": 3e-3,
    "batch_size": 16,
    "epochs": 8,
}
WORD2VEC = {"word2vec": {"dimensions": 16, "epochs": 60}}
TINY = {"epochs": 5, "learning_rate": 3e-3}
MODELS = {
    **{name: {} for name in ("majority", "nb", "svm", "tfidf", "bleach", "boe")},
    "boe_retrained": WORD2VEC,
    "kermit": SMALL,
    "boe_kermit": SMALL,
    "boe_retrained_kermit": SMALL | WORD2VEC,
    **{name: {"checkpoint": name, **TINY} for name in checkpoints.ARCHITECTURES},
    "tuned": {"checkpoint": "bert", "fallback": None, **TINY},
    "minilm": {"checkpoint": "bert", "regime": "frozen"},
    "sbert": {"checkpoint": "sentence"},
    "ensemble": {"members": ["tfidf", "bleach"]},
}
ROWS = toy.notes(240)


def test_every_preset_is_covered():
    assert set(MODELS) == set(PRESETS)


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    root = tmp_path_factory.mktemp("conformance")

    def checkpoint(name):
        if not (folder := root / name).exists():
            texts = [text for text, _ in ROWS]
            if name == "sentence":
                checkpoints.build_sentence_encoder(folder, texts)
            else:
                checkpoints.build(name, folder, texts)
        return str(folder)

    def run(name, rows, seed=0, final=False, **changes):
        given = expand_models(MODELS | {name: MODELS[name] | changes}, PIPELINE, PIPELINE, "auto")[name]
        if "checkpoint" in given:
            given["checkpoint"] = checkpoint(given["checkpoint"])
        members = {member: run(member, rows) for member in given.get("members", [])}
        training = make_training(toy.frame(rows[:-60]), toy.frame(rows[-60:-30]), built_on=members)
        if final:
            training = replace(training, every_row=True, objective=Objective(metric="f1", positive="leak"))
        folder = tmp_path_factory.mktemp(name)
        train_models(LEARNER.validate_python(given), training, {seed: folder})
        return folder

    return run


@pytest.mark.parametrize("name", ["nb", "svm", "tfidf", "bleach", "boe", "sbert"])
def test_a_final_model_learns_from_its_development_rows_too(train, name):
    rows = [*ROWS[:-60], *[("zeal quartz 77 (fox)?", "wear")] * 3, *ROWS[-57:]]
    changes = {"refit": False} if name in ("tfidf", "sbert") else {}
    usual, final = (load_model(train(name, rows, final=each, **changes)) for each in (False, True))
    assert (usual.card.train_rows, final.card.train_rows) == (180, 210)
    assert final.scores([rows[-60][0]])[0, 2] > usual.scores([rows[-60][0]])[0, 2]


def test_fine_tuning_stops_by_the_task_s_metric(train, monkeypatch):
    figures = iter([0.1, 0.9, *[0.2] * 50])
    monkeypatch.setattr(Goal, "best_figure", lambda *_: next(figures))
    card = load_model(train("bert", ROWS, final=True)).card
    assert card.notes["best_epoch"] == card.notes["scores"].index(0.9) + 1 and card.decision.threshold


@pytest.mark.parametrize("name", ["majority", "nb", "tfidf", "boe", "tuned", "sbert", "ensemble"])
def test_learns_several_labels_a_row(train, name):
    rows = toy.tagged_notes(240)
    model = load_model(train(name, rows, **{"epochs": 8} if name == "tuned" else {}))
    texts, labels = zip(*rows[-30:], strict=True)
    answers = model.predict(texts)
    assert model.classes == list(toy.CUES) and model.card.multi_label == "|" and model.predict([]) == []
    if name == "majority":
        assert len(set(map(tuple, answers))) == 1
    else:
        assert np.mean([given == own for given, own in zip(answers, labels, strict=True)]) >= 0.6
        assert {0, 1, 2} <= set(map(len, answers))


def random_state():
    return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().numpy().tobytes()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_learns_saves_and_scores(train, tmp_path, name, classes):
    rows = [row for row in ROWS if row[1] in list(toy.CUES)[:classes]]
    texts, labels = map(list, zip(*rows[-30:], strict=True))
    folder = shutil.move(train(name, rows), tmp_path / "moved é")
    assert {file.suffix for file in folder.rglob("*") if file.is_file()} <= {".json", ".safetensors"}
    model = load_model(folder)
    assert model.classes == sorted(set(labels))
    accuracy = np.mean(np.array(model.predict(texts)) == labels)
    assert accuracy == pytest.approx(1 / classes) if name == "majority" else accuracy >= 0.8
    assert held_out_scores(folder).shape == (30, classes)

    odd = [texts[0], "", "  ", ":) (", "未知の言葉", "valve " * 400]
    scores = model.scores(odd)
    assert scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-5)
    assert np.allclose(scores, np.vstack([model.scores([text]) for text in odd]), atol=1e-4)
    assert model.predict([]) == []

    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(np.vstack(list(pool.map(model.scores, odd))), scores, atol=1e-4)
    pickled = pickle.dumps(model)
    shutil.rmtree(folder)
    assert np.array_equal(pickle.loads(pickled).scores(odd), scores)


@pytest.mark.parametrize("name", MODELS)
def test_the_seed_decides_all_that_is_random(train, name):
    first = load_model(train(name, ROWS[:120]))
    before = random_state()
    again = load_model(train(name, ROWS[:120]))
    assert random_state() == before
    other = load_model(train(name, ROWS[:120], seed=1))
    texts = [text for text, _ in ROWS[-10:]]
    assert np.array_equal(first.scores(texts), again.scores(texts))
    assert np.array_equal(first.scores(texts), other.scores(texts)) != first.card.seeded


def test_the_short_schedule_leaves_a_frozen_head_near_its_start(train):
    short = load_model(train("minilm", ROWS, schedule="short"))
    assert short.card.seeded and short.card.settings["pooling"] == "cls"
    assert short.card.notes["epochs"] == short.card.notes["best_epoch"] == 5
    texts = [text for text, _ in ROWS[-30:]]
    assert (
        short.scores(texts).max(axis=1).mean()
        < load_model(train("minilm", ROWS)).scores(texts).max(axis=1).mean()
    )
