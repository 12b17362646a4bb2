"""`compare`. One test runs the workflow; in the others a stand-in takes its place."""

import re
from pathlib import Path
from types import SimpleNamespace

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pytest
import toy
from jupyter_client.manager import start_new_kernel

import outdomain
from outdomain import OutdomainError
from outdomain.corpora.documents import read_corpus
from outdomain.notebook import comparison, process
from outdomain.tables.frames import to_polars

NOTES = pd.DataFrame(toy.notes(60), columns=["text", "label"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path / "cache"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.fixture
def compare(monkeypatch):
    """Reads the data as the workflow would, and leaves a report that names the models."""
    ran = SimpleNamespace()

    def run(path, config, cores, tell):
        ran.config, folder = config, Path(re.search("^results: (.*)", path.read_text(), re.MULTILINE)[1])
        ran.rows, ran.found = read_corpus(next(iter(config.tasks.values())).corpus)
        (folder / ".outdomain").mkdir(parents=True, exist_ok=True)
        (folder / "report.html").write_text(" ".join(config.models))
        for model in config.models:
            (folder / model).touch()

    monkeypatch.setattr(process, "run", run)
    monkeypatch.setattr(comparison, "_read", lambda folder, _: SimpleNamespace(folder=folder, **vars(ran)))
    return outdomain.compare


def test_a_pandas_frame_as_people_have_it():
    frame = pd.DataFrame(
        {
            "text": ["a", None, 3],
            0: pd.Categorical([1, 2, 1]),
            "tags": [["x"], [], np.nan],
            "path": Path("p"),
        },
        index=pd.Index(["u", "v", "w"], name="source"),
    )
    assert to_polars(frame).to_dict(as_series=False) == {
        "text": ["a", None, "3"],
        "0": [1, 2, 1],
        "tags": [["x"], [], None],
        "path": ["p"] * 3,
        "source": ["u", "v", "w"],
    }


@pytest.mark.parametrize(
    ("labels", "label_type", "classes"),
    [
        ([1, 10] * 30, "integer", {"1", "10"}),
        ([1, 2, np.nan] * 20, "integer", {"1", "2"}),
        ([True, False, None] * 20, "boolean", {"true", "false"}),
        (["1", "2"] * 30, "text", {"1", "2"}),
    ],
)
def test_the_type_of_the_labels_is_kept(compare, labels, label_type, classes):
    ran = compare(NOTES.assign(label=labels), positive=np.array(labels)[0], seeds=range(2))
    assert (ran.found.label_type, set(ran.rows["label"])) == (label_type, classes)
    assert ran.config.tasks["task"].positive in classes and ran.config.seeds == (0, 1)


def test_no_column_is_too_odd_to_save(compare):
    cut = pd.Series([f"{text} \ud83d" for text in NOTES["text"]], dtype=object)
    ran = compare(
        NOTES.assign(text=cut, label=pd.cut(range(60), [-1, 29, 60]), empty=[{}] * 60, image=b"\xff")
    )
    assert set(ran.rows["label"]) == {"(-1, 29]", "(29, 60]"} and ran.rows["text"][0].endswith("\ufffd")


def test_a_column_of_lists_is_a_multi_label_task(compare):
    rows = [
        (text, [list(toy.CUES).index(label) for label in labels]) for text, labels in toy.tagged_notes(60)
    ]
    names = datasets.List(datasets.ClassLabel(names=list(toy.CUES)))
    frame = pd.DataFrame(rows, columns=["text", "label"])
    ran = compare(frame)
    assert ran.found.label_type == "integer" and ran.rows["label"].list.len().to_list() == [
        len(r[1]) for r in rows
    ]
    ran = compare(datasets.Dataset.from_pandas(frame).cast_column("label", names))
    assert ran.rows.select("text", "label").rows() == toy.tagged_notes(60)


def test_columns_that_pandas_numbered_go_by_those_numbers(compare):
    ran = compare(pd.DataFrame([("x", *row) for row in toy.notes(60)]), text=1, label=2)
    assert ran.rows.select("text", "label").rows() == toy.notes(60)


def test_a_dataset_keeps_its_splits_and_class_names(compare, capsys):
    names = ["wear", "leak", "power"]
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=names))
    whole = datasets.Dataset.from_dict(
        {"text": NOTES["text"], "label": NOTES["label"].map(names.index)}, features
    )
    hidden = datasets.Dataset.from_dict({"text": ["wet"], "label": [-1]}, features)
    splits = {"train": whole.select(range(20, 60)), "validation": whole.select(range(20))}
    ran = compare(datasets.DatasetDict(splits, test=hidden))
    assert ran.rows.filter(part="test").select("text", "label").rows() == toy.notes(60)[:20]
    assert "'test' has no labels" in capsys.readouterr().out
    ran = compare(datasets.DatasetDict(splits, test=whole.select([5])))
    assert dict(ran.rows["part"].value_counts().rows()) == {"train": 40, "dev": 20, "test": 1}
    with pytest.raises(OutdomainError, match="say which to train and test on"):
        compare(datasets.DatasetDict(a=whole, b=whole))


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (["a", "b"], {}, "For two lists"),
        ({"text": ["a"], "label": []}, {}, "'label' has 0"),
        (NOTES[:0], {}, "no rows"),
        (pd.concat([NOTES, NOTES], axis=1), {}, "Several columns are called"),
        (NOTES, {"lable": "x"}, "Did you mean 'label'"),
        (NOTES, {"label": NOTES["label"]}, "name of a column"),
        (NOTES, {"models": [object()]}, "as in a config"),
        (NOTES, {"split": "groupd"}, "^split: .* Did you mean 'grouped'"),
        (NOTES, {"also_test_on": NOTES}, "Give each further table a name"),
        ("absent.csv", {}, "relative to the working directory"),
    ],
)
def test_mistakes_are_named_with_their_fix(compare, data, settings, message):
    with pytest.raises(OutdomainError, match=message):
        compare(data, **settings)


