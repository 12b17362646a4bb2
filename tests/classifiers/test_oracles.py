"""Our own arithmetic against scikit-learn's and torch's."""

import numpy as np
import pytest
import torch
import toy
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import SVC, LinearSVC

from outdomain.classifiers.learners import bayes, network, svm
from outdomain.classifiers.learners.calibration import calibration, softmax
from outdomain.classifiers.learners.descent import descend, perceptron
from outdomain.classifiers.learners.ensemble import fit_weights
from outdomain.classifiers.learners.hinge import newton_svm
from outdomain.classifiers.learners.linear import Linear
from outdomain.classifiers.learners.tfidf import Vectoriser, count_terms
from outdomain.classifiers.learners.views import apply_view, viewed
from outdomain.classifiers.settings import Bayes, Descent, Network, Svm, Tfidf
from outdomain.classifiers.training import make_training
from outdomain.features.words import words


def test_tfidf_equals_scikit_learns():
    seen = [text for text, _ in toy.notes(30)] + ["A a I", "été  long-ish\nword"]
    new = [text for text, _ in toy.notes(9, seed=1)] + ["", "zzz", "pump" * 10]
    theirs = [
        TfidfVectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True).fit(seen),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True).fit(seen),
    ]
    ours, learned = Vectoriser.learn(Tfidf(), count_terms(Tfidf(), seen + new), len(seen))
    for texts, found in ((seen + new, learned), (new, ours(new))):
        blocks = zip(theirs, ours.vocabularies, strict=True)
        expected = hstack(
            [block.transform(texts)[:, [block.vocabulary_[t] for t in terms]] for block, terms in blocks]
        )
        assert np.allclose(found.toarray(), expected.toarray(), atol=1e-6)
    assert learned.shape[1] == sum(len(block.vocabulary_) for block in theirs)


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "c"),
    [(300, 40, 2, 1), (60, 900, 3, 1), (400, 700, 20, 0.1), (200, 100, 4, 30), (2, 1, 2, 1)],
)
def test_newtons_svm_finds_liblinears_optimum(rows, columns, classes, c):
    rng = np.random.default_rng(rows)
    labels = np.arange(rows) % classes
    rates = rng.random((classes, columns)) / np.arange(1, columns + 1) ** 0.5
    present = rng.random((rows, columns)) < rates[labels]
    features = csr_array(np.hstack([present, present[:, :5]]), dtype=np.float32)  # some are collinear
    expected = Linear.of(LinearSVC(C=c, dual=False, tol=1e-10, max_iter=10_000).fit(features, labels))
    found = newton_svm(features, labels, c)
    assert np.allclose(found.logits(features), expected.logits(features), atol=0.02)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("module", "settings", "oracle"),
    [(bayes, Bayes(), BernoulliNB()), (svm, Svm(), SVC(gamma="scale", tol=1e-5, break_ties=True))],
)
def test_saved_baselines_predict_as_scikit_learn(tmp_path, module, settings, oracle, classes):
    rng = np.random.default_rng(0)
    rows = toy.notes(200, classes)
    noisy = [
        (text, label if rng.random() < 0.3 else rng.choice(list(toy.CUES)[:classes])) for text, label in rows
    ]
    training = make_training(toy.frame(noisy[:100]), toy.frame(noisy[100:]))
    module.fit(settings, training, 0, tmp_path)
    counter = CountVectorizer(analyzer=list)
    oracle.fit(counter.fit_transform(viewed(settings, training.train.rows)), training.train.labels)
    expected = oracle.predict(counter.transform(viewed(settings, training.dev.rows)))
    assert len(set(expected)) == classes
    assert module.load(settings, tmp_path)(training.dev.rows).argmax(axis=1).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("full", "the pump is loud"),
        ("pos", "DET NOUN AUX ADJ"),
        ("drop_content", "the is"),
        ("drop_function", "pump loud"),
        ("pos_content", "the NOUN is ADJ"),
        ("pos_function", "DET pump AUX loud"),
    ],
)
def test_views(view, expected):
    assert apply_view(view, ["The", "pump", "is", "loud"], ["DET", "NOUN", "AUX", "ADJ"]) == expected.split()


def test_training_equals_a_plain_loop_with_torchs_own_adam():
    x, labels = np.random.default_rng(0).normal(size=(9, 5)).astype(np.float32), np.arange(9) % 3
    settings = Descent(hidden=(7,), activation="tanh", learning_rate=0.01, epochs=4, patience=None)
    found, _ = descend(settings, (x, labels), (x, labels), 3, seed=5)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(5)
        plain = torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Tanh(), torch.nn.Linear(7, 3))
    optimiser = torch.optim.Adam(plain.parameters(), lr=0.01)
    for _ in range(4):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(plain(torch.tensor(x)), torch.tensor(labels)).backward()
        optimiser.step()
    for ours, theirs in zip(found, plain.parameters(), strict=True):
        assert np.allclose(ours, theirs.detach(), atol=1e-5)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_prediction_in_numpy_equals_the_trained_network(activation):
    settings = Network(vectors={}, hidden=(7, 6), activation=activation, dropout=0.5)
    module = perceptron(5, settings, 3).eval().requires_grad_(False)
    x = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
    arrays = network._named([parameter.numpy() for parameter in module.parameters()])
    assert np.allclose(network._logits(settings, arrays, x), module(torch.tensor(x)), atol=1e-6)


def test_a_network_stops_early_and_returns_its_best_epoch():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 30)).astype(np.float32)
    labels = (x[:, 0] + rng.normal(size=200) > 0).astype(np.int64)
    data, settings = (
        ((x[:100], labels[:100]), (x[100:], labels[100:]), 2, 0),
        Descent(hidden=(50,), learning_rate=0.01),
    )
    best, notes = descend(settings, *data)
    assert notes["best_epoch"] < notes["epochs"] < settings.epochs
    exact, _ = descend(
        settings.model_copy(update={"epochs": int(notes["best_epoch"]), "patience": None}), *data
    )
    assert all(np.array_equal(a, b) for a, b in zip(best, exact, strict=True))


def test_calibration_finds_the_least_log_loss():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 3))
    labels = (2 * logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    best = minimize_scalar(lambda f: -np.log(softmax(f * logits)[np.arange(5000), labels]).mean(), (1, 3))
    found = calibration(logits, labels)
    assert (found.factor, found.loss) == (pytest.approx(best.x, rel=0.07), pytest.approx(best.fun, abs=0.003))


def test_ensemble_weights_recover_the_truth_and_drop_noise():
    rng = np.random.default_rng(0)
    logs = np.log(np.stack([softmax(2 * rng.normal(size=(4000, 3))) for _ in range(3)], axis=-1))
    labels = (logs @ [1, 0.5, 0] + rng.gumbel(size=(4000, 3))).argmax(axis=1)
    assert fit_weights(logs, labels) == pytest.approx([1, 0.5, 0], abs=0.06)
