"""What the verdict and the tables say of sources, time and the task's metric."""

import re
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from classifiers.evaluation.test_probe import planted
from classifiers.report.test_verdicts import board_of, by_source, lines, said, sources
from corpora.synthetic import corpus, documents, sentences
from report.made_up import Builder, constant, skilled
from report.test_results import summary, table, written
from sklearn import metrics as oracle

from outdomain.classifiers.evaluation.ageing import by_age
from outdomain.classifiers.evaluation.choice import recommend
from outdomain.classifiers.evaluation.sources import groups_table
from outdomain.classifiers.report.positive import curve
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import Split
from outdomain.tables import parquet


def test_each_source_has_its_figure_and_the_next_one_a_range(tmp_path):
    shares = [0.9, 0.6, 0.8, 0.7, 0.75]
    builder = sources(tmp_path, 5, folds=5).model("t", "m", by_source(shares), seeds=(0, 1))
    verdict = summary(written(builder))
    groups = parquet.read(tmp_path / "groups.parquet").filter(metric="accuracy")
    assert groups.columns == ["task", "model", "group", "metric", "value", "n"]
    assert groups.select("group", "value", "n").rows() == [
        (f"s{n}", share, 100) for n, share in enumerate(shares)
    ]
    assert [row["Source"] for row in table(tmp_path, "t-sources")] == ["s1", "s3", "s4", "s2", "s0"]
    assert "The worst source is 's1', with 60.0%" in verdict
    mean, one = (
        [float(end) for end in re.search(rf"{opening} ([\d.]+) to ([\d.]+)", verdict).groups()]
        for opening in (r"unseen sources \(95% interval", "On one new source, expect")
    )
    assert one[0] < mean[0] < 75 < mean[1] < one[1]


def test_seen_sources_and_tiny_ones_give_no_range(tmp_path):
    assert "one new source" not in said(sources(tmp_path, 4, kind="shuffled").model("t", "m", skilled(0.9)))
    verdict = said(sources(tmp_path, 60, 4, folds=3).model("t", "m", skilled(0.9)))
    assert "takes two held-out sources of 20 rows or more" in verdict and "worst" not in verdict


def test_rows_with_no_group_and_sources_with_no_positive_row_have_no_figure(tmp_path):
    docs = documents(
        sentences(400), "ab" * 150 + "b" * 100, [None] * 100 + [*"x" * 100, *"y" * 100, *"z" * 100]
    )
    builder = Builder(tmp_path).task("t", docs, Split(folds=3), positive="a").model("t", "m", skilled(1))
    found = groups_table([board_of(builder)])
    assert found.filter(metric="accuracy")["group"].to_list() == ["x", "y", "z"]
    assert found.filter(metric="recall").select("group", "value").rows() == [("x", 1), ("y", 1)]


def test_a_source_with_hardly_a_positive_row_is_not_called_the_worst(tmp_path):
    docs = documents(sentences(400), "ab" * 150 + "a" + "b" * 99, sorted("wxyz" * 100))
    builder = Builder(tmp_path).task("t", docs, Split(folds=4), positive="a", metric="f1")
    verdict = said(builder.model("t", "m", skilled(0.8)))
    assert "from 3 held-out sources of 20 rows or more, at least 5 of them 'a'" in verdict
    assert "worst source is 'z'" not in verdict


@pytest.mark.parametrize(("skill", "fails"), [(0.52, True), (0.85, False)])
def test_models_that_do_not_carry_over_are_said_not_to(tmp_path, skill, fails):
    docs = planted(lambda source, label, _: 2 * source + label)
    builder = Builder(tmp_path).task("t", docs, Split(folds=4), probe=True).model("t", "m", skilled(skill))
    verdict = said(builder)
    assert ("The models do not carry over" in verdict) == fails
    assert ("Sources differ: a simple model gets" in lines(builder)["Doubt"]) != fails
    assert "mostly from other text" in verdict
    assert "Labelling 25 and 100 rows of a new source" in verdict


def test_a_column_of_sources_that_is_not_used_is_named(tmp_path):
    builder = Builder(tmp_path).task("t", corpus(100), Split()).model("t", "m", skilled(0.9))
    reading = {"reading": CorpusFindings(likely_groups=["site"]).model_dump_json()}
    parquet.write(corpus(100), builder.tasks["t"].documents, DOCUMENTS, reading)
    assert "Set `group: site`" in said(builder)


