"""`init` on another tool's export gives the documents and the split of the same data as a clean CSV."""

import json

import pytest
from cli import exports
from toy import notes, write_csv

from outdomain.config import load_config
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError
from outdomain.home import bundle
from outdomain.pipeline.tracking import Tracker

ROWS = notes(90)
PARTS = {"train": ROWS[:54], "dev": ROWS[54:72], "test": ROWS[72:]}


@pytest.fixture
def init(outdomain, here):
    def call(data, *options):
        ran = outdomain("init", str(data), "--force", *options)
        assert ran.error is None
        (ran.task,) = load_config("config.yaml").tasks.values()
        documents = read_corpus(ran.task.corpus)[0]
        split = documents.join(split_documents(documents, ran.task.splitting), "id", maintain_order="left")
        ran.rows = documents.select("text", "label").rows()
        ran.result = split.select("text", "label", "group", "time", "fold", "part_right").rows()
        return ran

    return call


@pytest.fixture
def folder(here):
    (here / "export").mkdir()
    return here / "export"


@pytest.fixture
def clean(init, here):
    def result(data):
        (here / "clean").mkdir()
        for part, rows in (data if isinstance(data, dict) else {"all": data}).items():
            write_csv(here / "clean" / f"{part}.csv", rows)
        return init("clean" if isinstance(data, dict) else "clean/all.csv").result

    return result


@pytest.mark.parametrize("export", exports.WHOLE + exports.SPLIT, ids=lambda export: export.__name__)
def test_an_export_gives_the_result_of_a_clean_csv(init, clean, folder, export):
    data = PARTS if export in exports.SPLIT else ROWS
    ran = init(export(folder, data))
    assert ran.rows == ROWS
    assert ran.result == clean(data)


def test_a_named_text_column_reaches_the_config(init, folder):
    task = init(exports.hub(folder, PARTS, below=""), "--text", "sentence").task
    assert (task.text, task.splitting.kind) == ("sentence", "given")


@pytest.mark.parametrize("embedded", [True, False])
def test_the_development_part_stands_in_for_a_test_part_of_minus_ones(init, clean, folder, embedded):
    exports.hub(folder, PARTS | {"test": [(text, None) for text, _ in PARTS["test"]]}, embedded)
    ran, (documents, findings) = init(folder), read_corpus(Corpus(data=folder, text="sentence"))
    assert ran.rows == documents.select("text", "label").rows()
    assert documents["part"].to_list() == ["train"] * 54 + ["test"] * 18
    assert len(findings.labels) == len({label for _, label in ROWS})
    if embedded:
        assert ran.result == clean({"train": PARTS["train"], "test": PARTS["dev"]})


def test_with_no_other_part_the_training_rows_are_split(init, clean, folder):
    exports.hub(folder, {"train": ROWS, "test": [("a hidden one", None)]})
    assert init(folder).result == clean(ROWS)


def test_a_folder_of_unlabelled_texts_is_no_class(init, folder):
    parts = {"train": [*ROWS[:60], *((f"spare {n}", "unsup") for n in range(9))], "test": ROWS[60:]}
    for part, rows in parts.items():
        for number, (text, label) in enumerate(rows):
            exports.write(folder / part / label / f"{number}_7.txt", text)
    ran = init(folder)
    assert sorted(ran.rows) == sorted(ROWS)
    assert "Skipped 9 (unlabelled)" in ran.err and "Check:" not in ran.err


@pytest.mark.parametrize(
    ("labels", "kept"), [("-1 0 1", 3), ("-1 1", 2), ("-1 good bad", 2), ("sup unsup", 2)]
)
def test_minus_one_is_a_class_among_numbers(read, labels, kept):
    assert len(read("text,label\n" + "".join(f"a,{label}\n" for label in labels.split()))[0]) == kept


def test_rejected_answers_are_left_out_unless_the_config_keeps_them(init, folder):
    path = exports.prodigy(folder, ROWS)
    assert init(path).task.where == {"answer": ("accept",)}
    assert read_corpus(Corpus(data=path))[0].select("text", "label").rows() == ROWS
    assert read_corpus(Corpus(data=path, where={}))[1].labels["wrong"] == 30


