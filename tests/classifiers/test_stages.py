"""The calls that the workflow makes, with arguments as it gives them: JSON values."""

import numpy as np
import polars as pl
import pytest
import toy
from pydantic import validate_call

from outdomain import load_model
from outdomain.classifiers import adaptation
from outdomain.classifiers.external import import_predictions
from outdomain.classifiers.prediction import predict
from outdomain.classifiers.training import train
from outdomain.corpora.documents import write_documents
from outdomain.corpora.settings import Corpus
from outdomain.tables import parquet

ROWS = toy.notes(60)
PARTS = ["train"] * 39 + ["dev"] * 9 + ["test"] * 12
RUN = {"task": "t", "test": "t", "model": "m", "seed": 0, "fold": 0}


def corpus(folder, rows=ROWS, **settings):
    data, documents, split = toy.write_csv(folder / "notes.csv", rows), folder / "documents", folder / "split"
    write_documents(Corpus(data=data, **settings), documents)
    parquet.read(documents, ["id"]).with_columns(part=pl.Series(PARTS), fold=0).write_parquet(split)
    return {"documents": str(documents), "split": str(split), "fold": 0}


def trained(folder, settings, fold, built_on=None):
    folder.mkdir()
    validate_call(train)({"0": str(folder)}, settings, **fold, stored={}, built_on=built_on or {})
    return str(folder)


def test_predictions_are_those_of_the_saved_model(tmp_path):
    fold = corpus(tmp_path)
    model = trained(tmp_path / "model", {"kind": "tfidf"}, fold)
    validate_call(predict)(str(tmp_path / "out"), RUN, model, **fold, stored={})
    found = parquet.read(tmp_path / "out")
    assert found["part"].to_list() == ["test"] * 12 + ["dev"] * 9
    expected = load_model(model).scores([text for text, _ in ROWS[-12:]])
    assert np.array_equal(np.array(found["scores"].to_list(), np.float32)[:12], expected)


def test_an_ensemble_takes_none_of_the_files_that_a_user_keeps_in_a_member(tmp_path):
    fold = corpus(tmp_path)
    member = trained(tmp_path / "member", {"kind": "tfidf"}, fold)
    (tmp_path / "member/mine").mkdir()
    for name in ("notes.txt", "mine/model.json"):
        (tmp_path / "member" / name).write_text("private")
    pool = trained(tmp_path / "pool", {"kind": "ensemble", "members": ["a"]}, fold, {"a": member})
    assert not any(b"private" in file.read_bytes() for file in (tmp_path / "pool").rglob("*.*"))
    assert load_model(pool).predict([ROWS[0][0]]) == load_model(member).predict([ROWS[0][0]]) == ["leak"]


def test_external_predictions_are_matched_by_text(tmp_path):
    table = toy.write_csv(tmp_path / "theirs.csv", ROWS[::-1], ("text", "predicted"))
    settings = {"predictions": {"t": str(table)}}
    validate_call(import_predictions)(str(tmp_path / "out"), RUN, settings, **corpus(tmp_path))
    assert parquet.read(tmp_path / "out")["predicted"].to_list() == [label for _, label in ROWS[-12:]]


@pytest.mark.parametrize("mask", [False, True])
def test_adaptation_never_sees_a_held_out_text_or_its_twin(tmp_path, monkeypatch, mask):
    secret = "the night shift found ticket 4411 closed by someone who never came to the plant at all"
    mailed = "ask a.b@example.com"
    fresh = "an unrelated remark about the canteen menu"
    dump = [ROWS[40][0], secret.upper(), secret.replace("4411", "7") + " sadly", mailed, fresh]
    toy.write_csv(tmp_path / "dump.csv", [(text,) for text in dump], ("text",))
    seen = []
    monkeypatch.setattr(adaptation.learner, "adapt", lambda settings, texts, folder: seen.extend(texts))
    settings = dict.fromkeys(("epochs", "batch_size", "learning_rate")) | {
        "checkpoint": "unused",
        "max_tokens": 8,
        "max_windows": 1,
        "precision": "auto",
        "unlabelled": [str(tmp_path / "dump.csv")],
    }
    fold = corpus(tmp_path, [*ROWS[:-2], (secret, "leak"), (mailed, "wear")], mask=mask)
    validate_call(adaptation.adapt)(str(tmp_path / "adapted"), settings, **fold)
    assert seen == [*(text for text, _ in ROWS[:39]), fresh]

    (tmp_path / "other").mkdir()
    other, seen[:] = corpus(tmp_path / "other", [*ROWS[:-1], (fresh, "leak")]), []
    tested = [(other["documents"], other["split"])]
    validate_call(adaptation.adapt)(str(tmp_path / "adapted"), settings, **fold, also_tested=tested)
    assert seen == [text for text, _ in ROWS[:39]]
