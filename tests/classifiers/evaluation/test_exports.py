import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences
from report.made_up import Builder, constant, skilled

from outdomain.classifiers.evaluation import exports, runs
from outdomain.classifiers.evaluation.choice import recommend
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.schemas import ALL_PREDICTIONS
from outdomain.corpora.settings import Split
from outdomain.tables import parquet


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two tasks with classes of their own, and twins within the first and across the two."""
    texts = sentences(120)
    home = documents(texts + texts[:6], "abc" * 42, [f"site {row % 7}" for row in range(126)])
    builder = Builder(tmp_path_factory.mktemp("exports")).task("home", home, Split(kind="shuffled", folds=3))
    builder.task("away", documents(sentences(40, seed=1) + texts[:40], "ax" * 40), Split())
    for test in ("home", "away"):
        builder.model("home", "good", skilled(0.9), (0, 1), test).model(
            "home", "majority", constant, test=test
        )
    builder.model("away", "good", skilled(0.8))
    return builder, read_study(builder.study())[1]


def test_one_runs_metrics_are_its_rows_of_the_whole_table(study, tmp_path):
    builder, boards = study
    table = exports.metrics_table(boards)
    assert {"accuracy_without_leaks", "accuracy_with_leaks"} < set(table["metric"])
    for run in builder.runs:
        tested, trained = ((builder.tasks[t].documents, builder.tasks[t].split) for t in (run.test, run.task))
        exports.write_run_metrics(tmp_path / "m.parquet", run.predictions, *tested, trained)
        own = table.filter(task=run.task, test=run.test, model=run.model, seed=run.seed, fold=run.fold)
        assert parquet.read(tmp_path / "m.parquet").equals(own)


def test_the_leaderboard_holds_the_verdict(study):
    _, boards = study
    table = exports.leaderboard_table(boards, {"home": recommend(boards[0])})
    assert table.columns == ["task", "test", "model", "metric", "value", "low", "high", "p", "recommended"]
    means = exports.metrics_table(boards).group_by("task", "test", "model", "metric").agg(pl.mean("value"))
    both = table.join(means, ["task", "test", "model", "metric"]).filter(pl.col("metric") == "accuracy")
    assert len(both) == 5
    assert both["value"].to_list() == pytest.approx(both["value_right"].to_list())
    assert table.select(pl.col("value").is_between("low", "high").all()).item()
    tested = table.filter(test="home").drop_nulls("p")
    assert tested.select("model", "metric", pl.col("p") < 0.05).rows() == [("majority", "accuracy", True)]
    assert table.filter("recommended").select("task", "model").unique().rows() == [("home", "good")]


def test_predictions_can_be_read_without_the_corpus_or_the_models(study, tmp_path, monkeypatch):
    builder, boards = study
    monkeypatch.setattr(runs, "_SCORES", 50)  # several pieces a run
    exports.write_all_predictions(boards, tmp_path / "all.parquet")
    table = parquet.read(tmp_path / "all.parquet")
    assert table.schema == ALL_PREDICTIONS
    each = pl.concat(parquet.read(run.predictions) for run in builder.runs)
    key = ["task", "test", "model", "seed", "fold", "id"]
    assert table.select(each.columns).sort(key).equals(each.sort(key))
    assert table.select(pl.col("classes").list.get(pl.col("scores").list.arg_max()) == pl.col("predicted"))[
        "classes"
    ].all()
    for name, task in builder.tasks.items():
        known = parquet.read(task.documents, ["id", "group", "label"])
        assert set(table.filter(test=name).select(known.columns).rows()) <= set(known.rows())
    clean = table.filter(~pl.col("leaked"), part="test").group_by(key[:-1])
    found = clean.agg(own=(pl.col("label") == pl.col("predicted")).mean())
    found = found.join(exports.metrics_table(boards).filter(metric="accuracy_without_leaks"), key[:-1])
    assert len(found) == 18
    assert found["own"].to_list() == pytest.approx(found["value"].to_list())


def test_a_study_with_no_finished_run_has_empty_tables(tmp_path):
    builder = Builder(tmp_path).task("t", corpus(50), Split()).model("t", "m", constant)
    builder.runs[0].predictions.unlink()
    boards = read_study(builder.study())[1]
    exports.write_all_predictions(boards, tmp_path / "all.parquet")
    assert parquet.read(tmp_path / "all.parquet").schema == ALL_PREDICTIONS
    assert exports.leaderboard_table(boards, {}).is_empty()