def test_a_slip_among_the_answers_lets_no_rejected_row_in(read):
    rows = "text,label,answer\n" + "a,x,accept\nb,y,reject\n" * 10 + "c,x,Accept.\nd,y,acept\n"
    assert read(rows)[1].labels == {"x": 11}


@pytest.mark.parametrize(
    ("names", "given", "parts"),
    [
        ("train_0 train_1 test", ".", {"train": "train_0 train_1", "test": "test"}),
        ("a_train a_eval a_test notes", ".", {"train": "a_train", "dev": "a_eval", "test": "a_test"}),
        ("train dev", ".", {"train": "train", "test": "dev"}),
        ("train_1 test_1 train_2 test_2", "train_2.csv", {"train": "train_2", "test": "test_2"}),
        ("train_1 test_1 train_2 test_2", ".", None),
        ("en/train en/test de/train de/test", ".", None),
    ],
)
def test_parts_are_found_by_name_and_folds_are_not_joined(init, folder, names, given, parts):
    for number, name in enumerate(names.split()):
        exports.write(folder / f"{name}.csv", "")
        write_csv(folder / f"{name}.csv", ROWS[20 * number :][:20])
    ran = init(folder / given)
    if parts:
        found = {
            part: paths if isinstance(paths, tuple) else [paths] for part, paths in ran.task.parts.items()
        }
        assert {part: " ".join(path.stem for path in paths) for part, paths in found.items()} == parts
    else:
        assert "may be parts, but were pooled" in ran.err


def test_where_one_label_was_offered_the_answer_is_the_class(init, folder):
    answers = [(text, ("accept", "reject", "ignore")[n % 3]) for n, (text, _) in enumerate(ROWS)]
    path = exports.json_lines(
        folder / "a.jsonl", ({"text": t, "label": "URGENT", "answer": a} for t, a in answers)
    )
    assert init(path).rows == [row for row in answers if row[1] != "ignore"]


@pytest.mark.parametrize("header", [None, ("class", "title", "body"), ("Label", "Subject", "Text")])
def test_a_title_and_a_body_are_both_used(init, clean, folder, header):
    cells = [(label, f"Fault number {n}" * bool(n % 9), text) for n, (text, label) in enumerate(ROWS, 1)]
    write_csv(folder / "a.csv", *((cells, header) if header else (cells[1:], cells[0])))
    assert init(folder / "a.csv").result == clean(
        [(f"{t}\n{body}".strip(), label) for label, t, body in cells]
    )


def test_text_that_is_left_out_is_named(init, folder):
    write_csv(
        folder / "a.csv",
        [(*row, f"We replaced part {n}") for n, row in enumerate(ROWS)],
        ("text", "label", "reply"),
    )
    assert "Text in 'reply' is left out" in init(folder / "a.csv").err
    assert init(folder / "a.csv", "--text", "text", "--text", "reply").task.text == ("text", "reply")


def test_nested_groups_and_dates_are_proposed(init, outdomain, folder):
    tasks = [exports.label_studio_task(number, text, [label]) for number, (text, label) in enumerate(ROWS)]
    for number, task in enumerate(tasks):
        task["data"] |= {
            "site": f"plant {number // 9}",
            "opened": f"{2000 + number // 3}-01-15",
            "category": number % 2,
        }
    path = exports.write(folder / "a.json", json.dumps(tasks, indent=2))
    task, label = init(path).task, "annotations.0.result.0.value.choices"
    assert (task.text, task.label, task.group, task.time) == ("data.text", label, "data.site", "data.opened")
    assert json.loads(outdomain("inspect", str(path), "--json").out)["columns"]["label"] == label


