"""Dotted paths, several text columns and `where`, in each place that names a column."""

import json
import random
import zipfile

import polars as pl
import pytest

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.stories.collection import read_collection
from outdomain.stories.settings import Collection
from outdomain.tables.reader import read_table

RECORDS = [
    {
        "Post": {"title": "Lid", "body": "It cracked.", "a.b": 1},
        "votes": [{"as": "bad"}, {"as": "ok"}],
        "use": True,
    },
    {"Post": {"title": None, "body": "It hums.", "a.b": 2}, "votes": [{"as": "ok"}], "use": False},
    {"Post": None, "votes": [], "use": True},
]


@pytest.fixture(params=["json", "ndjson", "parquet", "parquet.zip"])
def nested(request, tmp_path):
    kind = request.param.removesuffix(".zip")
    getattr(pl.DataFrame(RECORDS), f"write_{kind}")(path := tmp_path / f"a.{kind}")
    with zipfile.ZipFile(tmp_path / f"a.{kind}.zip", "w") as archive:
        archive.write(path, path.name)
    return tmp_path / f"a.{request.param}"


def test_paths(nested):
    expected = {"post.A.b": ["1", "2", ""], "votes.1.as": ["ok", "", ""], "votes.-1.as": ["ok", "ok", ""]}
    expected["votes.as=bad.as"] = ["bad", "", ""]
    table = read_table(nested, expect=list(expected))
    assert {path: table.column(path) for path in expected} == expected
    assert "'votes' has several elements" in table.findings.notes[0]


def test_a_wrong_path_is_answered_with_the_right_ones(nested):
    with pytest.raises(OutdomainError, match=r"no column 'post.text'.*'Post.body'.*'votes.0.as'"):
        read_corpus(Corpus(data=nested, text="post.text", label="use"))


def test_tasks_and_stories_choose_the_same_texts(nested):
    settings = {"data": nested, "text": ["post.title", "post.body"], "where": {"votes.0.as": ["BAD", "ok"]}}
    documents, findings = read_corpus(Corpus(label="use", **settings))
    assert documents["text"].to_list() == ["Lid\nIt cracked.", "It hums."]
    assert read_collection(Collection(**settings))["text"] == documents["text"].to_list()
    assert findings.skipped[0].places == [f"{nested.name}, record 3"]


def test_a_row_keeps_its_id_under_a_filter(save):
    path = save("text,label,year,ok\na,x,2020,TRUE\nb,y,2021.0,true\nc,x,2021,false\n")
    assert read_corpus(Corpus(data=path, where={"year": 2021, "ok": True}))[0]["id"].to_list() == ["2"]
    with pytest.raises(OutdomainError, match=r"has '2012' under 'year'\. It holds '2020'"):
        read_corpus(Corpus(data=path, where={"year": 2012}))


def test_a_filter_may_leave_nothing_of_one_shard(save):
    shards = [save(f"text,label,lang\na,x,{lang}\n", f"{lang}.csv") for lang in ("de", "en")]
    assert read_corpus(Corpus(data=shards, where={"lang": "en"}))[0]["id"].to_list() == ["en.csv#1"]


@pytest.mark.parametrize("seed", range(12))
def test_records_parsed_together_are_those_parsed_alone(save, monkeypatch, seed):
    """Texts and inner lists hold what stands between two records."""
    draw = random.Random(seed)
    monkeypatch.setattr("outdomain.tables.text.BLOCK", draw.choice([50, 700, 2**18]))
    pieces = ['}, {"id": ', '}\n{"id": ', "a", "]", "é", "\\"]

    def record(depth):
        inner = [record(depth - 1) for _ in range(draw.randrange(3) if depth else 0)]
        return {"id": draw.randrange(9), "in": inner, "text": "".join(draw.choices(pieces, k=2))}

    records, indent = [record(2) for _ in range(40)], draw.choice([None, None, 1])
    written = [json.dumps(each, indent=indent) for each in records]
    content = f"[{', '.join(written)}]" if seed % 2 else draw.choice(["\n", "\r\n", " "]).join(written)
    table = read_table(save(content, "a.json"), expect=["in.0.text"])
    assert table.column("text") == [each["text"] for each in records]
    assert table.column("in.0.text") == [each["in"][0]["text"] if each["in"] else "" for each in records]


def test_a_late_fault_in_json_has_its_line(read):
    with pytest.raises(OutdomainError, match="line 20001 is not valid JSON"):
        read('{"text": "a", "label": 1.10}\n' * 20_000 + '{"text": oops}\n{"text": "a"}\n', "a.jsonl")


def test_decimals_keep_their_spelling_among_many_records(read):
    content = '{"text": "a", "label": 1.10}\n{"text": "a", "label": 1.1}\n' * 5
    assert read(content, "a.jsonl")[1].labels == {"1.10": 5, "1.1": 5}
