"""`predict` reads a file as the model's own was read, and writes over nothing that the model needs."""

import json

import polars as pl
import pytest
from toy import notes

from outdomain import load_model
from outdomain.classifiers.settings import Network, Tfidf
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus
from outdomain.files import OUTDATED

ROWS = notes(60)
NEW = notes(9, seed=1)
LABELS = [label for _, label in NEW]


def lines(template, rows, header=None):
    cells = (template.format(text=text, label=label, day=day + 1) for day, (text, label) in enumerate(rows))
    return "\n".join([*filter(None, [header]), *cells]) + "\n"


def train(here, content, learner=None, name="train.csv", **settings):
    (here / name).write_bytes(content.encode(settings.get("encoding", "utf-8")))
    (here / "model").mkdir()
    documents, read = read_corpus(Corpus(data=here / name, **settings))
    train_models(learner or Tfidf(), make_training(documents[:45], documents[45:]), {0: here / "model"}, read)


@pytest.fixture
def predict(outdomain, here):
    def call(content, *options, encoding="utf-8"):
        (here / "new.csv").write_bytes(content.encode(encoding))
        ran = outdomain("predict", "model", "new.csv", "-o", "out.parquet", *options)
        ran.table = None if ran.error else pl.read_parquet("out.parquet")
        return ran

    return call


@pytest.mark.parametrize("settings", [{}, {"header": False}])
@pytest.mark.parametrize(
    ("header", "template", "column"),
    [
        ("text,date", "{text},2026-03-0{day}", "text"),
        ("Body,date", "{text},2026-03-0{day}", "Body"),
        (None, "{label},{text}", "column 2"),
        ("fault seen,date", "{text},2026-03-0{day}", None),
    ],
)
def test_a_columns_number_counts_only_in_a_file_without_a_header(
    here, predict, settings, header, template, column
):
    train(here, lines("{label},{text}", ROWS), text="2", label="1", **settings)
    ran = predict(lines(template, NEW, header))
    if column:
        assert ran.table["predicted"].to_list() == LABELS and f"'{column}'" in ran.out
    else:
        assert "Set `--text`" in ran.error


@pytest.mark.parametrize("header", ["label,Befund", "0,1"])
def test_a_column_that_was_given_by_number_is_found_again(here, predict, header):
    train(here, lines("{label},{text}", ROWS, header), text="2", label="1")
    again = lines("{text},{day}", NEW, "Befund,id") if "Befund" in header else lines("x,{text}", NEW, header)
    assert predict(again).table["predicted"].to_list() == LABELS


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-8-sig", "utf-16"])
def test_the_encoding_is_that_of_training_unless_the_file_is_unicode(here, predict, encoding):
    rows = [(f"{word} {number}", word[:3]) for number in range(30) for word in ("řeč", "led")]
    train(here, lines("{text},{label}", rows, "text,label"), encoding="cp1250")
    table = predict("id,text\n1,řeč\n2,led\n", encoding=encoding).table
    assert table["text"].to_list() == table["predicted"].to_list() == ["řeč", "led"]


def test_a_layout_is_kept_only_where_it_fits(here, predict):
    train(here, lines("{text}~{label}", ROWS, "text~label"), separator="~")
    for separator in "~,":
        ran = predict(lines(f"{{day}}{separator}{{text}}", NEW, f"id{separator}text"))
        assert ran.table["predicted"].to_list() == LABELS
        assert ("separator: ~" in ran.err) == (separator == "~")


def test_an_outdated_model_is_named_as_such(here, predict):
    train(here, lines("{text},{label}", ROWS, "text,label"))
    (here / "model" / OUTDATED).write_text("The last run did not train it.")
    assert "out of date. The last run did not train it." in predict("text\nwet\n").err


def test_no_output_replaces_what_a_model_needs(outdomain, here, monkeypatch):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(here / "cache"))
    (vectors := here / "glove.tsv").write_text("wet\t1\t0\nfuse\t0\t1\n")
    train(here, lines("{text},{label}", ROWS, "text,label"), Network(vectors={"source": str(vectors)}))
    assert "never overwritten" in outdomain("predict", "model", "train.csv", "-o", "glove.tsv").error
    assert "is inside" in outdomain("predict", "model", "train.csv", "-o", "model/out.csv").error
    for option in ("--tuned", "--encoder", "--language-model", "--spacy"):
        assert "is inside" in outdomain("score", "train.csv", option, "model", "-o", "model/a.parquet").error
    assert vectors.read_text() == "wet\t1\t0\nfuse\t0\t1\n"


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("new.jsonl", '{{"post": {{"title": "{text}", "body": "see above"}}}}', "'post.title', 'post.body'"),
        ("new.csv", "body,title\nsee above,{text}", "'title', 'body'"),
        ("new.txt", "{text}", "'text'"),
        ("new.jsonl", '{{"post": {{"subject": "{text}", "body": "see above"}}}}', None),
    ],
)
def test_a_model_remembers_its_several_columns(here, outdomain, name, content, columns):
    records = lines('{{"post": {{"title": "{text}", "body": "see above"}}, "label": "{label}"}}', ROWS)
    train(here, records, name="train.jsonl", text=["post.title", "post.body"])
    header, _, template = content.rpartition("\n")
    (here / name).write_text(lines(template, NEW, header))
    ran = outdomain("predict", "model", name, "-o", "out.parquet")
    if columns:
        assert pl.read_parquet("out.parquet")["predicted"].to_list() == LABELS and columns in ran.out
    else:
        assert "no column 'post.title'" in ran.error and "'post.subject'" in ran.error


def test_a_model_remembers_its_paths_and_its_filter(here, outdomain):
    records = [
        {"post": {"title": "Fault", "body": text}, "by": {"site": n % 3, "as": label, "sure": n % 6 > 0}}
        for n, (text, label) in enumerate(notes(72))
    ]
    named = {"text": ["post.title", "post.body"], "label": "by.as", "group": "by.site"}
    train(here, json.dumps(records), name="train.json", where={"by.sure": True}, **named)
    found = json.loads(outdomain("evaluate", "model", "train.json", "--json").out)
    assert (found["rows"], found["label_columns"], found["group_column"]) == (60, ["by.as"], "by.site")
    assert load_model("model").predict(pl.DataFrame(records[1:4])) == [r["by"]["as"] for r in records[1:4]]
