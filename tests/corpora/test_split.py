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
    assert shares.is_between(0.11, 0.29).all()


@pytest.mark.parametrize("kind", ["grouped", "shuffled"])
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


def groups_tested(split):
    return sorted(sorted(fold["group"].unique()) for fold in split.filter(part="test").partition_by("fold"))


def sources(sizes, texts=None, labels=None):
    groups = [f"s{number}" for number, size in enumerate(sizes) for _ in range(size)]
    return documents(texts or sentences(len(groups)), labels or ("ab" * len(groups))[: len(groups)], groups)


def test_a_viral_text_does_not_weld_its_sources_and_is_not_tested():
    texts = sentences(3000)
    texts[2999] = texts[0]
    split = parts(sources([300] * 10, texts), folds=10)
    assert groups_tested(split) == [[f"s{number}"] for number in range(10)]
    assert split["unit"].equals(split["group"])
    assert split.filter(part="test")["id"].to_list().count("r1") == 1
    assert set(split["id"]) - ids(split, "test") == {"r0", "r2999"}


def test_a_mirror_joins_its_original_but_a_small_group_is_no_bridge():
    texts = sentences(400)
    texts[40:70] = texts[:30]  # s1 mirrors s0
    texts[80], texts[120] = texts[160], texts[160]  # one text in s2, s3 and s4
    docs = sources([40] * 10, texts)
    bridge = documents([texts[200], texts[201], texts[240], texts[241], texts[160]], "ababa", [*"xxxx", None])
    split = parts(pl.concat([docs, bridge.with_columns(id="new " + pl.col("id"))]), folds=3)
    units = dict(split.drop_nulls("group").select("group", "unit").rows())
    assert units["s0"] == units["s1"]
    assert len(set(units.values())) == 9
    assert not split["leaked"].any()


def test_mirrors_part_where_each_source_must_have_a_fold():
    texts = sentences(160)
    texts[40:70] = texts[:30]
    split = parts(sources([40] * 4, texts), folds=4)
    assert split.filter(part="test")["group"].value_counts().sort("group")["count"].to_list() == [
        10,
        10,
        40,
        40,
    ]


def test_a_tiny_source_and_one_with_a_class_of_its_own_are_tested_too():
    split = parts(sources([500, 400, 300, 6], labels=["rare", *"ab" * 602, "a"]), folds=4)
    assert groups_tested(split) == [["s0"], ["s1"], ["s2"], ["s3"]]


def test_one_of_three_training_sources_is_held_out_for_development():
    assert straddling(parts(sources([100] * 4), folds=4), "group") == []


def test_a_text_and_its_quotation_are_never_on_two_sides():
    texts = sentences(120, length=7, vocabulary=3000)
    docs = documents(texts + [f"Hello again, as I wrote before: {text} Thanks" for text in texts], "ab" * 120)
    split = parts(docs, folds=5)
    assert split["unit"].to_list() == [f"r{row % 120}" for row in range(240)] * 5
    assert straddling(split, "unit") == []


def test_tickets_with_one_disclaimer_are_split_like_any_others():
    disclaimer = sentences(1, seed=1, length=35)[0]
    split = parts(documents([f"{text} {disclaimer}" for text in sentences(200, length=6)], "ab" * 100))
    assert (split["unit"].n_unique(), sizes(split)) == (200, [144, 16, 40])


@pytest.mark.parametrize("rows", [5, 7])
def test_many_small_classes_leave_as_many_training_rows_as_a_shuffle(rows):
    grouped = sizes(parts(docs := corpus(300 * rows, [word(number) for number in range(300)])))
    assert grouped == sizes(parts(docs, kind="shuffled", test_share=grouped[2] / len(docs)))


def test_ordered_does_not_test_what_it_has_trained_on():
    texts = sentences(100)
    texts[75], texts[90] = texts[1], f"{texts[0]} again"
    split = parts(documents(texts, "ab" * 50), kind="ordered")
    assert (ids(split, "unused"), split["leaked"].any()) == ({"r75", "r90"}, False)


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
            "every row is in one group, 'acme'",
        ),
        (
            documents(sentences(60), "ab" * 30, "xy" * 30),
            {},
            "each of the classes 'a', 'b' are in one group.*`group: false`",
        ),
        (
            documents(sentences(60), "ab" * 30, [f"g{r * (r % 2)}" for r in range(60)]),
            {"folds": 3},
            "class 'a' are in one group",
        ),
        (documents(sentences(60), "ab" * 30, "xyz" * 20), {"folds": 5}, "3 groups cannot fill 5 folds"),
        (documents(sentences(60), "abc" * 20, "xyz" * 20), {"folds": 3}, "classes 'a', 'b', 'c' are in one"),
        (documents(sentences(20) * 3, "ab" * 30, sorted("xyz" * 20)), {"folds": 3}, "repeat each other's"),
        (
            documents([f"error {n}" for n in (*range(400, 450), *range(500, 550))], sorted("ab" * 50)),
            {},
            "100 of the 100 rows differ only in their numbers.*`split: shuffled`",
        ),
        (corpus(12), {"folds": 20}, "12 rows are too few for 20 folds"),
        (
            documents(sentences(8), "ababxxab", parts=["train"] * 4 + ["dev"] * 2 + ["test"] * 2),
            {"kind": "given"},
            "development rows have none of the training rows' classes, only 'x'",
        ),
        (
            documents([f"{n} {sentences(1)[0]} {word(n % 2)}" for n in range(60)], "ab" * 30),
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
        assert any(cause in str(error) for cause in ("too small", "`group: false`", "copies", "class"))
        return
    for fold in split.partition_by("fold"):
        assert min(sizes(fold)) > 0
        trained = set(fold.filter(part="train")["label"])
        assert len(trained) > 1
        assert trained & set(fold.filter(part="dev")["label"])
        if kind != "shuffled":
            sides = fold.with_columns(pl.col("part").replace("dev", "train"))
            assert straddling(sides, "group") == straddling(sides, "text") == []


@pytest.mark.parametrize(
    "settings", [{"folds": 2, "repeats": 2}, {"kind": "given", "folds": 2}, {"kind": "ordered", "repeats": 2}]
)
def test_contradictory_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Split(**settings)


needs_data = pytest.mark.skipif("OUTDOMAIN_DATA" not in os.environ, reason="OUTDOMAIN_DATA is not set")


@needs_data
@pytest.mark.parametrize(("name", "sources"), [("sentences", 3), ("reviews", 16), ("crisis", 22)])
def test_real_sources_get_a_fold_each(name, sources):
    data = Path(os.environ["OUTDOMAIN_DATA"], "sources", f"{name}.csv")
    split = parts(read_corpus(Corpus(data=data, group="domain"))[0], folds=sources)
    assert split["unit"].equals(split["group"])
    assert groups_tested(split) == [[group] for group in sorted(split["group"].unique())]


@needs_data
def test_darknet_pages_are_held_out_whole():
    docs, _ = read_corpus(Corpus(data=Path(os.environ["OUTDOMAIN_DATA"], "darknet", "pages")))
    split = parts(docs).with_columns(page=pl.col("id").str.replace(r"#\d+$", ""))
    assert straddling(split, "page") == []
    assert split.filter(part="test")["label"].n_unique() == 3
    assert 0.15 < sizes(split)[2] / len(docs) < 0.25