def test_a_useful_model_of_a_rare_class_beats_the_majority_and_is_recommended(tmp_path):
    def finder(recall, alarms):
        def answer(rows, classes, part, random):
            chance = np.where(rows["label"] == "fraud", recall, alarms)
            return np.where(random.random(len(rows)) < chance, "fraud", "fine").tolist()

        return answer

    builder = Builder(tmp_path).task("t", corpus(4000, ["fraud", *["fine"] * 19]), Split(test_share=0.4))
    builder.model("t", "bold", finder(0.7, 0.05)).model("t", "timid", finder(0.14, 0.002))
    verdict = summary(written(builder.model("t", "majority", constant)))
    for expected in (
        "Recommended: bold",
        "Every trained model beats",
        "F1 for 'fraud', chosen from the class",
    ):
        assert expected in verdict
    leaders = parquet.read(tmp_path / "leaderboard.parquet")
    assert f"bold {100 * leaders.filter(metric='f1')['value'][0]:.1f} *" in verdict
    assert set(leaders.drop_nulls("p")["metric"]) == {"f1"}
    assert leaders.filter(metric="accuracy").sort("value")["model"][0] == "bold"

    rows = parquet.read(tmp_path / "predictions.parquet").filter(model="bold", part="test")
    truth, scores = rows["label"] == "fraud", rows["scores"].list.get(1)
    figures = oracle.precision_recall_fscore_support(truth, rows["predicted"] == "fraud", average="binary")
    expected = dict(zip(("precision", "recall", "f1"), figures, strict=False))
    expected["average_precision"] = oracle.average_precision_score(truth, scores)
    for found in (leaders, parquet.read(tmp_path / "metrics.parquet")):
        own = dict(found.filter(model="bold").select("metric", "value").rows())
        assert {metric: own[metric] for metric in expected} == pytest.approx(expected)
    area = curve(board_of(builder).entries["bold"].scored).mean()
    assert area == pytest.approx(expected["average_precision"], abs=0.005)
    assert (tmp_path / "figures" / "t-precision-recall.svg").exists()


def test_guessing_is_not_praised_on_a_metric_where_it_beats_the_majority(tmp_path):
    builder = Builder(tmp_path).task("t", corpus(900, "abc"), Split(), metric="macro_f1")
    verdict = said(builder.model("t", "coin", skilled(1 / 3)).model("t", "good", skilled(0.8)))
    assert "Not shown to beat a guess that ignores the text: coin." in verdict
    assert "class balance" not in verdict


def test_the_verdict_names_the_final_model(tmp_path):
    builder = Builder(tmp_path / "results").task(
        "t", corpus(100), Split(), final=tmp_path / "results/final/t"
    )
    assert "final" not in said(builder.model("t", "m", skilled(0.9)))
    (tmp_path / "results/final/t").mkdir(parents=True)
    (tmp_path / "results/final/t/model.json").touch()
    verdict = said(builder)
    assert f"m, saved in `{tmp_path}/results/final/t`" in verdict and "models/t" not in verdict


def test_a_split_by_time_says_what_it_held_out_and_shows_the_figure_by_age(tmp_path):
    docs = corpus(1200).with_columns(
        time=pl.Series([datetime(2000 + row // 100, 1, 1) for row in range(1200)])
    )

    def fading(rows, classes, part, random):
        is_fresh = pl.col("time") == pl.col("time").min()
        return rows.select(pl.when(is_fresh).then("label").otherwise(pl.lit("a"))).to_series()

    builder = Builder(tmp_path).task("t", docs, Split(kind="temporal", folds=2), probe=True)
    verdict = summary(written(builder.model("t", "m", fading)))
    ends = [builder.parts["t"][fold, "dev"]["time"].max().year for fold in range(2)]
    assert (
        f"trained in turn on the rows up to {ends[0]} and {ends[1]}, and tested on what followed" in verdict
    )
    board = board_of(builder)
    bands = [(round(band.days / 365), band.figure.value) for band in by_age(board, recommend(board).entry)]
    assert bands[:2] == [(1, 1), (2, 0.5)]
    assert "Age of the model, in years" in (tmp_path / "figures" / "t-age.svg").read_text("utf-8")
