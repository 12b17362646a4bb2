import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences
from report.made_up import Builder, constant, skilled
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from outdomain.classifiers.evaluation import mistakes
from outdomain.classifiers.evaluation.choice import recommend
from outdomain.classifiers.evaluation.exports import metrics_table
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.schemas import METRICS, PREDICTIONS
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import Split
from outdomain.tables import parquet


def boards(builder):
    return read_study(builder.study())[1]


def answers(builder, run):
    documents = parquet.read(builder.tasks[run.test].documents, ["id", "label"])
    return parquet.read(run.predictions).filter(part="test").join(documents, on="id")


def test_metrics_are_those_of_the_test_rows_in_each_file(tmp_path):
    builder = Builder(tmp_path).task("t", corpus(150, "abc"), Split(folds=3))
    builder.model("t", "m", skilled(0.7, dev=1), seeds=(0, 1))
    [board] = boards(builder)
    metrics = metrics_table([board])
    assert metrics.schema == METRICS
    for run in builder.runs:
        rows, own = answers(builder, run), metrics.filter(seed=run.seed, fold=run.fold)
        assert own.filter(metric="accuracy").row(0)[-2:] == (
            accuracy_score(rows["label"], rows["predicted"]),
            50,
        )
        expected = f1_score(rows["label"], rows["predicted"], average="macro")
        assert own.filter(metric="macro_f1")["value"].item() == pytest.approx(expected)
    assert board.entries["m"].figures["accuracy"].value == pytest.approx(
        metrics.filter(metric="accuracy")["value"].mean()
    )

    pooled = pl.concat(answers(builder, run) for run in builder.runs)
    expected = precision_recall_fscore_support(pooled["label"], pooled["predicted"])
    found = mistakes.per_class(board, board.entries["m"])
    for column, values in zip(("precision", "recall", "f1"), expected, strict=False):
        assert found[column].to_list() == pytest.approx(values)
    assert found["rows"].to_list() == [50, 50, 50]


def test_figures_with_and_without_leaked_rows(tmp_path):
    texts = sentences(30)
    docs = documents(texts + texts[:10], "ab" * 20, parts=["train"] * 16 + ["dev"] * 4 + ["test"] * 20)

    def memory(rows, classes, part, random):
        return [label if text in texts[:20] else "a" for text, label in rows.select("text", "label").rows()]

    [board] = boards(Builder(tmp_path).task("t", docs, Split(kind="given")).model("t", "m", memory))
    figures = {row[0]: row[1:] for row in metrics_table([board]).select("metric", "value", "n").rows()}
    assert (figures["accuracy"], figures["accuracy_without_leaks"]) == ((0.75, 20), (0.5, 10))


def test_another_tasks_rows_are_checked_for_twins_and_unknown_labels(tmp_path):
    home, parts = corpus(100), ["train"] * 20 + ["test"] * 20
    builder = Builder(tmp_path).task("home", home, Split())
    held, trained = (builder.parts["home"][0, part]["text"].to_list() for part in ("test", "train"))
    texts = sentences(32, seed=9) + held[:5] + [f"{text} again" for text in trained[:3]]
    builder.task("away", documents(texts, "abbc" * 10, parts=parts), Split(kind="given"))
    [board] = boards(builder.model("home", "m", skilled(1), test="away"))
    assert (board.leaked, board.test_rows, board.unknown_labels) == (3, 20, {"c": 4})
    figures = {row[0]: row[1:] for row in metrics_table([board]).select("metric", "value", "n").rows()}
    assert (figures["accuracy"], figures["accuracy_with_leaks"]) == ((13 / 17, 17), (0.75, 20))
    assert board.entries["m"].figures["accuracy"].value == pytest.approx(13 / 17)
    assert board.baseline.value == pytest.approx(
        5 / 17
    )  # 'a', the first of home's two equally common classes


def test_the_choice_follows_development_rows_whatever_the_test_labels(tmp_path):
    builder = Builder(tmp_path).task("t", corpus(400), Split())
    builder.model("t", "lucky", skilled(1, dev=0.6)).model(
        "t", "sound", skilled(0.7, dev=0.9), seeds=range(4)
    )
    builder.model("t", "elsewhere", skilled(0.8), saved=False).model("t", "majority", constant)
    [before] = boards(builder)

    path, tested = (
        builder.tasks["t"].documents,
        pl.col("id").is_in(builder.parts["t"][0, "test"]["id"].to_list()),
    )
    flipped = pl.when(tested).then(pl.col("label").replace({"a": "b", "b": "a"})).otherwise("label")
    parquet.write(parquet.read(path).with_columns(flipped), path, DOCUMENTS)
    [after] = boards(builder)

    assert (before.ranking.leader, after.ranking.leader) == ("lucky", "majority")
    assert recommend(before).entry.name == "sound"
    assert recommend(before).run.files == recommend(after).run.files


def test_the_seed_that_stands_for_a_model_is_the_best_by_the_tasks_metric(tmp_path):
    def eager(rows, classes, part, random):
        return ["b" if label == "b" or row % 3 == 0 else "a" for row, label in enumerate(rows["label"])]

    builder = Builder(tmp_path).task("t", corpus(400, "aaaaaaaaab"), Split())
    [board] = boards(builder.model("t", "m", constant, seeds=[0]).model("t", "m", eager, seeds=[1]))
    assert (board.metric, recommend(board).run.files.seed) == ("f1", 1)


def test_log_loss_breaks_a_tie(tmp_path):
    builder = (
        Builder(tmp_path)
        .task("t", corpus(200), Split())
        .model("t", "a", skilled(1))
        .model("t", "b", skilled(1))
    )
    path = builder.runs[1].predictions
    sharp = parquet.read(path).with_columns(pl.col("scores").list.eval(pl.element().round()))
    parquet.write(sharp, path, PREDICTIONS, {"card": parquet.read_metadata(path)["card"]})
    assert recommend(boards(builder)[0]).entry.name == "b"


def test_planted_wrong_labels_are_the_confident_errors_and_the_doubtful_labels(tmp_path):
    planted = [f"r{number}" for number in range(0, 300, 10)]

    def knowing(rows, classes, part, random):
        return ["b" if name in planted else label for name, label in rows.select("id", "label").rows()]

    builder = Builder(tmp_path).task("t", corpus(300), Split(folds=3))
    [board] = boards(builder.model("t", "one", knowing).model("t", "two", knowing))
    places = {f"data.csv, line {int(name[1:]) + 2}" for name in planted}
    errors = mistakes.confident_errors(board, board.entries["one"])
    assert set(errors["place"]) == places
    assert errors["confidence"].is_sorted(descending=True)
    judges, doubtful = mistakes.doubtful_labels(board)
    assert judges == ["one", "two"]
    assert set() < set(doubtful["place"]) <= places


def test_labels_match_across_tasks_whatever_their_case(tmp_path):
    def same_but_for_case(rows, classes, part, random):
        return rows["label"].str.to_titlecase()

    builder = Builder(tmp_path).task("home", corpus(100, ["Leak", "Rust"]), Split())
    builder.task("away", corpus(100, ["leak", "RUST"], seed=1), Split())
    [board] = boards(builder.model("home", "m", same_but_for_case, test="away"))
    assert (board.entries["m"].figures["accuracy"].value, board.unknown_labels) == (1, {})
