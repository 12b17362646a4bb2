import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import toy

from outdomain import OutdomainError, load_model
from outdomain.classifiers.settings import Tfidf
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.findings import CorpusFindings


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


def test_models_of_the_first_release_give_the_scores_that_they_gave(tmp_path):
    """The archive holds a tiny model of each kind, as version 0.1.0 saved and scored it. Never rebuild it."""
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    assert len(expected["scores"]) == 9
    for kind, scores in expected["scores"].items():
        assert np.allclose(load_model(tmp_path / kind).scores(expected["texts"]), scores, atol=1e-3), kind
