"""A multi-label task from its file to its report and final model, and its solvers against oracles."""

from itertools import product

import numpy as np
import polars as pl
import pytest
import toy
from scipy import sparse
from sklearn import metrics as oracle
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from outdomain import load_model
from outdomain.classifiers import prediction, training
from outdomain.classifiers.decision import answers, goal_of
from outdomain.classifiers.evaluation.exports import write_tables
from outdomain.classifiers.evaluation.label_errors import surest_errors, swaps
from outdomain.classifiers.evaluation.leaderboard import read_study
from outdomain.classifiers.evaluation.optimism import write_optimism
from outdomain.classifiers.evaluation.probe import write_probe
from outdomain.classifiers.evaluation.study import RunFiles, Study, TaskFiles
from outdomain.classifiers.external import import_predictions
from outdomain.classifiers.final import train_final
from outdomain.classifiers.learners import nbsvm
from outdomain.classifiers.learners.hinge import newton_svm
from outdomain.classifiers.learners.logistic import Regressions
from outdomain.classifiers.objective import Objective, objective
from outdomain.classifiers.platt import fit_platt, sigmoid
from outdomain.classifiers.report.section import sections
from outdomain.classifiers.settings import Ensemble, External, Majority, Tfidf
from outdomain.config import Config
from outdomain.corpora.audit import write_audit
from outdomain.corpora.documents import write_documents
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import write_split
from outdomain.report.settings import Report

