"""Real corpora with one source a fold, through the real learners."""

import os
from pathlib import Path

import pytest
from scipy import stats

from outdomain.classifiers.evaluation.exports import leaderboard_table, metrics_table
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.evaluation.study import RunFiles, Study, TaskFiles
from outdomain.classifiers.prediction import predict
from outdomain.classifiers.settings import Majority, Tfidf
from outdomain.classifiers.training import train
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.schemas import DOCUMENTS, SPLITS
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import split_documents
from outdomain.tables import parquet

DATA = os.environ.get("OUTDOMAIN_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="OUTDOMAIN_DATA does not name a folder of real corpora")


def study_of(folder, name, settings, models):
    documents, found = read_corpus(Corpus(data=Path(DATA, "sources", name), group="domain"))
    paths = {key: folder / key for key in ("documents", "split", "audit", "optimism")}
    parquet.write(documents, paths["documents"], DOCUMENTS, {"reading": found.model_dump_json()})
    parquet.write(split_documents(documents, settings), paths["split"], SPLITS)
    runs = []
    for model, learner in models.items():
        for fold in range(settings.count):
            run = {"task": "t", "test": "t", "model": model, "seed": 0, "fold": fold}
            saved, rows = folder / f"{model}-{fold}", (paths["documents"], paths["split"], fold, {})
            saved.mkdir()
            train({0: saved}, learner, *rows, {})
            predict(saved / "predictions.parquet", run, saved, *rows)
            runs.append(RunFiles(**run, folder=saved, predictions=saved / "predictions.parquet"))
    return Study(tasks={"t": TaskFiles(**paths, settings=settings, published={})}, runs=runs)


def test_three_sites_put_tfidf_ahead_of_the_majority_and_level_with_its_twin(tmp_path):
    models = {"majority": Majority(), "tfidf": Tfidf(), "twin": Tfidf(c=0.9)}
    boards = read_study(study_of(tmp_path, "sentences.csv", Split(folds=3), models))[1]
    table = leaderboard_table(boards, {}).filter(metric="accuracy")
    sites = metrics_table(boards).filter(metric="accuracy", model="tfidf")["value"]
    expected = stats.ttest_1samp(sites, 0).confidence_interval()
    assert table.filter(model="tfidf")["low", "high"].row(0) == pytest.approx(expected, abs=0.02)
    assert table["model"][2] == "majority"
    assert table["p"][2] < 0.05 < 0.5 < table["p"][1]
