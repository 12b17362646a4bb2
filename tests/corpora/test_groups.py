"""Which column holds the groups, and what the findings say of the columns."""

import polars as pl
import pytest
from corpora.synthetic import sentences, word
from pydantic import ValidationError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError

SITES = ["x", "x", "y", "y", "z", "z"]


@pytest.fixture
def table(tmp_path):
    def write(name="data.csv", **columns):
        pl.DataFrame({"text": sentences(6), "label": list("ababab"), **columns}).write_csv(tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["group", "Group", "GROUP"])
def test_a_column_called_group_is_the_group(table, name):
    documents, findings = read_corpus(Corpus(data=table(**{name: SITES})))
    assert (documents["group"].to_list(), findings.group_column) == (SITES, name)


@pytest.mark.parametrize(
    ("groups", "settings"),
    [
        (SITES, {"group": False}),
        (SITES, {"group": "false"}),
        (SITES, {"label": "group"}),
        (SITES, {"text": 3}),
        (["x", "X", "x", "", "x", "x"], {}),
        ([""] * 6, {}),
    ],
)
def test_a_column_called_group_that_holds_no_groups(table, groups, settings):
    documents, findings = read_corpus(Corpus(data=table(group=groups), **settings))
    assert (documents["group"].null_count(), findings.group_column, findings.flags) == (6, None, [])


def test_a_named_column_wins_and_must_hold_something(table):
    data = table(group=list("ppqqqq"), Site=SITES, blank=[""] * 6)
    documents, findings = read_corpus(Corpus(data=data, group=4))
    assert (documents["group"].to_list(), findings.group_column) == (SITES, "Site")
    with pytest.raises(OutdomainError, match="'blank' is empty"):
        read_corpus(Corpus(data=data, group="blank"))
    with pytest.raises(ValidationError, match="name one column"):
        Corpus(data=data, group=True)


def test_labels_that_only_the_group_decides_cannot_be_learned(tmp_path):
    # Each group has a telling word and a label of its own, so a model can only recognise groups.
    rows = [
        (f"{text} {word(10_000 + n // 20)}", "ab"[n // 20 % 2], f"site {n // 20}")
        for n, text in enumerate(sentences(600, length=5))
    ]
    pl.DataFrame(rows, ["text", "label", "group"], orient="row").write_csv(path := tmp_path / "data.csv")

    def accuracy(**settings):
        documents, _ = read_corpus(Corpus(data=path, **settings))
        split = split_documents(documents, Split())
        train, test = (documents.filter(split["part"] == part) for part in ("train", "test"))
        model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(train["text"], train["label"])
        return model.score(test["text"], test["label"])

    assert accuracy() < 0.62 < 0.95 < accuracy(group=False)


def test_a_part_may_lack_the_column(table):
    data = {"train": table("train.csv", group=SITES), "test": table("test.csv")}
    documents, findings = read_corpus(Corpus(data=data))
    assert documents["group"].to_list() == SITES + [None] * 6
    assert "6 rows have no group" in findings.flags[0]


@pytest.mark.parametrize(
    ("header", "expected"),
    [("Label,Body\n", (True, "Body")), ("", (False, "2"))],
)
def test_the_findings_say_where_the_text_came_from(tmp_path, header, expected):
    (path := tmp_path / "data.csv").write_text(header + "a,belt slips\nb,motor hums\na,fuse blown\n")
    _, findings = read_corpus(Corpus(data=path, text=2, label=1, encoding="cp1250"))
    assert (findings.has_header, findings.text_column) == expected
    assert findings.settings.model_dump(exclude_none=True) == {"encoding": "cp1250"}
