import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences, word
from pydantic import ValidationError

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.schemas import SPLITS
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError


def parts(docs, **settings):
    return docs.drop("part").join(split_documents(docs, Split(**settings)), on="id", maintain_order="right")


def ids(split, part):
    return set(split.filter(pl.col("part") == part)["id"])


def sizes(split):
    return [len(ids(split, part)) for part in ("train", "dev", "test")]


def straddling(split, column):
    used = split.filter(pl.col("part") != "unused").drop_nulls(column)
    return (
        used.group_by("fold", column)
        .agg(pl.col("part").n_unique())
        .filter(pl.col("part") > 1)[column]
        .to_list()
    )


def tangled(seed, rows=600):
    """Uneven classes and groups, some rows with no group, and near-copies that cross groups."""
    random = np.random.default_rng(seed)
    source = np.where(random.random(rows) < 0.05, random.integers(rows, size=rows), np.arange(rows))
    originals = sentences(rows, seed)
    texts = [f"{originals[origin]} {word(row)}" for row, origin in enumerate(source)]
    groups = [f"g{int(200 * draw**1.5)}" if draw < 0.9 else None for draw in random.random(rows)]
    labels = random.choice(["a", "b", "c"], rows, p=[0.6, 0.3, 0.1]).tolist()
    return documents(texts, labels, groups).with_columns(source=source)


def test_shuffled_has_the_sizes_of_the_darknet_paper():
    docs = corpus(1142)
    split = parts(docs, kind="shuffled", test_share=0.1, dev_share=0.1)
    assert sizes(split) == [924, 103, 115]
    assert sorted(split.filter(part="test")["label"].value_counts()["count"]) == [57, 58]
    assert split_documents(docs, Split()).schema == SPLITS


@pytest.mark.parametrize("kind", ["shuffled", "grouped"])
def test_repeats_differ_and_start_with_the_single_split(kind):
    docs = corpus(200)
    repeated = parts(docs, kind=kind, repeats=3)
    assert repeated.filter(fold=0).equals(parts(docs, kind=kind))
    assert len({frozenset(ids(fold, "test")) for fold in repeated.partition_by("fold")}) == 3
    assert ids(parts(docs, kind=kind, seed=1), "test") != ids(repeated.filter(fold=0), "test")


@pytest.mark.parametrize("seed", range(8))
def test_grouped_keeps_groups_and_twins_together_and_is_stratified(seed):
    split = parts(tangled(seed), seed=seed, repeats=2)
    assert straddling(split, "group") == straddling(split, "source") == []
    assert not split["leaked"].any()
    shares = split.group_by("fold", "label").agg(share=(pl.col("part") == "test").mean())["share"]
    assert shares.is_between(0.14, 0.26).all()


@pytest.mark.parametrize("kind", ["grouped", "shuffled", "ordered"])
def test_folds_test_each_row_once(kind):
    split = parts(tangled(0).with_columns(text=pl.Series(sentences(600))), kind=kind, folds=5)
    assert sorted(split.filter(part="test")["id"]) == sorted(split["id"].unique())
    for fold in split.partition_by("fold"):
        assert 100 <= sizes(fold)[2] <= 140
        assert sizes(fold)[1] > 0
    assert bool(straddling(split, "group")) == (kind == "shuffled")


def test_shuffled_marks_exactly_the_test_rows_with_a_twin_in_training():
    split = parts(tangled(1), kind="shuffled")
    seen = split.filter(pl.col("part") != "test")["source"].to_list()
    expected = (split["part"] == "test") & split["source"].is_in(seen)
    assert expected.any()
    assert split["leaked"].to_list() == expected.to_list()


def test_boilerplate_that_every_group_shares_does_not_block_the_split():
    texts = ["Thanks, that solved it" if row % 10 == 0 else text for row, text in enumerate(sentences(400))]
    split = parts(documents(texts, "ab" * 200, [f"g{row // 10}" for row in range(400)]))
    assert straddling(split, "group") == straddling(split, "text") == []
    assert set(split.filter(part="unused")["text"]) == {"Thanks, that solved it"}
    assert sizes(split)[2] == 72
    assert split["unit"].n_unique() == 40


def test_ordered_is_contiguous():
    assert (
        parts(corpus(100), kind="ordered")["part"].to_list() == ["train"] * 72 + ["dev"] * 8 + ["test"] * 20
    )


def test_ordered_cuts_within_classes_that_are_stored_one_after_another():
    split = parts(documents(sentences(100), "a" * 50 + "b" * 50), kind="ordered")
    assert split["part"].to_list() == (["train"] * 36 + ["dev"] * 4 + ["test"] * 10) * 2


