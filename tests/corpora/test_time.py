"""No model sees a later row than one that it is tested on."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences

from outdomain.config.settings import Task
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.fold_count import count_folds
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError


def days(numbers):
    return [None if number is None else datetime(2020, 1, 1) + timedelta(int(number)) for number in numbers]


def folds_of(docs, settings, clock="time"):
    """Each fold's rows by part, once they are shown to be in order."""
    split = split_documents(docs, settings).join(docs.drop("part").with_row_index("place_in_file"), "id")
    assert split.filter(part="test")["id"].is_unique().all()
    found = []
    for fold in split.sort("fold").partition_by("fold"):
        train, dev, test = (fold.filter(part=part) for part in ("train", "dev", "test"))
        assert train[clock].max() <= dev[clock].min() <= dev[clock].max() < test[clock].min()
        assert not sum(part[clock].null_count() for part in (train, dev, test))
        assert set(test["group"].drop_nulls()).isdisjoint([*train["group"], *dev["group"]])
        found.append((train, dev, test))
    assert len(found) == settings.count
    return found


@pytest.mark.parametrize("seed", range(60))
def test_no_training_row_is_later_than_a_test_row(seed):
    random = np.random.default_rng(seed)
    rows, span = int(random.integers(150, 400)), int(random.choice([8, 30, 1000]))
    when = random.integers(span, size=rows)
    lasting, brief = random.integers(6, size=rows), (when + random.integers(3, size=rows)) * 8 // span
    groups = [None, lasting.astype(str), brief.astype(str), random.integers(90, size=rows).astype(str)][
        seed % 4
    ]
    texts = random.choice(sentences(rows * 4, seed), rows).tolist()  # with copies
    times = days(None if random.random() < 0.03 else number for number in when)
    docs = documents(texts, random.choice(list("abc"), rows).tolist(), groups, times=times)
    folds_of(docs, Split(kind="temporal", folds=[None, 2, 3][seed % 3], seed=seed))
    by_place = docs.with_columns(time=pl.lit(None, pl.Datetime("us")))
    folds_of(by_place, Split(kind="ordered", folds=[2, None, 3][seed % 3]), "place_in_file")


def task_on(tmp_path, dates, **keys):
    frame = corpus(len(dates)).select("text", "label", created=pl.Series(dates))
    frame.write_csv(tmp_path / "data.csv")
    task = Task(data=tmp_path / "data.csv", **keys)
    return task, *read_corpus(task.corpus)


@pytest.mark.parametrize("keys", [{"split": "ordered"}, {"time": "created"}])
def test_a_file_that_lies_newest_first(tmp_path, keys):
    task, docs, _ = task_on(tmp_path, [f"{day:%Y-%m-%d}" for day in days(range(100, 0, -1))], **keys)
    ((_, _, test),) = folds_of(docs, task.splitting)
    assert sorted(test["place_in_file"]) == list(range(20))


def test_dates_that_were_not_asked_for_do_not_stop_a_run(tmp_path):
    dates = ["01/02/2020", "03/02/2020"] * 20
    task, docs, findings = task_on(tmp_path, dates, split="ordered")
    folds_of(docs, task.splitting, "place_in_file")
    assert "`date_order`" in findings.flags[0]
    assert not task_on(tmp_path, dates, split="ordered", time="false")[2].flags
    with pytest.raises(OutdomainError, match="ambiguous"):
        task_on(tmp_path, dates, time="created")


def test_ordered_folds_train_only_on_what_comes_before():
    folds = folds_of(corpus(200), Split(kind="ordered", folds=3), "place_in_file")
    assert [(len(train) + len(dev), len(test)) for train, dev, test in folds] == [
        (80, 40),
        (120, 40),
        (160, 40),
    ]


def test_bursts_of_one_class_are_not_taken_for_a_file_sorted_by_class():
    docs = documents(sentences(200), "a" * 50 + "b" * 50 + "a" * 50 + "b" * 50)
    folds_of(docs, Split(kind="ordered"), "place_in_file")


def test_sites_that_last_are_each_tested_once_on_their_future():
    docs = documents(sentences(800), "aabbb" * 160, "wxyz" * 200, times=days(range(800)))
    settings = Split(kind="temporal")
    folds = folds_of(docs, settings.with_folds(count_folds(docs, settings)))
    assert sorted("".join(test["group"].unique()) for _, _, test in folds) == list("wxyz")


@pytest.mark.parametrize(("years", "cuts"), [(2, 1), (3, 2), (11, 4)])
def test_coarse_dates_get_fewer_cut_points(years, cuts):
    docs = corpus(330).with_columns(time=pl.Series(days(np.arange(330) * years // 330 * 365)))
    assert count_folds(docs, Split(kind="temporal")) == cuts
    folds_of(docs, Split(kind="temporal").with_folds(cuts))
    with pytest.raises(OutdomainError, match=f"{years} different dates.*fewer `folds`"):
        split_documents(docs, Split(kind="temporal", folds=years))