def test_answers_to_two_questions_are_not_mixed(init, folder):
    tasks = [exports.label_studio_task(number, text, [label]) for number, (text, label) in enumerate(ROWS)]
    for number, task in enumerate(tasks[5:]):
        other = {"from_name": "urgency", "value": {"choices": [f"level {number % 7}"]}}
        task["annotations"][0]["result"].insert(number % 2, other)
    ran = init(exports.write(folder / "a.json", json.dumps(tasks)))
    assert ran.rows == ROWS
    assert "could also be 'annotations.0.result.from_name=urgency.value.choices'" in ran.err


def test_neither_a_file_name_nor_an_id_is_guessed_to_be_the_label(outdomain, here):
    rows = [(text, f"upload {n % 3}.csv", n % 4) for n, (text, _) in enumerate(ROWS)]
    write_csv(here / "a.csv", rows, ("text", "origin", "batch_id"))
    assert "Cannot tell the label column" in outdomain("init", "a.csv").error


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train_text.txt": "a\nb\nc", "train_labels.txt": "x\ny"}, "has 3 lines and train_labels.txt has 2"),
        ({"train_text.txt": "a\nb", "train_labels.txt": "x\ny\nz"}, "has 2 lines and train_labels.txt has 3"),
        ({"tweets.txt": "a\nb", "labels.txt": "x\ny"}, "'labels', 'tweets' would become the classes"),
        ({"part-0.csv": "text,kind\na,x", "part-1.csv": "text,kind\nb,y"}, "would become the classes"),
    ],
)
def test_files_that_are_not_classes_are_refused(folder, files, message):
    for name, content in files.items():
        exports.write(folder / name, content)
    with pytest.raises(OutdomainError, match=message):
        read_corpus(Corpus(data=folder))


@pytest.mark.parametrize(
    "names", [("training", "testing", "billing"), ("train", "bus"), ("1", "2"), ("data", "legal")]
)
def test_classes_that_sound_like_parts_stay_classes(folder, names):
    for name in names:
        exports.write(folder / f"{name}.txt", "one text")
    assert set(read_corpus(Corpus(data=folder))[1].labels) == set(names)