def test_given_keeps_the_named_parts():
    named = ["train"] * 6 + ["dev"] * 2 + ["test"] * 2
    assert parts(documents(sentences(10), "ab" * 5, parts=named), kind="given")["part"].to_list() == named


def test_given_carves_development_rows_without_looking_at_the_test_set():
    docs = tangled(2).with_columns(part=pl.Series(["train"] * 500 + ["test"] * 100))
    split = parts(docs, kind="given")
    assert ids(split, "test") == set(docs["id"][500:])
    assert 40 <= sizes(split)[1] <= 60
    assert straddling(split[:500], "group") == straddling(split[:500], "source") == []
    other = docs[500:].with_columns(
        label=pl.lit("0 new"), text=docs["text"][:100], group=docs["group"][100:200]
    )
    assert parts(pl.concat([docs[:500], other]), kind="given")["part"].equals(split["part"])


@pytest.mark.parametrize(
    "settings", [{}, {"folds": 3}, {"kind": "shuffled"}, {"kind": "shuffled", "folds": 3}]
)
def test_a_class_of_one_row_stays_in_training(settings):
    split = parts(documents(sentences(61), [*"ab" * 30, "rare"]), **settings)
    assert set(split.filter(label="rare")["part"]) == {"train"}


def test_two_groups_a_class_are_enough():
    split = parts(documents(sentences(80), "a" * 40 + "b" * 40, [f"g{row // 20}" for row in range(80)]))
    assert split.filter(part="test")["group"].n_unique() == 2
    assert not set(split.filter(part="test")["group"]) & set(split.filter(pl.col("part") != "test")["group"])
    assert set(split.filter(part="dev")["label"]) == {"a", "b"}


@pytest.mark.parametrize(
    ("docs", "settings", "message"),
    [
        (
            documents(sentences(60), "ab" * 30, ["acme"] * 60),
            {},
            "group 'acme' is too large, with 60 of the 60",
        ),
        (documents(sentences(60), "ab" * 30, "xy" * 30), {}, "group 'x' is too large"),
        (
            documents(sentences(60), "ab" * 30, [f"g{r * (r % 2)}" for r in range(60)]),
            {"folds": 3},
            "'g0' is too",
        ),
        (documents(sentences(60), "ab" * 30, "xyz" * 20), {"folds": 5}, "fewer `folds`"),
        (
            documents([f"pump {n} leaks" for n in range(60)], "ab" * 30),
            {},
            "60 of the 60 rows are copies.*line 2",
        ),
        (documents(sentences(21), "a" * 20 + "b"), {}, "class 'b' is too small, with 1 of the 21"),
        (documents(sentences(9), "a" * 9), {}, "fewer than two classes"),
        (corpus(20), {"kind": "given"}, "needs data that names its parts"),
    ],
)
def test_an_impossible_split_names_its_cause(docs, settings, message):
    with pytest.raises(OutdomainError, match=message):
        parts(docs, **settings)


@pytest.mark.parametrize("seed", range(60))
def test_any_small_corpus_is_split_or_refused(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(2, 30))
    texts = random.choice(sentences(rows * 2), rows).tolist()
    groups = [f"g{number}" for number in random.integers(1 + seed % 12, size=rows)] if seed % 2 else None
    docs = documents(texts, random.choice(list("abc"), rows).tolist(), groups)
    kind = ("grouped", "ordered", "shuffled")[seed % 3]
    try:
        split = parts(docs, kind=kind, folds=3 if seed % 5 == 0 else None)
    except OutdomainError as error:
        assert any(cause in str(error) for cause in ("too small", "too large", "copies", "two classes"))
        return
    for fold in split.partition_by("fold"):
        assert min(sizes(fold)) > 0
        assert fold.filter(part="train")["label"].n_unique() > 1
        if kind == "grouped":
            sides = fold.with_columns(pl.col("part").replace("dev", "train"))
            assert straddling(sides, "group") == straddling(sides, "text") == []


@pytest.mark.parametrize(
    "settings", [{"folds": 2, "repeats": 2}, {"kind": "given", "folds": 2}, {"kind": "ordered", "repeats": 2}]
)
def test_contradictory_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Split(**settings)


@pytest.mark.skipif(
    "OUTDOMAIN_DATA" not in os.environ, reason="OUTDOMAIN_DATA does not name the DarkNet data"
)
def test_darknet_pages_are_held_out_whole():
    docs, _ = read_corpus(Corpus(data=Path(os.environ["OUTDOMAIN_DATA"], "darknet", "pages")))
    split = parts(docs).with_columns(page=pl.col("id").str.replace(r"#\d+$", ""))
    assert straddling(split, "page") == []
    assert split.filter(part="test")["label"].n_unique() == 3
    assert 0.15 < sizes(split)[2] / len(docs) < 0.25
