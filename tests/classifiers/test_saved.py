import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import toy

from outdomain import OutdomainError, load_model
from outdomain.classifiers.learners import linear
from outdomain.classifiers.settings import Tfidf
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.findings import CorpusFindings
from outdomain.files import OUTDATED


def saved(folder, settings=None, **options):
    folder.mkdir(parents=True)
    rows = toy.notes(60)
    train_models(
        settings or Tfidf(), make_training(toy.frame(rows[:45]), toy.frame(rows[45:])), {0: folder}, **options
    )
    return folder


def edit_card(folder, **changes):
    card = folder / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_card(folder, format=3), "newer outdomain"),
        (lambda folder: edit_card(folder, settings={"kind": "nothing"}), "damaged"),
        (lambda folder: (folder / "model.json").write_text("[1"), "model.json is damaged"),
        (lambda folder: (folder / "words.json").unlink(), "words.json is missing or damaged"),
        (lambda folder: (folder / "head.safetensors").write_bytes(b"0" * 99), "head.safetensors is missing"),
        (lambda folder: edit_card(folder, settings={"checkpoint": {"trust_remote_code": 1}}), "If you trust"),
        (shutil.rmtree, "not a saved model"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, damage, message):
    damage(saved(tmp_path / "model"))
    with pytest.raises(OutdomainError, match=message):
        load_model(tmp_path / "model")


def test_the_folder_above_a_model_points_to_it(tmp_path):
    saved(tmp_path / "tfidf" / "seed-0")
    with pytest.raises(OutdomainError, match=r"Did you mean .*seed-0"):
        load_model(tmp_path / "tfidf")


def test_a_missing_text_is_named(tmp_path):
    with pytest.raises(OutdomainError, match="Text 2 is not a string"):
        load_model(saved(tmp_path / "model")).predict(["wet", None])


def test_new_text_is_masked_as_the_training_text_was(tmp_path):
    texts = ["write to puddle.drips@example.com", "write to fuse.sparks@example.org"]
    assert np.array_equal(
        *load_model(saved(tmp_path / "masked", read=CorpusFindings(masked=True))).scores(texts)
    )
    assert not np.array_equal(*load_model(saved(tmp_path / "plain")).scores(texts))


@pytest.mark.parametrize(
    "texts",
    [pl.DataFrame({"text": ["wet", "fuse", "worn"]}), {"text": ["wet"]}, {"wet", "fuse"}, Path("a.csv")],
)
def test_what_is_not_a_list_of_texts_is_refused(tmp_path, texts):
    with pytest.raises(OutdomainError, match="Give a list or one column"):
        load_model(saved(tmp_path / "model")).predict(texts)


def test_columns_and_generators_are_lists_of_texts(tmp_path):
    model, texts = load_model(saved(tmp_path / "model")), ["wet", "fuse", "worn"]
    for given in (pl.Series(texts), np.array(texts), iter(texts)):
        assert model.predict(given) == model.predict(texts) and len(model.predict(texts)) == 3


def test_a_model_that_a_run_left_behind_says_so(tmp_path):
    assert load_model(saved(tmp_path / "model")).outdated is None
    (tmp_path / "model" / OUTDATED).write_text("The last run did not train it.\n")
    with pytest.warns(UserWarning, match="out of date. The last run"):
        model = load_model(tmp_path / "model")
    assert model.outdated == pickle.loads(pickle.dumps(model)).outdated == "The last run did not train it."


def test_many_small_classes_make_a_small_model_that_is_as_good(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(700)]
    rows = [
        (" ".join([*rng.choice(words[4 * label : 4 * label + 4], 2), *rng.choice(words, 4)]), str(label))
        for label in [*range(130)] * 12
    ]
    texts, labels = zip(*rows[650:], strict=True)
    accuracies, sizes = [], []
    for few in (2**30, 0):
        monkeypatch.setattr(linear, "_FEW_WEIGHTS", few)
        (folder := tmp_path / str(few)).mkdir()
        training = make_training(toy.frame(rows[:520]), toy.frame(rows[520:650]))
        train_models(Tfidf(refit=False), training, {0: folder})
        model = load_model(folder)
        accuracies.append(np.mean(np.array(model.predict(texts)) == labels))
        sizes.append((folder / "head.safetensors").stat().st_size)
        assert model.card.top_features["0"][0][0] in words[:4]
    assert accuracies[1] >= accuracies[0] - 0.02 > 0.5 and sizes[1] < sizes[0] / 4


@pytest.mark.parametrize(("archive", "count"), [("format-1.zip", 9), ("format-1-0.2.0.zip", 6)])
def test_models_of_earlier_releases_give_the_scores_that_they_gave(tmp_path, archive, count):
    """Tiny models, as versions 0.1.0 and 0.2.0 saved and scored them. Never rebuild them."""
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert len(expected["scores"]) == count
    for kind, scores in expected["scores"].items():
        assert np.allclose(load_model(tmp_path / kind).scores(expected["texts"]), scores, atol=1e-3), kind
