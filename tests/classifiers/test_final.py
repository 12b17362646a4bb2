"""From a file with a rare class to the model to ship, by the functions that the rules call."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import toy
from corpora.synthetic import word
from sklearn.metrics import f1_score, recall_score

from outdomain import load_model
from outdomain.classifiers import prediction, training
from outdomain.classifiers.card import read_card
from outdomain.classifiers.evaluation.choice import recommend
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.evaluation.study import RunFiles, Study, TaskFiles
from outdomain.classifiers.final import train_final
from outdomain.classifiers.pooling import pooled
from outdomain.classifiers.settings import Ensemble, Majority, Tfidf
from outdomain.cli.predict import predict_file
from outdomain.corpora.documents import write_documents
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import write_split
from outdomain.errors import OutdomainError
from outdomain.pipeline.housekeeping import _dev_figure
from outdomain.tables import parquet

MODELS = {
    "majority": Majority(),
    "loose": Tfidf(character_ngrams=2, word_ngrams=1, c=0.1),
    "tfidf": Tfidf(character_ngrams=2, word_ngrams=1),
    "ensemble": Ensemble(members=("loose", "tfidf")),
}
FOLDS = 3


def claims(count, seed):
    """One in twenty is a fraud, whose words are only a little different."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        fraud = number % 20 == 0
        telling = random.random(14) < (0.25 if fraud else 0.05)
        words = np.where(telling, random.integers(10, size=14), random.integers(10, 150, size=14))
        rows.append(
            (" ".join(map(word, words)), "fraud" if fraud else "ok", f"site {number * FOLDS // count}")
        )
    return rows


def studied(root, rows, positive=None):
    files = {key: root / key for key in ("documents", "split", "audit", "optimism")}
    data = toy.write_csv(root / "claims.csv", rows, ("text", "label", "group"))
    write_documents(Corpus(data=data), files["documents"])
    write_split(files["split"], files["documents"], Split(folds=FOLDS))
    runs = {}
    for model, settings in MODELS.items():
        for fold in range(FOLDS):
            (folder := root / f"{model}-{fold}").mkdir()
            members = {name: runs[name, fold].folder for name in settings.built_on()}
            others = {
                name: [runs[name, k].predictions for k in range(FOLDS) if k != fold] for name in members
            }
            place = (files["documents"], files["split"], fold, {})
            training.train({0: folder}, settings, *place, members, positive=positive, other_folds=others)
            run = {"task": "claims", "test": "claims", "model": model, "seed": 0, "fold": fold}
            prediction.predict(path := folder.with_suffix(".parquet"), run, folder, *place)
            runs[model, fold] = RunFiles(**run, folder=folder, predictions=path)
    task = TaskFiles(**files, settings=Split(folds=FOLDS), positive=positive, published={})
    return Study(tasks={"claims": task}, runs=runs)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return studied(tmp_path_factory.mktemp("study"), claims(2400, 0))


def final(study, folder, models):
    (folder := folder / "final" / "claims").mkdir(parents=True)
    runs = [run for run in study.runs if run.model in models]
    train_final(folder / "model.json", study.model_copy(update={"runs": runs}), MODELS, {}, {})
    return load_model(folder)


def test_a_rare_class_is_found_at_the_tuned_threshold(study, tmp_path):
    model = final(study, tmp_path, MODELS)
    texts, labels, _ = zip(*claims(4000, 1), strict=True)
    truth, found = np.array(labels) == "fraud", np.array(model.predict(texts)) == "fraud"
    likeliest = model.scores(texts)[:, 0] > 0.5
    assert (model.card.metric, model.card.positive) == ("f1", "fraud")
    assert np.array_equal(found, model.scores(texts)[:, 0] > model.card.decision.threshold)
    assert recall_score(truth, found) > max(0.4, recall_score(truth, likeliest) + 0.1)
    assert f1_score(truth, found) > f1_score(truth, likeliest)
    file = toy.write_csv(tmp_path / "new.csv", zip(texts), ["text"])
    predict_file(tmp_path / "final/claims", file, tmp_path / "out.csv", None, None, {})
    assert np.array_equal(pl.read_csv(tmp_path / "out.csv")["predicted"] == "fraud", found)