SETS = [(text, sorted({label, ROWS[n // 2][1]})) for n, (text, label) in enumerate(ROWS)]
NAMES = sorted({name for _, names in SETS for name in names})


def indicators(folder):
    write_csv(
        folder / "a.csv", [(t, *(int(name in own) for name in NAMES)) for t, own in SETS], ("text", *NAMES)
    )
    return folder / "a.csv"


@pytest.mark.parametrize(
    "export",
    [
        indicators,
        lambda folder: exports.write(
            folder / "a.tsv", "text\ttags\n" + "".join(f"{t}\t{'#'.join(own)}\n" for t, own in SETS)
        ),
        lambda folder: exports.fasttext(folder, [(text, " __label__".join(own)) for text, own in SETS]),
        lambda folder: exports.json_lines(
            folder / "a.jsonl", ({"text": t, "cats": {n: float(n in own) for n in NAMES}} for t, own in SETS)
        ),
        lambda folder: exports.json_lines(
            folder / "a.json",
            (exports.label_studio_task(n, *row) for n, row in enumerate([*SETS, ("not seen yet", None)])),
        ),
    ],
)
def test_several_labels_in_a_row_are_recognised(init, outdomain, folder, export):
    assert init(export(folder)).rows == SETS
    shown = outdomain("inspect", "config.yaml").out.splitlines()
    for name in NAMES:
        own = [text for text, names in SETS if name in names]
        assert any(line.split()[:4] == [str(len(own)), name, *own[0].split()[:2]] for line in shown)


def test_tasks_that_a_later_export_adds_unread_are_not_rows_with_no_label(init, outdomain, folder):
    tasks = [exports.label_studio_task(n, *row) for n, row in enumerate([*SETS, ("nothing wrong", [])])]
    for task in tasks:
        task["data"]["title"] = f"part-{task['id']}"
    ran = init(path := exports.write(folder / "a.json", json.dumps(tasks)))
    assert "1 row will be learned as having none" in ran.err
    assert "Text in 'data.title' is left out" in ran.err
    assert "Did you mean 'data.title'?" in outdomain("inspect", str(path), "--text", "title").error
    exports.write(path, json.dumps([*tasks, exports.label_studio_task(900, "not seen yet", None)]))
    for where in (ran.task.where, None):
        assert read_corpus(ran.task.corpus.model_copy(update={"where": where}))[1].rows == len(tasks)
    for task in tasks:
        del task["annotations"][0]["was_cancelled"]
    exports.write(path, json.dumps(tasks))
    assert read_corpus(ran.task.corpus.model_copy(update={"where": None}))[1].rows == len(tasks)


@pytest.mark.parametrize(
    ("name", "counts"), [("val_labels.txt", True), ("mapping.txt", True), ("README.md", False)]
)
def test_the_files_beside_the_data_decide_a_rerun(folder, name, counts):
    settings = {"corpus": Corpus(data=exports.tweet_eval(folder, PARTS))}

    def digest():
        return Tracker(None, {}).described(bundle() / "workflow/scripts/read.py", settings).digest

    before = digest()
    exports.write(folder / name, "0\tanother")
    assert (digest() != before) == counts


def test_the_caches_of_a_dataset_that_was_loaded_again_are_not_rows(init, folder):
    import datasets

    loaded = datasets.load_from_disk(exports.saved_to_disk(folder.parent.parent / "saved", PARTS))
    loaded.map(lambda row: {"length": len(row["sentence"])}).shuffle(0)
    ran = init("../saved")
    assert ran.rows == ROWS
    assert "Skipped 6 (cache of a saved dataset)" in ran.err


def test_a_further_split_of_a_saved_dataset_is_left_out(init, folder):
    ran = init(exports.saved_to_disk(folder, PARTS | {"unsupervised": [("a spare one", None)]}))
    assert (ran.rows, ran.task.splitting.kind) == (ROWS, "given")
    assert "(table beside the parts): unsupervised" in ran.err


def test_a_mapping_may_have_more_columns_and_serve_several_folders(init, folder):
    mapping = exports.tweet_eval(folder / "pumps", PARTS) / "mapping.txt"
    lines = mapping.replace(folder / "mapping.txt").read_text().splitlines()
    exports.write(folder / "mapping.txt", "".join(f"{line}\t_a_description_\t\n" for line in lines))
    assert init(folder / "pumps").rows == ROWS


def test_folders_of_paired_files_are_not_classes(outdomain, folder):
    for topic in ("pumps", "belts"):
        exports.paired(folder / topic, ROWS)
    assert "belts/train_labels.txt holds the labels of train_text.txt" in outdomain("init", folder).error


def test_a_line_that_speaks_of_texts_and_labels_is_no_header(init, folder):
    rows = [("the label of this textbook is torn", ROWS[0][1]), *ROWS]
    assert init(exports.paired(folder, rows)).rows == rows


@pytest.mark.parametrize("several", [False, True])
def test_a_file_for_each_annotator_gives_each_text_once(init, folder, several):
    rows = SETS if several else [(text, [label]) for text, label in ROWS]
    for name, own in {"admin": (), "ann": range(45), "bob": range(45, 90)}.items():
        records = (
            {"id": n, "text": text, "label": labels if n in own else [], "Comments": []}
            for n, (text, labels) in enumerate(rows)
        )
        exports.json_lines(folder / f"{name}.jsonl", records)
    ran = init(folder)
    assert ran.rows == (SETS if several else ROWS)
    assert "Skipped 180 (unlabelled)" in ran.err and "names of the files" not in ran.err


def test_label_studios_short_export_keeps_the_rows_with_one_label(init, folder):
    records = [{"text": text, "fault": {"choices": own} if own[1:] else own[0]} for text, own in SETS]
    assert init(exports.write(folder / "a.json", json.dumps(records))).rows == SETS


def test_a_separator_is_spelt_as_an_option(outdomain, folder):
    write_csv(folder / "train.csv", ROWS[:60])
    write_csv(folder / "test.csv", [(text, "|".join(own)) for text, own in SETS[60:]])
    assert '`--multi-label "|"`' in outdomain("init", folder).error
