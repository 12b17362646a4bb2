"""Folders of classes, of documents and of raw pages."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from corpora.synthetic import sentences
from pydantic import ValidationError

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.masking import mask
from outdomain.corpora.pages import mirror_groups, paragraphs
from outdomain.corpora.settings import Corpus, Parts
from outdomain.corpora.unlabelled import read_texts
from outdomain.errors import OutdomainError
from outdomain.files import LEDGER

DUMP = """\
   #[1]Rope shop feed
   (BUTTON) Menu [2]Skip to content
     * [3]Home
     * [4]All of our best ropes and lines

   Search: ____________________

   Our hemp rope is laid by hand and
   lasts for [5]many years at sea.

   Write to sales@rope.example for a price.

   -----BEGIN PGP PUBLIC KEY BLOCK-----
   Comment: made up for this test only

   bm90IGEga2V5
   -----END PGP PUBLIC KEY BLOCK-----

   A coil of 10 metres costs 12 pounds.

   a coil of 200 metres costs 99 pounds.

References

   1. http://rope.example/feed and other things
   2. http://rope.example/#content
"""
HTML = """<!DOCTYPE html><html><head><title>A title of many words</title>
<style>p {}</style></head><body>
<nav>Words that belong to the menu</nav><script>var a = "not part of the page";</script>
<ul><li><a href="/a">All of our best sails and flags</a></li></ul>
<div>Our sails are <b>hand</b>made &amp; sewn<br>to <a href="/b">order</a>.
<p>They ship within a week.</p></div>
<button>Add this to my basket</button><p>Show more results</p></body></html>"""


@pytest.fixture
def folder(tmp_path):
    def make(files):
        for name, content in files.items():
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "data"

    return make


def test_a_file_for_each_class(folder):
    data = folder(
        {"wear.txt": 'belt, "slips"\n\nseal\tworn\n', "power.csv": "text\nfuse blown\n", "README.md": "x"}
    )
    documents, findings = read_corpus(Corpus(data=data))
    assert documents.select("id", "text", "label").rows() == [
        ("power.csv#1", "fuse blown", "power"),
        ("wear.txt#1", 'belt, "slips"', "wear"),
        ("wear.txt#2", "seal\tworn", "wear"),
    ]
    assert {entry.reason for entry in findings.skipped} == {"describes the data", "empty row"}


def test_tables_in_a_folder_keep_their_own_labels(folder):
    data = folder({"may.csv": "text,label\na,x\nb,y\n", "june.csv": "text,label\nc,x\n"})
    assert read_corpus(Corpus(data=data))[1].labels == {"x": 2, "y": 1}


def test_ordinary_documents_lose_nothing(folder):
    mail = "Hi,\n\nOk.\n\nSee [1] at me@rope.example<br />\n\n" + "word " * 400 + "end"
    files = {"ham/10": mail, "ham/9.txt": "Yes", "spam/a.txt": "café", "spam/b.txt": " "}
    documents, findings = read_corpus(
        Corpus(data=folder(files | {"spam/c.pdf": "%PDF", "spam/.DS_Store": "x"}))
    )
    assert documents.select("id", "text").rows() == [
        ("ham/9.txt", "Yes"),
        ("ham/10", mail),
        ("spam/a.txt", "café"),
    ]
    assert "each file one text" in findings.how
    assert [entry.places for entry in findings.skipped] == [["spam/c.pdf"], ["spam/b.txt"]]


def test_ids_depend_on_neither_the_folder_nor_the_order_of_keys(folder, tmp_path):
    data = folder({"a.txt": "one\ntwo", "b/c.txt": "three"})
    moved = shutil.copytree(data, tmp_path / "moved")
    first, _ = read_corpus(Corpus(data={"classes": {"x": data / "a.txt", "y": data / "b"}}))
    second, _ = read_corpus(Corpus(data={"classes": {"y": moved / "b", "x": moved / "a.txt"}}))
    assert first.equals(second)
    assert first["id"].to_list() == ["x#1", "x#2", "y/c.txt"]


def test_train_and_test_are_parts_and_never_classes(folder):
    corpus = Corpus(
        data=folder({f"{part}/{label}.txt": "a" for part in ("train", "val", "test") for label in "xy"})
    )
    assert isinstance(corpus.data, Parts)
    assert read_corpus(corpus)[0]["part"].to_list() == ["train", "train", "dev", "dev", "test", "test"]
    with pytest.raises(ValidationError, match="parts beside other data"):
        Corpus(data=folder({"plane/a.txt": "a"}))


def test_texts_without_classes_are_refused_as_a_corpus_but_read_as_unlabelled(folder):
    data = folder({f"{number}.txt": f"text {number}" for number in range(25)})
    with pytest.raises(OutdomainError, match="subfolder for each class"):
        read_corpus(Corpus(data=data))
    assert read_texts(data) == [f"text {number}" for number in range(25)]


def test_pages_are_recognised_cleaned_and_grouped(folder):
    data = folder({"rope/1.txt": DUMP, "sail/1.html": HTML})
    documents, findings = read_corpus(Corpus(data=data))
    assert documents.select("text", "group").rows() == [
        ("Our hemp rope is laid by hand and lasts for many years at sea.", "rope/1.txt"),
        ("Write to EMAIL for a price.", "rope/1.txt"),
        ("A coil of 10 metres costs 12 pounds.", "rope/1.txt"),
        ("Our sails are handmade & sewn to order.", "sail/1.html"),
        ("They ship within a week.", "sail/1.html"),
    ]
    assert "raw pages" in findings.how
    whole = read_corpus(Corpus(data=data, pages=False))[0]["text"]
    assert whole[0] == DUMP.strip()
    assert "Words that belong to the menu" in whole[1]
    assert "<" not in whole[1]


def test_a_mirror_s_own_paragraphs_stay_with_the_original(folder):
    mirror = DUMP.replace("at sea", "on land")
    documents, _ = read_corpus(Corpus(data=folder({"a/1.txt": DUMP, "a/2.txt": mirror, "b/1.html": HTML})))
    assert documents.filter(pl.col("id").str.starts_with("a/2"))["group"].to_list() == ["a/1.txt"]


def test_a_shared_footer_does_not_make_mirrors_but_a_chain_does():
    pages = {"a": "123F", "b": "456F", "c": "23xy", "d": "xy78"}
    pairs = [(page, key) for page, keys in pages.items() for key in keys]
    assert mirror_groups(*zip(*pairs, strict=True)) == {"a": "a", "b": "b", "c": "a", "d": "a"}


def test_the_bounds_of_a_paragraph():
    longest = "word " * 279 + "words"
    page = f"three words only\n\nfour words are enough\n\n{longest}\n\n泵的声音很大"
    kept, dropped = paragraphs(page, html=False)
    assert kept == ["four words are enough", longest, "泵的声音很大"]
    assert dropped.total() == 1


@pytest.mark.parametrize(
    "sentence", ["A rope of hemp lasts for years. ", "no full stop ", "泵的声音很大。", "泵"]
)
@pytest.mark.parametrize("length", [1402, 2801, 20_000])
def test_a_long_paragraph_is_cut_and_loses_nothing(sentence, length):
    text = (sentence * (length // len(sentence) + 1)).strip()
    kept, dropped = paragraphs(text, html=False)
    assert (" " * sentence.endswith(" ")).join(kept) == text
    assert all(
        200 < len(piece) <= 1400
        and piece.endswith(sentence.strip()[-1] * (" " not in sentence or "." in sentence))
        for piece in kept
    )
    assert not dropped


def test_a_class_of_long_paragraphs_stays(folder):
    long = sentences(1, length=400)[0]
    documents, findings = read_corpus(Corpus(data=folder({"a/1.html": f"<p>{long}</p>", "b/1.html": HTML})))
    assert " ".join(documents.filter(label="a")["text"]) == long
    assert (findings.flags, findings.pages) == ([], True)


@pytest.mark.parametrize(
    "files",
    [
        {"a/1.html": HTML, "b/1.txt": DUMP, "lost/1.html": "<p>Too short</p>"},
        {"a/1.txt": "one", "b/1.txt": "two", "lost/1.pdf": "%PDF"},
        {"a/1.txt": "one", "b/1.txt": "two", "lost/1.txt": " "},
        {"a/1.txt": "one", "b/1.txt": "two", "lost/1.txt": b"\0\1" * 50},
        {"a.csv": "text\none\n", "b.csv": "text\ntwo\n", "lost.csv": "text\n"},
        {"rows.csv": "text,label\none,a\ntwo,b\n,lost\n#N/A,lost\n,A\n"},
    ],
)
def test_no_class_vanishes_in_silence(folder, files):
    _, findings = read_corpus(Corpus(data=folder(files)))
    (flag,) = findings.flags
    assert set(findings.labels) == {"a", "b"}
    assert "'lost'" in flag


def test_a_table_beside_the_parts_is_counted(folder):
    data = folder(dict.fromkeys(["train.csv", "test.csv", "more.csv"], "text,label\none,a\ntwo,b\n"))
    assert [entry.places for entry in read_corpus(Corpus(data=data))[1].skipped] == [["more.csv"]]


@pytest.mark.parametrize(
    "names", [["a/1.txt", "b/1.yaml"], ["a.txt", "b.txt"], ["train/a.txt", "test/b.txt"]]
)
def test_configs_and_results_among_the_data_are_not_data(folder, names):
    ours = {"config.yaml": "# mine\ntasks:\n  a: .\n", f"out/{LEDGER}/x": "", "out/summary.txt": "text"}
    _, findings = read_corpus(Corpus(data=folder(dict.fromkeys(names, "key: value") | ours)))
    assert (findings.labels, findings.lines()) == ({"a": 1, "b": 1}, [])


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"see http://{'a2' * 8}.onion/shop?id=3, or {'b' * 56}.onion", "see ONION, or ONION"),
        ("ask first.last+x@mail.example.org.", "ask EMAIL."),
        (
            f"pay 1{'Ab3' * 11} or bc1{'q7' * 19} or 0x{'f0' * 20} or 4{'Ab' * 47}",
            "pay WALLET or WALLET or WALLET or WALLET",
        ),
        ("an onion at 5 @ 2.50, order 123456789", "an onion at 5 @ 2.50, order 123456789"),
    ],
)
def test_masking(text, masked):
    assert pl.select(mask(pl.lit(text))).item() == masked


@pytest.mark.skipif(
    "OUTDOMAIN_DATA" not in os.environ, reason="OUTDOMAIN_DATA does not name the DarkNet pages"
)
def test_the_darknet_pages():
    documents, findings = read_corpus(Corpus(data=Path(os.environ["OUTDOMAIN_DATA"], "darknet", "pages")))
    assert set(findings.labels) == {"ebay", "drugs_legal", "drugs_illegal"}
    assert documents.height > 2000
    assert documents["group"].null_count() == 0
    assert not documents["text"].str.contains(r"\w\.onion|\w@\w+\.\w|\[\d+\]|BUTTON|BEGIN PGP|## URL").any()