MODELS = {
    "majority": Majority(),
    "tfidf": Tfidf(character_ngrams=2, word_ngrams=1, c=1),
    "ensemble": Ensemble(members=("tfidf",)),
}
SPLIT = Split(folds=2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("tags"), toy.tagged_notes(240)
    for number in range(0, len(rows), 8):  # some labels are wrong
        rows[number] = rows[number][0], rows[number - 1][1]
    rows = [(text, "#".join(labels), f"site {n % 2}") for n, (text, labels) in enumerate(rows)]
    data = toy.write_csv(root / "tags.csv", rows, ("text", "label", "group"))
    files = {key: root / key for key in ("documents", "split", "audit", "optimism", "probe")}
    documents, split, runs = files["documents"], files["split"], []
    write_documents(Corpus(data=data, multi_label="#"), documents)
    write_split(split, documents, SPLIT)
    write_audit(files["audit"], documents, split)
    write_optimism(files["optimism"], documents, split, SPLIT)
    write_probe(files["probe"], documents, split, SPLIT, None, None)
    asked = {"metric": "macro_f1", "positive": "wear"}
    for model, fold in product([*MODELS, "given"], range(2)):
        run = {"task": "tags", "test": "tags", "model": model, "seed": 0, "fold": fold}
        folder, path = root / f"{model}-{fold}", root / f"{model}-{fold}.parquet"
        if settings := MODELS.get(model):
            folder.mkdir()
            members = {name: root / f"{name}-{fold}" for name in settings.built_on()}
            others = {name: [root / f"{name}-{1 - fold}.parquet"] for name in members}
            training.train(
                {0: folder}, settings, documents, split, fold, {}, members, **asked, other_folds=others
            )
            prediction.predict(path, run, folder, documents, split, fold, {})
        else:
            import_predictions(
                path, run, External(predictions={"tags": data}, predicted="label"), documents, split, fold
            )
        runs.append(RunFiles(**run, folder=settings and folder, predictions=path))
    return Study(tasks={"tags": TaskFiles(**files, **asked, settings=SPLIT, published={})}, runs=runs)


def test_each_figure_is_scikit_learn_s_on_the_exported_predictions(study, tmp_path):
    write_tables(tmp_path / "metrics.parquet", study)
    figures = pl.read_parquet(tmp_path / "metrics.parquet")
    lines = pl.read_parquet(tmp_path / "predictions.parquet").filter(part="test")
    binarizer = MultiLabelBinarizer().fit([toy.CUES])
    for (model, fold), own in lines.group_by("model", "fold"):
        truth, given = (
            binarizer.transform([filter(None, cell.split("#")) for cell in own[side]])
            for side in ("label", "predicted")
        )
        expected = {
            "accuracy": oracle.accuracy_score(truth, given),
            "micro_f1": oracle.f1_score(truth, given, average="micro"),
            "macro_f1": oracle.f1_score(truth, given, average="macro"),
            "f1": oracle.f1_score(truth[:, 2], given[:, 2]),
            "average_precision": oracle.average_precision_score(truth[:, 2], own["scores"].list.get(2)),
        }
        found = dict(figures.filter(model=model, fold=fold).select("metric", "value").rows())
        assert {name: found[name] for name in expected} == pytest.approx(expected)
        assert "balanced_accuracy" not in found and (found["accuracy"] == 1) == (model == "given")
    assert set(pl.read_parquet(tmp_path / "groups.parquet")["group"]) == {"site 0", "site 1"}


def test_the_report_and_the_errors_that_it_shows(study):
    tasks, (board,) = read_study(study)
    entry = board.entries["tfidf"]
    assert board.baseline.value == board.entries["majority"].figures["macro_f1"].value > 0.4
    assert "macro-F1" in sections(tasks, [board], Report())[1].verdicts[1].text
    for missed in (True, False):
        errors = surest_errors(board, entry, missed)
        assert len(errors) == sum(
            ((r.truth == missed) & (r.predicted != missed)).any(1).sum() for r in entry.scored
        )
        assert all((error in own) == missed for error, own in errors.select("error", "label").rows())
        assert errors["row"][0] % 8 == 0
    assert swaps(board, board.entries["given"]).is_empty() and len(swaps(board, entry))


def test_the_final_model_gives_each_text_its_labels(study, tmp_path):
    (folder := tmp_path / "final").mkdir()
    train_final(folder / "model.json", study, MODELS, {}, {})
    model = load_model(folder)
    texts = ["wet puddle by the door, frayed grinding belt", "north tank line today"]
    assert model.predict(texts) == [["leak", "wear"], []]
    assert (model.card.multi_label, model.card.train_rows) == ("#", 240)


@pytest.mark.parametrize(
    ("task", "models", "message"),
    [
        ({}, ["svm"], "'svm' gives each row one label"),
        ({}, {"mine": {"learner": "mine"}}, "multi_label: true"),
        ({"metric": "balanced_accuracy"}, ["tfidf"], "no balanced accuracy"),
        ({"also_test_on": "plain"}, ["tfidf"], "for both tasks"),
        ({"multi_label": ""}, ["tfidf"], "separator in quotes"),
    ],
)
def test_a_config_that_cannot_work_is_refused(tmp_path, task, models, message):
    data = str(toy.write_csv(tmp_path / "data.csv", toy.notes(9)))
    with pytest.raises(ValueError, match=message):
        Config(tasks={"tags": {"data": data, "multi_label": "|"} | task, "plain": data}, models=models)


@pytest.mark.parametrize(
    ("common", "rare", "metric"), [(150, 140, "micro_f1"), (900, 120, "macro_f1"), (900, 20, "micro_f1")]
)
def test_macro_f1_is_chosen_for_uneven_labels_that_are_large_enough(common, rare, metric):
    assert objective(pl.DataFrame({"label": [["a"]] * common + [["b"]] * rare + [[]]})).metric == metric


def drawn(rows, seed):
    """True probabilities of labels that differ in how rare and how hard they are, and a draw from them."""
    random = np.random.default_rng(seed)
    chances = sigmoid(random.normal(size=(rows, 4)) * [4, 2, 1, 1.5] + [0, -2, -3, -5])
    return chances, random.random(chances.shape) < chances


@pytest.mark.parametrize("metric", ["micro_f1", "macro_f1"])
def test_thresholds_come_near_the_best_that_hindsight_finds(metric):
    (tuning, known), (scores, labels) = drawn(3000, 0), drawn(40_000, 1)
    goal = goal_of(Objective(metric=metric), list("abcd"), known)
    given = scores[..., None] >= np.linspace(0.02, 0.7, 35)
    right, both = (given & labels[..., None]).sum(0), given.sum(0) + labels.sum(0)[:, None]
    best = (
        (2 * right / both).max(1).mean() if metric == "macro_f1" else (2 * right.sum(0) / both.sum(0)).max()
    )
    decision = goal.decide(tuning, known)
    found = oracle.f1_score(labels, answers(decision, scores), average=metric[:5])
    assert found == pytest.approx(goal.figure(scores, labels, decision)) and found > best - 0.01


def test_the_baseline_gives_the_best_of_all_constant_answers():
    labels = drawn(500, 0)[1]
    for metric in ("micro_f1", "macro_f1"):
        goal = goal_of(Objective(metric=metric), list("abcd"), labels)
        every = (np.tile(each, (500, 1)) for each in product([False, True], repeat=4))
        best = max(oracle.f1_score(labels, each, average=metric[:5]) for each in every)
        assert goal.figure(np.tile(goal.shares, (500, 1)), labels, goal.blind()) == pytest.approx(best)


def test_calibration_finds_the_true_probabilities_and_spares_a_label_that_it_never_saw():
    chances, labels = drawn(20_000, 0)
    logits = np.log(chances / (1 - chances)) / 5 + [0.1, 0, -0.1, 0]
    assert np.abs(fit_platt(logits, labels)(logits) - chances).mean() < 0.005
    labels[:40, 3] = False
    assert fit_platt(logits[:40], labels[:40])(np.full((1, 4), 1.5))[0, 3] > 0.9


def test_the_solvers_agree_with_scikit_learn_label_by_label():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 12)).astype(np.float32)
    features -= features.mean(axis=0)
    labels = features[:, :2] + random.normal(size=(300, 2)) > [0, 2]
    for found, estimator in (
        (Regressions(features).fit(labels, 3), LogisticRegression(C=3, tol=1e-8)),
        (newton_svm(sparse.csr_array(features), labels, 0.5), LinearSVC(C=0.5, tol=1e-8)),
    ):
        expected = np.column_stack(
            [estimator.fit(features, own).decision_function(features) for own in labels.T]
        )
        assert found.logits(features) == pytest.approx(expected, abs=0.05)


def test_a_sample_of_the_rows_without_a_label_gives_nearly_the_same_svm(monkeypatch):
    random = np.random.default_rng(0)
    present = random.random((3000, 60)) < 0.06
    labels = present[:, :2] & (random.random((3000, 2)) < 0.7)
    features = sparse.csr_array(present.astype(np.float32))
    whole = nbsvm.svm_a_label(0.1, 2, features, labels).logits(features)
    monkeypatch.setattr(nbsvm, "_LEAST_ROWS", 600)
    sampled = nbsvm.svm_a_label(0.1, 10**6, features, labels).logits(features)
    assert 0 < np.abs(whole - sampled).mean() < 0.05 and ((whole > 0) == (sampled > 0)).mean() > 0.99


def test_a_useless_member_leaves_each_label_calibrated():
    random = np.random.default_rng(0)
    logits = random.normal((-4, -3.5), (2, 1), (3000, 12, 2))
    labels = random.random(logits.shape[:2]) < sigmoid(logits[..., 0])
    platt = fit_platt(logits, labels)
    assert platt.slopes.min() == 0
    assert platt(logits).mean(axis=0) == pytest.approx(labels.mean(axis=0), rel=0.02)
