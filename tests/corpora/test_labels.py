"""The labels, groups and parts of a corpus that is a table."""

import json

import polars as pl
import pytest
from corpora.synthetic import skipped

from outdomain.corpora.documents import read_corpus, write_documents
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.tables import parquet


def test_spellings_of_a_label_are_merged_and_noted(read):
    _, findings = read("text,label\na,Leak\nb,leak\nc,leak \nd,rust")
    assert findings.labels == {"Leak": 3, "rust": 1}
    assert findings.merged == {"Leak": ["leak", "leak "]}


def test_an_unlabelled_row_is_reported_with_its_place(read):
    _, findings = read("text,label\npump ok,1\npump loud,\npump dead,0")
    assert findings.labels == {"1": 1, "0": 1}
    assert skipped(findings) == {"unlabelled": ["data.csv, line 3 (record 2)"]}


def test_doubtful_labels_are_flagged(read):
    flags = read("text,label\na,leak\nb,rust\nc,leak;rust\nd,no_fault\ne,no fault\nf,rust")[1].flags
    assert len(flags) == 2
    assert "'leak;rust' seem to be multi-label" in flags[0]
    assert "'no_fault', 'no fault' differ only in punctuation" in flags[1]


def test_a_single_class_is_flagged_and_not_trained_on(read, save, tmp_path):
    assert "single class, 'bad'" in read("text,label\na,bad\nb,BAD")[1].flags[0]
    with pytest.raises(OutdomainError, match="single class"):
        write_documents(Corpus(data=tmp_path / "data.csv"), tmp_path / "out.parquet")


def test_parts_share_the_training_spelling_of_labels(save, tmp_path):
    train, test = save("text,label\na,1\nb,0", "train.csv"), save("label,text\n1.0,c\n1.0,d", "test.csv")
    write_documents(
        Corpus(data={"test": test, "train": train}), out := tmp_path / "out" / "documents.parquet"
    )
    assert parquet.read(out, ["id", "label", "part"]).rows() == [
        ("train/1", "1", "train"),
        ("train/2", "0", "train"),
        ("test/1", "1", "test"),
        ("test/2", "1", "test"),
    ]
    assert json.loads(parquet.read_metadata(out)["reading"])["merged"] == {"1": ["1.0"]}


def test_groups_trees_and_duplicates(save):
    path = save("text,label,site,parse\na,x,Acme,(S a)\na,y,acme ,(S a)\na,y,,(T a)\n")
    documents, findings = read_corpus(Corpus(data=path, group="site", trees="parse"))
    assert documents["group"].to_list() == ["Acme", "Acme", None]
    assert documents.select(pl.col("text_id").is_first_distinct())["text_id"].to_list() == [True, False, True]
    assert "no group" in findings.flags[0]
