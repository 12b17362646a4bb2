"""By default, every source is tested."""

import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences

from outdomain.config.settings import Task
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.fold_count import count_folds
from outdomain.corpora.propose import propose
from outdomain.corpora.settings import Reading, Split
from outdomain.corpora.split import split_documents


def sources(sizes):
    return corpus(sum(sizes)).with_columns(
        group=pl.Series([f"s{number}" for number, size in enumerate(sizes) for _ in range(size)])
    )


@pytest.mark.parametrize(
    ("sizes", "folds"),
    [
        ([60] * 2, 2),
        ([40] * 8, 8),
        ([30] * 9, 5),
        ([4] * 220, 5),
        ([100, 80, 60, 1, 2], 3),
        ([300] + [2] * 50, 5),
    ],
)
def test_each_group_is_tested_once(sizes, folds):
    docs = sources(sizes)
    assert count_folds(docs, Split()) == folds
    tested = split_documents(docs, Split(folds=folds)).filter(part="test").join(docs, "id")
    assert sorted(tested["id"]) == sorted(docs["id"])
    assert tested.group_by("group").agg(pl.col("fold").n_unique())["fold"].max() == 1


def test_a_count_is_one_that_can_be_split():
    assert count_folds(corpus(100), Split()) == 1
    texts = sentences(120)
    mirrored = documents(texts + texts[:40], "ab" * 80, [f"s{row // 40}" for row in range(160)])
    own_class = documents(texts, "ab" * 45 + "c" * 30, [f"s{row // 30}" for row in range(120)])
    for docs in (mirrored, own_class):
        assert count_folds(docs, Split()) == 3
        assert split_documents(docs, Split(folds=3))["fold"].n_unique() == 3


@pytest.mark.parametrize(
    "keys",
    [
        {"test_share": 0.2},
        {"folds": 3},
        {"repeats": 2},
        {"split": "shuffled"},
        {"split": "ordered"},
        {"group": False},
    ],
)
def test_a_config_that_sets_its_split_keeps_it(tmp_path, keys):
    assert Task(data=tmp_path).leaves_folds_open
    assert not Task(data=tmp_path, **keys).leaves_folds_open


def test_a_source_column_is_known_by_its_values(tmp_path):
    """Each desk has words of its own; a priority has none, and a subclass belongs to one label."""
    rows = range(600)
    own = [sentences(600, seed=desk, length=3, vocabulary=150) for desk in range(4)]
    table = corpus(600).select(
        "label",
        text=pl.col("text")
        + pl.Series([f" {own[n // 150][n]}".replace("q", "q" + "wxyz"[n // 150]) for n in rows]),
        priority=pl.Series([("low", "mid", "high")[n % 3] for n in rows]),
        subclass=pl.col("label") + pl.Series([str(n // 200) for n in rows]),
        desk=pl.Series([f"d{n // 150}" for n in rows]),
        opened=pl.Series([f"{1 + n % 28} May 2020" for n in rows]),
        price=pl.Series([1990 + n % 30 for n in rows]),
    )
    table.write_csv(path := tmp_path / "data.csv")
    proposal = propose(path, Reading())
    assert (proposal.likely_groups, proposal.time) == (["desk"], "opened")
    assert read_corpus(Task(data=path).corpus)[1].likely_groups == ["desk"]
    assert not read_corpus(Task(data=path, group="desk").corpus)[1].likely_groups


def test_ordered_folds_that_are_too_many_are_cut_down(tmp_path):
    assert Task(data=tmp_path, split="ordered", folds=5).leaves_folds_open
    assert count_folds(sources([40] * 5), Split(kind="ordered", folds=5)) == 4
    assert count_folds(corpus(200), Split(kind="ordered", folds=5)) == 5