@pytest.mark.parametrize("name", MODELS)
def test_the_final_model_has_every_row_and_the_figures_of_its_folds(study, tmp_path, name):
    if name == "ensemble":  # its members' predictions are read, but they are not to be chosen
        runs = [run.model_copy(update={"folder": None}) if run.model != name else run for run in study.runs]
        study = study.model_copy(update={"runs": runs})
    card = final(study, tmp_path, [name, *MODELS[name].built_on()]).card
    assert (card.train_rows, card.held_out.model, card.held_out.rows, card.held_out.groups) == (
        2400,
        name,
        2400,
        3,
    )
    documents = parquet.read(study.tasks["claims"].documents, ["id", "label"])
    tested = [parquet.read(run.predictions).filter(part="test") for run in study.runs if run.model == name]
    right = pl.concat(tested).join(documents, "id").select(pl.col("predicted") == pl.col("label"))
    assert card.held_out.figures["accuracy"].value == pytest.approx(right.mean().item())
    assert [path.name for path in (tmp_path / "final").iterdir()] == ["claims"]


def test_a_class_of_one_source_does_not_become_the_answer_to_all(tmp_path):
    notes = toy.notes(240, classes=2) + toy.notes(60, seed=1)
    rows = [(*note, f"site {number // 100}") for number, note in enumerate(notes)]
    study, (texts, labels) = studied(tmp_path, rows, "wear"), zip(*toy.notes(90, seed=2), strict=True)
    for name in ("tfidf", "ensemble"):
        runs = [run.model_copy(update={"folder": None}) if run.model != name else run for run in study.runs]
        model = final(study.model_copy(update={"runs": runs}), tmp_path / name, MODELS)
        assert (model.card.metric, model.card.held_out.model) == ("f1", name)
        assert model.predict(texts) == list(labels)


def test_an_ensemble_is_weighed_on_all_held_out_rows_but_its_own_test_rows(study):
    split = parquet.read(study.tasks["claims"].split)
    for run in (run for run in study.runs if run.model == "ensemble"):
        seen = split.filter(pl.col("part").is_in(["train", "dev"]), fold=run.fold)
        assert json.loads((run.folder / "model.json").read_text())["notes"]["weighed_on"] == len(seen) == 1600


def test_pooled_scores_follow_their_rows_and_classes(study):
    paths = [run.predictions for run in study.runs if run.model == "loose"]
    rows = parquet.read(study.tasks["claims"].documents)[::-7]
    found = pooled({"loose": paths}, ["test"], rows, ["fraud", "new", "ok"])
    own = dict(pl.concat(map(parquet.read, paths)).filter(part="test").select("id", "scores").iter_rows())
    assert found.scores["loose"].tolist() == [[own[row][0], 0, own[row][1]] for row in rows["id"]]
    assert found.labels.tolist() == [0 if label == "fraud" else 2 for label in rows["label"]]


def test_seeds_are_compared_by_the_task_s_metric(study):
    run = next(run for run in study.runs if run.model == "tfidf")
    labels = parquet.read(study.tasks["claims"].documents, ["id", "label"])
    dev = parquet.read(run.predictions).filter(part="dev").join(labels, "id")
    assert _dev_figure(run.predictions, labels) == pytest.approx(
        f1_score(dev["label"], dev["predicted"], pos_label="fraud")
    )


def test_the_old_path_of_a_single_split_points_to_the_final_model(study, tmp_path):
    final(study, tmp_path, ["majority"])
    with pytest.raises(OutdomainError, match=r"Did you mean .*final/claims\?"):
        read_card(tmp_path / "models/claims/ensemble/seed-0")


@pytest.mark.parametrize(("lead", "chosen"), [(0.02, "ensemble"), (0.4, "tfidf")])
def test_a_few_positive_rows_do_not_unseat_the_ensemble(study, lead, chosen):
    _, (board,) = read_study(study.model_copy(update={"runs": [run for run in study.runs if run.fold == 0]}))
    for name, dev in {"loose": 0.1, "ensemble": 0.5, "tfidf": 0.5 + lead}.items():
        board.entries[name] = replace(board.entries[name], dev=dev)
    choice = recommend(board)
    assert (choice.entry.name, choice.outright) == (chosen, chosen == "tfidf")
