import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences
from report.made_up import Builder, constant, skilled

from outdomain.classifiers.evaluation.choice import recommend
from outdomain.classifiers.evaluation.exports import metrics_table
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.report import diagnostics
from outdomain.classifiers.report.verdicts import judged
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import Split
from outdomain.report import text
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


def verdict_of(builder):
    board, *onward = read_study(builder.study())[1]
    return judged(board, recommend(board), onward)


def said(builder):
    task = verdict_of(builder)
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
    assert lines(builder)["Score"].startswith(f"{choice.expected.value:.1%} accuracy")


def lines(builder):
    return {note.label: note.text for note in verdict_of(builder).verdicts}


def test_the_verdict_is_five_lines_of_a_terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    builder = sources(Path("results"), 5, folds=5).model("t", "majority", constant)
    builder.model("t", "m", by_source([0.8, 0.78, 0.82, 0.8, 0.8]))
    (final := Path("results/final/t")).mkdir(parents=True)
    (final / "model.json").touch()
    builder.tasks["t"] = builder.tasks["t"].model_copy(update={"final": final})
    title, *verdict = text.summary([verdict_of(builder)], None).split("\n\n")[0].splitlines()
    low, high = map(int, re.search(r"Expect (\d+) to (\d+)%", verdict[2]).groups())
    assert 60 < low <= 78 and 82 <= high < 100
    assert [title, *verdict] == [
        "t",
        "  Use         m, saved in results/final/t.",
        "  Score       80.0% accuracy on unseen sources (all 5 values of `domain`); guessing gets 50%.",
        f"  New source  Expect {low} to {high}% accuracy, 9 times in 10.",
        "  Doubt       No check found a fault, but 5 sources are few: a very different one may score lower.",
        "  Next        Before you trust it on a new file: outdomain check results/final/t FILE",
    ]


@pytest.mark.parametrize("name", ["out {v2}", "Bob's $HOME", "-r"])
def test_the_next_command_names_the_model_as_a_shell_reads_it(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    builder = Builder(tmp_path / name).task("t", corpus(100), Split()).model("t", "m", skilled(0.9))
    _, verb, model, _ = shlex.split(verdict_of(builder).verdicts[-1].command)
    assert (verb, Path(model)) == ("evaluate", Path(name, "models/t/m/seed-0")) and model[0] != "-"


def test_the_gravest_doubt_leads_and_the_others_stand_below(tmp_path):
    texts = sentences(300)
    docs = documents(texts + texts[:100], "ab" * 150 + "ba" + "ab" * 49)
    builder = Builder(tmp_path).task("t", docs, Split(kind="shuffled"))

    def memorising(rows, classes, part, random):
        return np.where(
            rows["text"].is_in(texts[:100]), rows["label"], skilled(0.7)(rows, classes, part, random)
        )

    builder.model("t", "m", memorising).model("t", "stuck", constant)
    assert re.fullmatch(r"\d+ of 80 test rows have a near-copy in training; .*", lines(builder)["Doubt"])
    assert "2 texts have more than one label" in said(builder) and "stuck (1 of 1 run)" in said(builder)


def test_a_model_that_only_guesses_is_not_advised(tmp_path):
    verdict = lines(Builder(tmp_path).task("t", corpus(2000), Split()).model("t", "m", skilled(0.5)))
    assert verdict["Use"].startswith("None yet") and "not shown to beat guessing" in verdict["Doubt"]


def test_a_test_on_another_task_joins_the_training_tasks_verdict(tmp_path):
    builder = Builder(tmp_path).task("t", corpus(100), Split()).task("away", corpus(100, seed=5), Split())
    builder.model("t", "m", skilled(1)).model("t", "m", constant, test="away")
    assert lines(builder)["New source"] == "On away it has 50.0% accuracy."


def test_each_common_confusion_has_examples(tmp_path):
    """The nth class is taken for the next on n + 1 rows, whatever the confidence."""
    classes = [f"c{number:02}" for number in range(12)]
    builder = Builder(tmp_path).task("t", corpus(1200, classes), Split())

    def confused(rows, *_):
        number = pl.col("label").str.slice(1).cast(int)
        answer = (number + (pl.int_range(pl.len()).over("label") <= number)) % 12
        return [classes[each] for each in rows.select(answer).to_series()]

    board = board_of(builder.model("t", "m", confused))
    errors = next(diagnostics.examples(board, board.ranked[0], 10)).rows
    assert errors["Label"].to_list() == [label for label in classes[:6:-1] for _ in range(2)]


def test_folds_that_lack_a_class_are_not_said_to_be_averaged(tmp_path):
    docs = documents(sentences(300), "ab" * 50 + "bc" * 50 + "ca" * 50, sorted("xyz" * 100))
    builder = Builder(tmp_path).task("t", docs, Split(folds=3), metric="macro_f1")
    assert "with its 3 folds scored as one, as a mean over 2 seeds." in said(
        builder.model("t", "m", skilled(0.9), (0, 1))
    )
