"""`check`, `evaluate` and the trust that `predict` adds, as commands and as methods."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import toy
from cli.exports import label_studio_task
from shipped import CLASSES, HEADER, ship, tickets
from sklearn import metrics as oracle
from sklearn.preprocessing import MultiLabelBinarizer
from toy import write_csv

from outdomain import OutdomainError, load_model
from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment import inputs, shift
from outdomain.classifiers.deployment.judging import Judge
from outdomain.classifiers.learners.transformer.settings import Transformer

TRAINING, FRESH, UNSEEN = tickets(1200, range(4), 0), tickets(600, range(4), 1), tickets(600, [7], 2)
FOREIGN = [(f"Μια μακριά πρόταση {'αβγδεζηθ'[n % 8] * (2 + n // 8)} χωρίς νόημα",) for n in range(40)]


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    return ship(tmp_path_factory.mktemp("run"), TRAINING)


@pytest.fixture(scope="module")
def model(final):
    return load_model(final)


def accuracy(model, rows):
    texts, labels, _ = zip(*rows, strict=True)
    return oracle.accuracy_score(labels, model.predict(texts))


def holds(figure, share):
    return figure["low"] <= share <= figure["high"]


def test_check_tells_a_new_source_from_known_ones_and_guesses_both_accuracies(outdomain, here, final, model):
    assert accuracy(model, FRESH) > accuracy(model, UNSEEN) + 0.1
    one_site = [row for row in FRESH if row[2] == "site 1"]
    for rows, shifted in ((FRESH, False), (one_site, False), (FRESH * 8, False), (UNSEEN, True)):
        write_csv(here / "new.csv", [row[:1] for row in rows], ["text"])
        found = json.loads(outdomain("check", final, "new.csv", "--json").out)
        assert (found["rows"], found["shifted"], found["trained_on"]) == (len(rows), shifted, 0)
        assert abs(found["accuracy"]["value"] - accuracy(model, rows)) < 0.05
        assert holds(found["accuracy"], accuracy(model, rows))
        assert found["accuracy"]["high"] - found["accuracy"]["low"] < 0.25
        for name in CLASSES:
            assert holds(found["classes"][name], np.mean([row[1] == name for row in rows]))
    new = {word for row in UNSEEN for word in row[0].split()} - {
        w for row in TRAINING for w in row[0].split()
    }
    assert {each["word"] for each in found["words"]["commoner"]} == new


def test_the_size_of_a_batch_changes_nothing(model, monkeypatch):
    texts = [row[0] for row in UNSEEN]
    whole = model.check(texts, to_label=20)
    monkeypatch.setattr(inputs, "CHUNK", 250)
    pieces = model.check(texts, to_label=20)
    assert pieces.accuracy.model_dump() == pytest.approx(whole.accuracy.model_dump())
    assert [each.row for each in pieces.examples] == [each.row for each in whole.examples]
    assert pieces.words == whole.words
    assert pieces.sheet.equals(whole.sheet)


def test_an_empty_file_one_row_and_another_language_get_a_clear_answer(outdomain, here, final):
    for command in ("check", "evaluate"):
        for content, said in (
            ("", "is empty"),
            ("text,queue\n", "has no"),
            ("text,queue\n ,fault\n", "has no"),
        ):
            Path("new.csv").write_text(content)
            assert said in outdomain(command, final, "new.csv").error
    write_csv(here / "new.csv", FRESH[:1], HEADER)
    assert "Too few rows" in outdomain("check", final, "new.csv").out
    assert "few rows say little" in outdomain("evaluate", final, "new.csv").out
    for rows in ([], [("",)], [("???",)]):
        write_csv(here / "new.csv", rows, ["text"])
        outdomain("predict", final, "new.csv", "-o", "out.csv", "--accuracy", "0.9", "--explain")
        assert pl.read_csv("out.csv")["review"].to_list() == [True] * len(rows)
    assert "1 row" in outdomain("check", final, "new.csv").out
    write_csv(here / "new.csv", FOREIGN, ["text"])
    assert "cannot be trusted" in outdomain("check", final, "new.csv").out
    found = json.loads(outdomain("check", final, "new.csv", "--json").out)
    assert found["shifted"]
    assert found["unfamiliar"] > 0.9
    assert found["accuracy"]["low"] < 0.1
    outdomain("predict", final, "new.csv", "-o", "out.csv", "--accuracy", "0.5")
    assert pl.read_csv("out.csv")["review"].mean() > 0.8


def test_the_rows_that_are_not_marked_reach_the_accuracy(outdomain, here, final):
    write_csv(here / "new.csv", [("", "fault", ""), *UNSEEN], HEADER)
    said = outdomain("predict", final, "new.csv", "-o", "out.csv", "--accuracy", "0.95").out
    rows = pl.read_csv("out.csv")
    assert rows.columns[-4:] == ["confidence", "novelty", "review", "skipped"]
    assert rows.row(0)[-4:] == (None, None, True, "empty text")
    assert f"{rows['review'].sum()} rows" in said
    kept = rows.filter(~pl.col("review"))
    assert len(kept) > 150
    assert (kept["predicted"] == kept["queue"]).mean() >= 0.94
    assert all(rows[name].is_between(0, 1).all() for name in ("confidence", "novelty"))
    assert "cannot be met" in outdomain("predict", final, "new.csv", "-o", "out.csv", "--accuracy", "1").out
    assert pl.read_csv("out.csv")["review"].all()
    assert "write 0.95" in outdomain("predict", final, "new.csv", "-o", "out.csv", "--accuracy", "95").error
    outdomain("predict", final, "new.csv", "-o", "out.csv", "--plain")
    assert pl.read_csv("out.csv").columns[-2:] == ["score_login", "skipped"]


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "xlsx", "jsonl", "parquet"])
def test_only_an_earlier_output_is_replaced(outdomain, here, final, suffix):
    write_csv(here / "new.csv", FRESH[:30], HEADER)
    predict, check = (
        ("predict", final, "new.csv"),
        ("check", final, "new.csv", "--to-label", 5, "--label", "to"),
    )
    for command, other, name in ((predict, check, f"a.{suffix}"), (check, predict, f"b.{suffix}")):
        assert [outdomain(*command, "-o", name).error for _ in range(2)] == [None, None]
        before = Path(name).read_bytes()
        assert "--force" in outdomain(*other, "-o", name).error
        assert Path(name).read_bytes() == before
        Path(name).write_bytes(b"my notes")
        assert "--force" in outdomain(*command, "-o", name).error
        assert outdomain(*command, "-o", name, "--force").error is None


def test_evaluate_agrees_with_scikit_learn_and_counts_what_it_cannot_score(outdomain, here, final, model):
    rows = [(text, f" {label.upper()}", site) for text, label, site in FRESH[:200]]
    rows += [(text, "spam", site) for text, _, site in FRESH[200:205]]
    write_csv(here / "new.csv", [*rows, ("some text", "", ""), ("", "fault", "")], HEADER)
    found = json.loads(outdomain("evaluate", final, "new.csv", "--json").out)
    truth, given = [row[1].strip().lower() for row in rows], model.predict([row[0] for row in rows])
    counts = found["rows"], found["unknown_labels"], found["unlabelled"], found["empty"], found["units"]
    assert counts == (205, {"spam": 5}, 1, 1, "groups")
    assert found["accuracy"]["value"] == pytest.approx(oracle.accuracy_score(truth, given))
    assert found["macro_f1"]["value"] == pytest.approx(oracle.f1_score(truth, given, average="macro"))
    assert found["known_accuracy"]["value"] == pytest.approx(accuracy(model, FRESH[:200]))
    by_class = oracle.classification_report(truth, given, output_dict=True, zero_division=0)
    for name in CLASSES:
        own = [found["classes"][name][metric]["value"] for metric in ("precision", "recall", "f1")]
        assert [*own, found["classes"][name]["rows"]] == pytest.approx(list(by_class[name].values()))
    right = [a == b for a, b, row in zip(truth, given, rows, strict=True) if row[2] == "site 2"]
    assert found["groups"]["site 2"]["accuracy"]["value"] == pytest.approx(np.mean(right))
    assert found["expected"] == model.card.held_out.model_dump(mode="json")
    assert "no class 'spam' (5 rows)" in outdomain("evaluate", final, "new.csv").out
    assert "is one of the model's classes" in outdomain("evaluate", final, "new.csv", "--label", "site").error


def test_a_misspelt_label_is_named_with_the_score_without_it(model):
    texts, labels, _ = map(list, zip(*FRESH[:100], strict=True))
    found = model.evaluate(texts, ["biling", "spam", *labels[2:]])
    assert found.misspelt == {"biling": "billing"}
    assert found.known_score == found.known_accuracy
    assert "Did you mean 'billing' for 'biling'?" in " ".join(str(found).split())

    tuned = pickle.loads(pickle.dumps(model))
    tuned.card = model.card.model_copy(update={"metric": "macro_f1"})
    found = tuned.evaluate(texts, ["biling", "spam", *labels[2:]])
    expected = oracle.f1_score(labels[2:], model.predict(texts[2:]), average="macro")
    assert found.known_score.value == pytest.approx(expected)
    assert f"Without them, macro-F1 is {expected:.1%}" in " ".join(str(found).split())


def test_groups_of_one_row_do_not_crowd_out_the_worst_group(model):
    rows = [*FRESH[:100], *UNSEEN[:50]]
    rows += [(text, "login" if label == "fault" else "fault", text) for text, label, _ in FRESH[100:150]]
    table = str(model.evaluate([dict(zip(HEADER, row, strict=True)) for row in rows])).split("By group")[1]
    sites = {row[2]: accuracy(model, [own for own in rows if own[2] == row[2]]) for row in rows[:101:25]}
    assert table.splitlines()[3].startswith(min(sites, key=sites.get))
    assert all(site in table for site in sites)


def test_rows_that_were_trained_on_are_noticed(model):
    texts, labels, _ = zip(*TRAINING[:200], *UNSEEN[:200], strict=True)
    found = model.evaluate(texts, labels)
    assert found.trained_on == pytest.approx(0.5, abs=0.05)
    assert found.untrained_accuracy.value == pytest.approx(accuracy(model, UNSEEN[:200]), abs=0.02)
    assert "were in training" in str(found)
    assert model.check(texts).trained_on == found.trained_on


def test_a_new_text_that_is_repeated_is_not_taken_for_training_rows(model):
    by_chance = Judge(model).reference.may_know(pl.Series([row[0] for row in FRESH])).argmax()
    texts, labels, _ = zip(*FRESH[:300], *[FRESH[by_chance]] * 100, strict=True)
    assert model.check(texts).trained_on == model.evaluate(texts, labels).trained_on == 0


def test_a_sheet_survives_a_spreadsheet(outdomain, here, final, model):
    write_csv(here / "new.csv", [(row[0], n) for n, row in enumerate(UNSEEN, 1)], ["text", "row"])
    command = ("check", final, "new.csv", "--to-label", 100, "-o", "sheet.xlsx")
    assert "outdomain evaluate" in outdomain(*command).err
    assert "no row with both" in outdomain("evaluate", final, "sheet.xlsx").error
    book = openpyxl.load_workbook("sheet.xlsx")
    header, *lines = map(list, book.active.values)
    (rule,) = book.active.data_validations.dataValidation
    name, cells = rule.formula1.split("!")
    assert "C101" in rule
    assert [cell.value for (cell,) in book[name][cells.replace("$", "")]] == CLASSES
    assert book.active["A2"].alignment.wrap_text
    for number, line in enumerate(lines, 2):
        book.active[f"C{number}"] = UNSEEN[line[3] - 1][1]
    book.save("saved.xlsx")
    assert model.evaluate("saved.xlsx").notes == []
    assert header == ["text", "row (input)", "queue", "row", "stands_for"]
    assert len({line[3] for line in lines}) == 100
    for line in lines:
        line[0], line[2], _ = UNSEEN[line[3] - 1]
        assert line[1] == str(line[3])

    def evaluated(lines):
        Path("filled.csv").write_text("\r\n".join(";".join(map(str, line)) for line in [header, *lines]))
        found = outdomain("evaluate", final, "filled.csv", "--json")
        return found.error or json.loads(found.out)

    whole = evaluated(lines)
    assert whole["sample"] == {"file_rows": 600, "covered": 1}
    assert holds(whole["accuracy"], accuracy(model, UNSEEN))
    # The doubtful rows are the more often chosen, so their plain mean is too low.
    assert accuracy(model, [(line[0], line[2], "") for line in lines]) < whole["accuracy"]["value"] - 0.03
    assert evaluated(sorted(lines))["accuracy"] == pytest.approx(whole["accuracy"])
    half = evaluated([*lines[:50], *([*line[:2], "", *line[3:]] for line in lines[50:])])
    assert (half["rows"], half["unlabelled"], half["sample"]["covered"]) == (50, 50, 1)
    assert holds(half["accuracy"], accuracy(model, UNSEEN))
    assert evaluated(sorted(lines, key=lambda line: line[4])[:50])["sample"]["covered"] < 0.6
    assert "line 3" in evaluated([lines[0], [*lines[1][:4], "oops"]])
    assert "several sheets" in evaluated([*lines, [*lines[0][:4], "band 1 of 8: 3 of 70 rows"]])
    assert "--force" in outdomain(*command[:-1], "filled.csv").error


def test_lines_and_folders_are_read_too(outdomain, here, final, model):
    Path("lines.txt").write_text("\n".join(row[0] for row in FRESH[:40]))
    outdomain("check", final, "lines.txt", "--to-label", 100, "-o", "sheet.csv")
    sheet = pl.read_csv("sheet.csv")
    labels = pl.Series("label", [FRESH[row - 1][1] for row in sheet["row"]])  # beside the empty `queue`
    assert model.evaluate(sheet.with_columns(labels)).accuracy.value == pytest.approx(
        accuracy(model, FRESH[:40])
    )
    sheet.clone().insert_column(1, labels).write_csv("sheet.csv")
    assert "--force" in outdomain("check", final, "lines.txt", "--to-label", 100, "-o", "sheet.csv").error
    for number, (text, label, _) in enumerate(FRESH[:40]):
        (here / "texts" / label.title()).mkdir(parents=True, exist_ok=True)
        (here / "texts" / label.title() / f"{number}.txt").write_text(text)
    assert model.evaluate("texts").accuracy.value == pytest.approx(accuracy(model, FRESH[:40]))
    assert model.check("texts").rows == 40
    (here / "tables").mkdir()
    for name, rows in (("a", FRESH[:20]), ("b", FRESH[20:40])):
        write_csv(here / f"tables/{name}.csv", rows, ("body", *HEADER[1:]))
    found = outdomain("evaluate", final, "tables", "--text", "body", "--label", "queue", "--json")
    assert json.loads(found.out)["accuracy"]["value"] == pytest.approx(accuracy(model, FRESH[:40]))


def test_python_takes_a_path_a_list_or_a_frame(tmp_path, model):
    path = write_csv(tmp_path / "new.csv", UNSEEN[:150], HEADER)
    frame, model = pl.read_csv(path), pickle.loads(pickle.dumps(model))
    checks = [model.check(data) for data in (path, frame, pd.read_csv(path), frame["text"].to_list())]
    found = [model.evaluate(data) for data in (str(path), frame, pd.read_csv(path))]
    checks.append(model.check(frame.to_dicts()))
    found += [model.evaluate(data, frame["queue"]) for data in (frame["text"], frame.with_columns(queue=0))]
    found.append(model.evaluate(frame.to_dicts()))
    assert all(each.accuracy == checks[0].accuracy for each in checks)
    assert all(each.accuracy == found[0].accuracy for each in found)
    sheet = model.check(frame, to_label=40).sheet
    assert model.evaluate(sheet).sample.file_rows == 150
    page = model.check(["<script>alert(1)</script> χωρίς νόημα"])._repr_html_()
    assert "&lt;script" in page
    assert "<script" not in page
    assert "By class" in found[0]._repr_html_()
    for data, said in (
        ("one text", "in a list"),
        ([], "no text"),
        (7, "not a int"),
        ({"a": [1], "b": [2]}, "'a'"),
    ):
        with pytest.raises(OutdomainError, match=said):
            model.check(data)
    with pytest.raises(OutdomainError, match="Did you mean 'label'"):
        model.check(frame, lable="queue")
    with pytest.raises(OutdomainError, match="`header`: give"):
        model.check(path, header="perhaps")
    with pytest.raises(OutdomainError, match="list of labels"):
        model.evaluate(["one text"], 1)


def test_other_models_predict_and_evaluate_and_say_what_to_use(outdomain, here, final):
    write_csv(here / "new.csv", FRESH[:30], HEADER)
    fold = final.parents[1] / "models/task/tfidf/seed-0/fold-0"
    assert f"Use {final}" in outdomain("check", fold, "new.csv").error
    assert f"Use {final}" in outdomain("predict", fold, "new.csv", "-o", "a.csv", "--accuracy", "0.9").error
    assert f"Use {final}" in outdomain("predict", fold, "new.csv", "-o", "a.csv").err
    assert pl.read_csv("a.csv").columns[-1] == "score_login"
    assert json.loads(outdomain("evaluate", fold, "new.csv", "--json").out)["rows"] == 30

    zipfile.ZipFile(Path(__file__).parents[1] / "classifiers/format-1-0.2.0.zip").extractall("old")
    old = next(card.parent for card in sorted(Path("old").rglob("model.json")) if "tfidf" in str(card.parent))
    write_csv(here / "new.csv", toy.notes(30, seed=4))
    assert json.loads(outdomain("evaluate", old, "new.csv", "--json").out)["accuracy"]["value"] > 0.9
    assert "Run `outdomain run`" in outdomain("check", old, "new.csv").error
    outdomain("predict", old, "new.csv", "-o", "old.csv")
    assert "confidence" not in (labelled := pl.read_csv("old.csv")).columns
    assert labelled["predicted"].to_list() == load_model(old).predict(labelled["text"])


def test_without_text_no_word_is_kept_or_shown_and_without_groups_the_guess_is_weaker(tmp_path, final):
    assert json.loads((final / "reference.json").read_text())["common_words"]
    folder = ship(tmp_path, TRAINING[:400], folds=None, text=False, group=False)
    words = {word for row in TRAINING + UNSEEN for word in row[0].split()}
    assert not json.loads((folder / "reference.json").read_text())["common_words"]
    found = load_model(folder).check([row[0] for row in UNSEEN])
    assert found.shifted
    assert found.examples
    assert "weaker" in str(found)
    for shown in (str(found), found._repr_html_(), json.dumps(found.as_dict())):
        assert not any(
            f"{quote}{word}" in shown for word in words for quote in (" ", '"', "'") if len(word) > 5
        )
    assert all(each.text is None for each in found.examples)
    assert found.words is None


def test_several_labels_a_row(outdomain, here, tmp_path):
    rows, new = ([(text, "#".join(own)) for text, own in toy.tagged_notes(200, seed)] for seed in (0, 1))
    new[:20] = [(text, "leak#rust") for text, _ in new[:20]]
    final = ship(tmp_path, rows, ("text", "tags"), folds=None, label="tags", group=False, multi_label="#")
    write_csv(here / "new.csv", new, ("text", "tags"))
    given = load_model(final).predict([row[0] for row in new])
    outdomain("predict", final, "new.csv", "-o", "out.jsonl", "--accuracy", "0.8")
    assert pl.read_ndjson("out.jsonl")["predicted"].to_list() == list(map("#".join, given))
    found = json.loads(outdomain("evaluate", final, "new.csv", "--json").out)
    binarised = MultiLabelBinarizer().fit_transform(
        [*(filter(None, row[1].split("#")) for row in new), *given]
    )
    for kind in ("micro", "macro"):
        expected = oracle.f1_score(*np.split(binarised, 2), average=kind, zero_division=0)
        assert found[f"{kind}_f1"]["value"] == pytest.approx(expected)
    assert (found["rows"], found["unknown_labels"]) == (200, {"rust": 20})
    for separator in ("; ", ",", "\n", " | "):
        write_csv(
            here / "typed.csv", [(t, own.replace("#", separator)) for t, own in new[20:]], ("text", "tags")
        )
        typed = load_model(final).evaluate("typed.csv")
        expected = oracle.f1_score(*(half[20:] for half in np.split(binarised, 2)), average="micro")
        assert (typed.unknown_labels, typed.micro_f1.value) == ({}, pytest.approx(expected))
    tasks = [label_studio_task(n, text, own.split("#")) for n, (text, own) in enumerate(new[:20])]
    tasks.append(label_studio_task(20, "not seen yet", None))
    label = "annotations.0.result.0.value.choices"
    assert load_model(final).evaluate(tasks, text="data.text", label=label).rows == 20
    for number, (text, own) in enumerate(toy.notes(12)):
        (here / "texts" / own).mkdir(parents=True, exist_ok=True)
        (here / "texts" / own / f"{number}.txt").write_text(text)
    assert load_model(final).evaluate("texts").classes["leak"].rows == 4
    checked = json.loads(outdomain("check", final, "new.csv", "--json").out)
    assert not checked["shifted"]
    assert holds(checked["classes"]["wear"], np.mean(["wear" in each for each in given]))


def test_copies_of_a_text_do_not_narrow_the_interval_of_a_group(model):
    rows = [dict(zip(HEADER, row, strict=True)) for row in FRESH[:80]]
    once, often = (model.evaluate(rows * times).groups["site 1"].accuracy for times in (1, 20))
    assert often.high - often.low > 0.8 * (once.high - once.low)
    assert model.evaluate(rows[:1] * 200).accuracy.low == 0


def test_a_class_called_minus_one_is_scored_however_it_is_written(tmp_path):
    numbers = dict(zip(CLASSES, ("-1", "0", "1"), strict=True))
    rows = [(text, numbers[label], site) for text, label, site in TRAINING[:200]]
    model = load_model(ship(tmp_path, rows, folds=None, group=False))
    found = model.evaluate(
        write_csv(tmp_path / "new.csv", [(row[0], f"{numbers[row[1]]}.0") for row in FRESH[:30]])
    )
    assert (found.rows, found.unlabelled, found.unknown_labels) == (30, 0, {})


def test_a_low_score_with_a_wide_interval_is_not_said_to_agree_with_the_run(model):
    rows = [
        {"text": text, "queue": label if site == "site 0" else "fault", "site": site}
        for text, label, site in FRESH
        if site in ("site 0", "site 1")
    ]
    assert "well below the prediction" in " ".join(str(model.evaluate(rows)).split())
    assert "clearly below the prediction." in " ".join(str(model.evaluate(rows, group=False)).split())


def test_check_points_out_a_class_whose_share_has_moved(tmp_path):
    known, new = (
        [[row for row in rows if (row[1] == "login") == side] for side in (False, True)]
        for rows in (TRAINING, FRESH)
    )
    model = load_model(ship(tmp_path, known[0] + known[1][:12]))
    assert not model.check([row[0] for row in new[0]]).moved
    found = model.check([row[0] for row in new[0][:330] + new[1][:100]])
    assert "'login' from 1.5% to about" in " ".join(str(found).split())


def test_among_many_classes_a_share_does_not_move_by_luck():
    share = HeldOutFigure(value=0.05, low=0.015, high=0.1)
    assert not shift.has_moved(share, 1 / 77, 100, 77)
    assert shift.has_moved(share, 1 / 77, 1000, 77)


def test_a_fine_tuned_final_model_checks_evaluates_and_predicts(outdomain, here, tmp_path, capsys):
    import checkpoints

    source = checkpoints.build("bert", tmp_path / "bert", [row[0] for row in TRAINING[:240]])
    bert = Transformer(checkpoint=str(source), epochs=2, learning_rate=3e-3)
    final = ship(tmp_path, TRAINING[:240], models={"bert": bert}, folds=2)
    capsys.readouterr()  # training prints a line for its log
    write_csv(here / "new.csv", FRESH[:60], HEADER)
    right = accuracy(load_model(final), FRESH[:60])
    assert holds(json.loads(outdomain("check", final, "new.csv", "--json").out)["accuracy"], right)
    found = json.loads(outdomain("evaluate", final, "new.csv", "--json").out)
    assert found["accuracy"]["value"] == pytest.approx(right)
    outdomain("predict", final, "new.csv", "-o", "out.csv", "--accuracy", "0.8", "--explain")
    assert pl.read_csv("out.csv").columns[-4:] == ["confidence", "novelty", "review", "explanation"]
