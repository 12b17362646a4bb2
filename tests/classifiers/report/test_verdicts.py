import re

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences
from report.made_up import Builder, constant, skilled

from outdomain.classifiers.evaluation.choice import recommend
from outdomain.classifiers.evaluation.exports import metrics_table
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.report.section import verdicts
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import Split
from outdomain.tables import parquet


def sources(folder, count, size=100, **settings):
    rows = count * size
    docs = documents(sentences(rows), "ab" * (rows // 2), [f"s{row // size}" for row in range(rows)])
    builder = Builder(folder).task("t", docs, Split(**settings))
    reading = CorpusFindings(group_column="domain").model_dump_json()
    parquet.write(docs, builder.tasks["t"].documents, DOCUMENTS, {"reading": reading})
    return builder


def by_source(test, dev=None):
    """A model that is right on exactly this share of each source's test rows."""

    def answer(rows, classes, part, random):
        if part == "dev":
            return skilled(dev or 0.7)(rows, classes, part, random)
        wrong = pl.int_range(pl.len()) >= pl.len() * test[int(rows["group"][0][1:])]
        flipped = pl.when(wrong).then(pl.col("label").replace({"a": "b", "b": "a"})).otherwise("label")
        return rows.select(flipped).to_series()

    return answer


def board_of(builder):
    return read_study(builder.study())[1][0]


def said(builder):
    """The first task's verdict and findings."""
    task = verdicts(read_study(builder.study())[1])[0]
    return " ".join(note.text for note in [*task.verdicts, *task.findings])


def test_the_verdict_says_which_sources_were_held_out(tmp_path):
    builder = sources(tmp_path, 16, 20).model("t", "m", skilled(0.9))
    verdict = said(builder)
    assert "Tested on 3 of 16 values of `domain`, none seen in training." in verdict
    assert set(re.findall(r"'(s\d+)'", verdict)) == set(builder.parts["t"][0, "test"]["group"])


def test_sources_on_both_sides_are_not_called_unseen(tmp_path):
    verdict = said(sources(tmp_path, 4, kind="shuffled").model("t", "m", skilled(0.9)))
    assert "Tested on all 4 values of `domain`, 4 of them seen in training." in verdict


def test_a_split_that_used_no_groups_is_never_called_grouped(tmp_path):
    texts = sentences(200)
    builder = Builder(tmp_path).task("t", documents(texts * 2, "ab" * 200), Split(), optimism=True)
    verdict = said(builder.model("t", "m", skilled(0.9)))
    assert "Sources were not held out" in verdict
    assert "would look optimistic" in verdict
    assert "group" not in verdict.replace("`group`", "")


def test_a_figure_says_what_it_is_the_figure_of(tmp_path):
    builder = sources(tmp_path, 3, folds=3).model("t", "m", by_source([0.9, 0.6, 0.3]), seeds=(0, 1))
    verdict, board = said(builder), board_of(builder)
    own = metrics_table([board]).filter(metric="accuracy", fold=0)["value"][0]
    assert re.search(
        r"Expect 60.0% accuracy on unseen sources \(.*?\), as a mean over 3 folds and 2 seeds", verdict
    )
    assert f"One of its 6 runs, with {own:.1%} on its own 100 test rows, is saved in" in verdict


@pytest.mark.parametrize("folds", [None, 3])
def test_too_few_sources_are_said_to_be_so(tmp_path, folds):
    builder = sources(tmp_path, 3, folds=folds).model("t", "good", by_source([0.95, 0.9, 0.92]))
    verdict = said(builder.model("t", "fair", by_source([0.9, 0.7, 0.6])).model("t", "majority", constant))
    if folds:
        assert "but is ahead of majority" in verdict
        assert re.search(
            r"3 tested, there are too few sources to tell good from fair \(about \d would", verdict
        )
    else:
        assert "With 1 tested, there are too few sources to tell" in verdict
        assert "With `folds: 3`, every source would be tested." in verdict


def test_more_sources_are_not_asked_for_when_the_models_hardly_differ(tmp_path):
    builder = sources(tmp_path, 3, folds=3).model("t", "one", by_source([0.9, 0.9, 0.9]))
    verdict = said(builder.model("t", "two", by_source([0.89, 0.89, 0.9])))
    assert "cannot be told from two" in verdict
    assert "too few" not in verdict


def test_the_figure_to_expect_is_not_flattered_by_the_choice(tmp_path):
    """Each model is right on a fixed half of the rows, so a choice on all folds has seen their tests."""
    builder = Builder(tmp_path).task("t", corpus(200), Split(folds=10, dev_share=0.2))
    for model in range(12):
        coins = dict(
            zip(corpus(200)["id"], np.random.default_rng(model).choice(["a", "b"], 200), strict=True)
        )
        builder.model("t", f"m{model:02}", lambda rows, *_, coins=coins: [coins[name] for name in rows["id"]])
    board = board_of(builder)
    choice = recommend(board)
    assert choice.entry is board.ranked[0]
    assert abs(choice.expected.value - 0.5) < choice.entry.figures["accuracy"].value - 0.5
    assert f"Expect {choice.expected.value:.1%} accuracy" in said(builder)
