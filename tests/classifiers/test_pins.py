"""A saved model gives the answers that it gave when it was saved, or refuses."""

import json
import pickle
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import checkpoints
import huggingface_hub as hub
import numpy as np
import pytest
import toy
from safetensors.numpy import load_file, save_file

from outdomain import OutdomainError, load_model
from outdomain.classifiers.card import read_card
from outdomain.classifiers.saved import settings_of
from outdomain.classifiers.settings import Bayes, Ensemble, Frozen, Network, Own
from outdomain.classifiers.training import make_training, train_models
from outdomain.features.pipelines import fetch_pipeline
from outdomain.features.settings import PIPELINE
from outdomain.files import files_under
from outdomain.neural.checkpoints import fetch, needed_files
from outdomain.neural.loading import read_tokenizer
from outdomain.settings import Checkpoint

ROWS = toy.notes(60)
TEXTS = [text for text, _ in ROWS[:6]]
OLD, NEW = "a" * 40, "b" * 40


def saved(folder, settings, **members):
    folder.mkdir()
    training = make_training(toy.frame(ROWS[:45]), toy.frame(ROWS[45:]), built_on=members)
    train_models(settings, training, {0: folder})
    return folder


def overwrite_weights(folder):
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    save_file({name: value[::-1].copy() for name, value in weights.items()}, folder / "model.safetensors")


def test_a_changed_checkpoint_folder_is_refused_until_the_model_is_trained_again(tmp_path):
    encoder = checkpoints.build("bert", tmp_path / "enc", TEXTS)
    settings = Frozen(checkpoint=str(encoder))
    model = load_model(saved(tmp_path / "model", settings))
    saved(tmp_path / "pool", Ensemble(members=["a"]), a=tmp_path / "model")
    before = model.scores(TEXTS)
    (encoder / "README.md").write_text("Ours.")
    assert np.array_equal(load_model(tmp_path / "model").scores(TEXTS), before)
    overwrite_weights(encoder)
    for use in (
        lambda: model.scores(TEXTS),
        *(lambda n=n: load_model(tmp_path / n) for n in ("model", "pool")),
    ):
        with pytest.raises(OutdomainError, match="enc is not as it was"):
            use()
    shutil.rmtree(encoder)
    with pytest.raises(OutdomainError, match="enc is missing"):
        load_model(tmp_path / "model")


def test_an_encoder_in_memory_never_stands_in_for_the_one_that_replaced_it(tmp_path):
    encoder = checkpoints.build("bert", tmp_path / "enc", TEXTS)
    shutil.copytree(encoder, tmp_path / "first")
    model = load_model(saved(tmp_path / "model", Frozen(checkpoint=str(encoder))))
    before = model.scores(TEXTS)
    overwrite_weights(encoder)
    other = load_model(saved(tmp_path / "other", Frozen(checkpoint=str(encoder))))
    assert not np.allclose(other.scores(TEXTS), before, atol=1e-4)
    shutil.rmtree(encoder)
    (tmp_path / "first").rename(encoder)
    assert np.array_equal(model.scores(TEXTS), before)


def test_a_changed_pipeline_is_refused(tmp_path):
    pipeline = shutil.copytree(fetch_pipeline(PIPELINE), tmp_path / "pipeline")
    saved(tmp_path / "model", Bayes(spacy=str(pipeline)))
    (pipeline / "meta.json").write_text((pipeline / "meta.json").read_text() + "\n")
    assert load_model(tmp_path / "model").predict(TEXTS) == [label for _, label in ROWS[:6]]
    (pipeline / "tagger" / "model").write_bytes(b"other weights")
    with pytest.raises(OutdomainError, match=r"spaCy pipeline .* is not as it was"):
        load_model(tmp_path / "model")


def test_changed_vectors_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path / "cache"))
    (vectors := tmp_path / "glove.txt").write_text(first := "wet 1 0\nfuse 0 1\n")
    model = load_model(saved(tmp_path / "model", Network(vectors={"source": str(vectors)})))
    before = model.scores(TEXTS)
    vectors.unlink()
    vectors.write_text("wet 0 1\nfuse 1 0.0\n")
    with pytest.raises(OutdomainError, match=r"glove\.txt is not as it was"):
        model.scores(TEXTS)
    vectors.write_text(first)
    assert np.array_equal(model.scores(TEXTS), before)


