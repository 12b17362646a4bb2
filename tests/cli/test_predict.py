"""`predict` and `score`. The model comes from a real `init` and `run`, and its training data is gone."""

import csv
import shutil
import subprocess
import sys

import openpyxl
import polars as pl
import pytest
from toy import notes, write_csv

from outdomain import load_model
from outdomain.classifiers.deployment import inputs
from outdomain.tables import delimited

TEXTS = [text for text, _ in notes(12, seed=1)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained é")
    write_csv(folder / "notes.csv", notes(60), ("body", "fault"))
    for arguments in (["init", "notes.csv"], ["run", "--cores", "1", "--config", "models=[nb]"]):
        subprocess.run([sys.executable, "-m", "outdomain.cli", *arguments], cwd=folder, check=True)
    moved = shutil.move(folder / "results/models/notes/nb/seed-0", tmp_path_factory.mktemp("moved") / "model")
    shutil.rmtree(folder)
    return moved


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_rows_keep_their_order_and_columns_across_batches(outdomain, here, model, monkeypatch):
    monkeypatch.setattr(inputs, "CHUNK", 2)
    monkeypatch.setattr(delimited, "BATCH_SIZE", 200)
    texts = [*TEXTS[:4], "", " ", *TEXTS[4:]]
    write_csv(
        here / "new.csv",
        [(f"{n:03}", text, "old") for n, text in enumerate(texts)],
        ("id", "BODY", "predicted"),
    )
    assert "2 with no text" in outdomain("predict", model, "new.csv", "-o", "out.csv").out
    rows, loaded = rows_of(here / "out.csv"), load_model(model)
    scores = [f"score_{name}" for name in loaded.classes]
    assert list(rows[0]) == ["id", "BODY", "predicted (input)", "predicted", *scores, "skipped"]
    assert [(row["id"], row["BODY"]) for row in rows] == [(f"{n:03}", text) for n, text in enumerate(texts)]
    assert [(row["predicted"], row[scores[0]], row["skipped"]) for row in rows[4:6]] == [
        ("", "", "empty text")
    ] * 2
    del rows[4:6]
    assert [row["predicted"] for row in rows] == loaded.predict(TEXTS)
    assert [float(row[name]) for row in rows for name in scores] == pytest.approx(
        loaded.scores(TEXTS).ravel()
    )


def test_no_text_becomes_a_formula(outdomain, here, model):
    risky = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", "{=A1}"]
    write_csv(here / "new.csv", [(text, "-1.5") for text in risky], ("body", "=name"))
    for name in ("out.csv", "out.xlsx"):
        outdomain("predict", model, "new.csv", "-o", name)
    rows = rows_of(here / "out.csv")
    assert [(row["body"], row["'=name"]) for row in rows[:5]] == [("'" + text, "-1.5") for text in risky[:5]]
    cells = openpyxl.load_workbook(here / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in risky]


def test_lines_folders_and_records_that_differ(outdomain, here, model):
    expected = load_model(model).predict(TEXTS[:2])
    (here / "lines.txt").write_text(f"{TEXTS[0]}\n\n{TEXTS[1]}\n")
    (here / "new.jsonl").write_text(f'{{"body": "{TEXTS[0]}"}}\n{{"late": 1}}\n{{"body": "{TEXTS[1]}"}}\n')
    (here / "texts").mkdir()
    for name, text in zip("abc", (TEXTS[0], "", TEXTS[1]), strict=True):
        (here / "texts" / f"{name}.txt").write_text(text)
    for source in ("lines.txt", "texts", "new.jsonl"):
        assert outdomain("predict", model, source, "-o", "out.parquet").error is None
        result = pl.read_parquet("out.parquet", glob=False)
        assert result["predicted"].to_list() == [expected[0], None, expected[1]]
    assert result["late"].to_list() == ["", "1", ""]


def test_a_header_alone_gives_a_header(outdomain, here, model):
    (here / "new.csv").write_text("id,body\n")
    outdomain("predict", model, "new.csv", "-o", "out.csv")
    assert (here / "out.csv").read_text() == "id,body,predicted,score_leak,score_power,score_wear\n"


def test_nothing_is_overwritten_by_mistake(outdomain, here, model):
    before = write_csv(here / "new.csv", [("a", "b")], ("body", "id")).read_bytes()
    (here / "link.csv").symlink_to("new.csv")
    for output in ("new.csv", "./link.csv"):
        assert "never overwritten" in outdomain("predict", model, "new.csv", "-o", output).error
    assert (here / "new.csv").read_bytes() == before
    (here / "bad.csv").write_text("body,id\na,1\nb,2,3\n")
    assert "line 3" in outdomain("predict", model, "bad.csv", "-o", "new.csv", "--force").error
    assert (here / "new.csv").read_bytes() == before


def test_a_missing_column_and_a_wrong_folder(outdomain, here, model):
    write_csv(here / "new.csv", [("a", "b")], ("subject", "id"))
    assert "'subject', 'id'. Set `--text`" in outdomain("predict", model, "new.csv", "-o", "out.csv").error
    assert "not a saved model" in outdomain("predict", model.parent, "new.csv", "-o", "out.csv").error
    assert not (here / "out.csv").exists()


def test_score_hands_over_the_stories_and_writes_their_measures_in_order(outdomain, here, monkeypatch):
    def lengths(texts, prompts, **models):
        assert (list(prompts), models) == (["p", "q"], {"spacy": "blank:en"})
        return pl.DataFrame({"quality": [len(text) or None for text in texts]})

    monkeypatch.setitem(sys.modules, "outdomain.stories.score", type(sys)("stand-in"))
    sys.modules["outdomain.stories.score"].score_stories = lengths
    write_csv(here / "tales.csv", [("07", "The owl slept.", "p"), ("03", "", "q")], ("id", "tale", "prompt"))
    assert (
        outdomain("score", "tales.csv", "--text", "tale", "--spacy", "blank:en", "-o", "out.csv").error
        is None
    )
    assert rows_of(here / "out.csv") == [{"id": "07", "quality": "14"}, {"id": "03", "quality": ""}]


def test_explain_adds_the_words_of_each_row_that_has_a_text(outdomain, here, model):
    write_csv(
        here / "new.csv", [("north puddle today", "a"), ("", "b"), ("the FUSE", "c")], ("body", "explanation")
    )
    assert not outdomain("predict", model, "new.csv", "-o", "out.csv", "--explain").error
    cells = [
        (row["explanation (input)"], row["explanation"].split(", ")[0]) for row in rows_of(here / "out.csv")
    ]
    assert cells == [("a", "puddle"), ("b", ""), ("c", "FUSE")]