def test_a_job_s_error_does_not_name_the_file_that_a_frame_was_saved_in(monkeypatch):
    monkeypatch.setattr(process, "run", lambda path, config, *_: read_corpus(config.tasks["task"].corpus))
    with pytest.raises(OutdomainError, match=r"^table has no column 'site'"):
        outdomain.compare(NOTES, group="site")


def test_a_call_builds_on_the_last_and_leaves_its_results(compare):
    first, second = compare(NOTES, models=["nb"]), compare(NOTES, models=["svm"])
    assert (first.folder / "report.html").read_text() == "nb" and (second.folder / "nb").exists()
    assert compare(NOTES.copy(), models=["nb"]).folder == first.folder
    assert not (compare(NOTES[1:], models=["svm"]).folder / "nb").exists()


def test_a_named_folder_is_replaced_only_when_that_is_asked_for(compare):
    for _ in range(2):
        assert compare(NOTES, models=["nb"], results="out").folder == Path("out").absolute()
    with pytest.raises(OutdomainError, match="replace=True"):
        compare(NOTES, models=["svm"], results="out")
    compare(NOTES, models=["svm"], results="out", replace=True)
    Path("out/report.html").write_text("from the command line")
    with pytest.raises(OutdomainError, match="replace=True"):
        compare(NOTES, models=["svm"], results="out")


def test_in_a_jupyter_kernel(tmp_path):
    pl.DataFrame(toy.notes(120), ["body", "label"], orient="row").write_csv(tmp_path / "notes.csv")
    manager, client = start_new_kernel(cwd=Path.cwd())

    def cell(code):
        said = []
        reply = client.execute_interactive(code, output_hook=lambda message: said.append(message["content"]))
        assert reply["content"]["status"] == "ok", reply["content"]["evalue"]
        return "".join(each.get("text", "") for each in said), next(
            (e["data"] for e in said if "data" in e), {}
        )

    try:
        cell(f"import outdomain, pandas; notes = pandas.read_csv({str(tmp_path / 'notes.csv')!r})")
        cell("notes['label'] = notes['label'].map({'leak': 10, 'power': 2, 'wear': 3})")
        keys = {"text": "body", "models": {"a+b": {"preset": "tfidf"}}, "test_share": 0.3}
        call = (
            f"outdomain.compare(notes, vectors='../notes.csv', **{keys})"  # a path from the kernel's folder
        )
        printed, shown = cell(f"result = {call}; result")
        assert (
            "Training and testing" in printed and "a+b" in shown["text/plain"] and "a+b" in shown["text/html"]
        )
        assert cell("result.model.predict(['a wet puddle'])")[1]["text/plain"] == "[10]"
        assert (
            cell("result.leaderboard.filter(metric='accuracy')['value'].item() > 0.9")[1]["text/plain"]
            == "True"
        )
        printed, again = cell(call)
        assert "Training" not in printed and again == shown
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert not list(Path.cwd().iterdir())