LEARNER = """
import time
import numpy as np
from outdomain.classifiers.base import Fit
from {0}_helper import SCALE

def fit(settings, training, seed, folder):
    return Fit()

def load(settings, folder):
    shared = []
    def score(rows):
        shared[:] = rows.texts
        time.sleep(0.002)
        return np.eye(3)[[SCALE * len(text) % 3 for text in shared]]
    return score
"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A saved model of a user's learner that is not safe for threads, and the module that it imports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    name = f"mine_{time.time_ns()}"
    (tmp_path / f"{name}.py").write_text(LEARNER.format(name))
    (helper := tmp_path / f"{name}_helper.py").write_text("SCALE = 1\n")
    return saved(tmp_path / "model", Own(learner=name)), helper


def test_a_users_learner_may_change_its_comments_but_not_its_code(own):
    folder, helper = own
    helper.write_text('"""Ours."""\n\nSCALE = (1)  # on purpose\n')
    assert load_model(folder).predict(["a"]) == ["power"]
    helper.write_text("SCALE = 2\n")
    with pytest.raises(OutdomainError, match=r"learner mine_\d+ is not as it was"):
        load_model(folder)


def test_a_users_learner_can_be_pickled_and_shared_between_threads(own):
    model, texts = pickle.loads(pickle.dumps(load_model(own[0]))), ["abc", "a", "ab"] * 8
    with ThreadPoolExecutor(4) as pool:
        assert [label for (label,) in pool.map(model.predict, texts)] == ["leak", "power", "wear"] * 8


@pytest.fixture
def fake_hub(tmp_path, monkeypatch):
    """A stand-in for the hub's client, with two commits. It fills a cache that has the real layout."""
    state = SimpleNamespace(main=OLD, online=True, repo=tmp_path / "hf" / "models--us--enc")
    checkpoints.build("bert", tmp_path / OLD, TEXTS)
    overwrite_weights(shutil.copytree(tmp_path / OLD, tmp_path / NEW))

    def model_info(name, revision):
        if not state.online:
            raise ConnectionError("No route.")
        return SimpleNamespace(
            siblings=[SimpleNamespace(rfilename=f.name) for f in files_under(tmp_path / OLD)]
        )

    def snapshot_download(name, revision, allow_patterns):
        commit = revision or state.main
        (state.repo / "refs").mkdir(parents=True, exist_ok=True)
        (state.repo / "refs" / (revision or "main")).write_text(commit)
        return shutil.copytree(tmp_path / commit, state.repo / "snapshots" / commit, dirs_exist_ok=True)

    monkeypatch.setattr(hub, "model_info", model_info)
    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hf"))
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path / "cache"))
    return state


@pytest.mark.parametrize("number", [1, 2])
def test_the_recorded_commit_is_loaded_after_main_has_moved(tmp_path, fake_hub, number):
    settings = Frozen(checkpoint="us/enc")
    folder = saved(tmp_path / "model", settings)
    before, card = load_model(folder).scores(TEXTS), json.loads((folder / "model.json").read_text())
    if number == 1:
        card = {key: value for key, value in card.items() if key not in ("digests", "reading")}
        (folder / "model.json").write_text(json.dumps(card | {"format": 1}))
    fake_hub.main = NEW
    for cache in ("hf", "cache"):  # as on another machine
        shutil.rmtree(tmp_path / cache)
    assert fetch(settings.checkpoint).name == NEW
    pinned = settings_of(read_card(folder))
    assert fetch(pinned.checkpoint).name == OLD and pinned.embeddings.identity == settings.embeddings.identity
    assert np.array_equal(load_model(folder).scores(TEXTS), before)


def test_a_checkpoint_stays_at_its_commit_when_the_hubs_cache_is_emptied(tmp_path, fake_hub):
    fetch(Checkpoint(name="us/enc"))
    fake_hub.main = NEW
    shutil.rmtree(tmp_path / "hf")
    assert fetch(Checkpoint(name="us/enc")).name == OLD


def test_offline_a_cache_that_another_program_filled_is_used(tmp_path, fake_hub):
    fake_hub.online = False
    with pytest.raises(OutdomainError, match="No route"):
        fetch(Checkpoint(name="us/enc"))
    snapshot = hub.snapshot_download("us/enc", None, None)
    (snapshot / "model.safetensors").rename(tmp_path / "aside")
    with pytest.raises(OutdomainError, match="No route"):
        fetch(Checkpoint(name="us/enc"))
    (tmp_path / "aside").rename(snapshot / "model.safetensors")
    assert fetch(Checkpoint(name="us/enc")) == snapshot


def test_each_folder_of_a_checkpoint_gets_its_own_weights():
    needed = ["2_Dense/config.json", "2_Dense/pytorch_model.bin", "model.safetensors", "spiece.model"]
    others = [
        "pytorch_model.bin",
        "tf_model.h5",
        "onnx/config.json",
        "checkpoint-5/pytorch_model.bin",
        "a.py",
    ]
    assert needed_files(others + needed, code=False) == needed


def test_a_checkpoint_with_only_a_sentencepiece_file(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    (tmp_path / "config.json").write_text('{"model_type": "xlnet"}')
    with (tmp_path / "spiece.model").open("wb") as file:
        sentences = (text for text, _ in ROWS)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=sentences, model_writer=file, vocab_size=60
        )
    oracle = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model"))
    assert read_tokenizer(tmp_path, False).tokenize("wet pump") == oracle.encode("wet pump", out_type=str)
