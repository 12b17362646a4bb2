"""The task's metric decides what a model answers."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from outdomain.classifiers.card import Decision
from outdomain.classifiers.decision import Goal, answers
from outdomain.classifiers.learners.calibration import calibration, softmax
from outdomain.classifiers.learners.ensemble import fit_weights
from outdomain.classifiers.objective import objective
from outdomain.errors import OutdomainError


def labelled(**sizes):
    return pl.DataFrame({"label": [name for name, size in sizes.items() for _ in range(size)]})


@pytest.mark.parametrize(
    ("sizes", "given", "settled"),
    [
        ({"a": 60, "b": 40}, {}, ("accuracy", None)),
        ({"a": 50, "b": 50, "typo": 1}, {}, ("accuracy", None)),
        ({"ok": 95, "fraud": 5}, {}, ("f1", "fraud")),
        ({"a": 80, "b": 10, "c": 10}, {}, ("macro_f1", None)),
        ({"a": 80, "b": 10, "c": 10}, {"positive": "B"}, ("f1", "b")),
        ({"ok": 95, "fraud": 5}, {"metric": "accuracy"}, ("accuracy", "fraud")),
        ({"0": 55, "1": 45}, {"metric": "average_precision"}, ("average_precision", "1")),
    ],
)
def test_what_the_config_leaves_open_is_settled_by_the_balance(sizes, given, settled):
    found = objective(labelled(**sizes), **given)
    assert (found.metric, found.positive, found.chosen) == (*settled, "metric" not in given)


def test_a_positive_class_that_is_unknown_or_missing_is_an_error():
    with pytest.raises(OutdomainError, match=r"no class 'frod'\. Did you mean 'fraud'"):
        objective(labelled(ok=9, fraud=9), positive="frod")
    with pytest.raises(OutdomainError, match="Name it with `positive`"):
        objective(labelled(a=9, b=9, c=9), "f1")


def simulated(random, rows, shares, strength=1.9):
    """Labels, and their exact posteriors. With two classes, ROC-AUC is 0.91."""
    labels = random.choice(len(shares), rows, p=shares)
    signal = strength / 2**0.5
    seen = signal * np.eye(len(shares))[labels] + random.normal(size=(rows, len(shares)))
    return softmax(signal * seen + np.log(shares)), labels


def test_figures_are_those_of_scikit_learn():
    shares = np.array([0.7, 0.2, 0.1])
    scores, labels = simulated(np.random.default_rng(0), 500, shares)
    scores, given = scores.round(1), scores.round(1).argmax(axis=1)  # with ties
    for metric, expected in {
        "accuracy": metrics.accuracy_score(labels, given),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, given),
        "macro_f1": metrics.f1_score(labels, given, average="macro"),
        "f1": metrics.f1_score(labels == 2, given == 2),
        "average_precision": metrics.average_precision_score(labels == 2, scores[:, 2]),
    }.items():
        assert Goal(metric, shares, 2).figure(scores, labels, None) == pytest.approx(expected)


def test_a_threshold_is_on_the_class_s_own_probability():
    scores = np.array([[0.7, 0.09, 0.21], [0.4, 0.41, 0.19], [0, 0, 1], [1, 0, 0]], np.float32)
    assert answers(Decision(column=2, threshold=0.2), scores).tolist() == [2, 1, 2, 0]
    assert answers(Decision(column=0, threshold=0.8), scores).tolist() == [2, 1, 2, 0]


@pytest.mark.parametrize(
    ("metric", "shares"),
    [
        *((metric, [0.95, 0.05]) for metric in ("f1", "macro_f1", "balanced_accuracy")),
        *((metric, [0.85, 0.1, 0.05]) for metric in ("f1", "macro_f1", "balanced_accuracy")),
    ],
)
def test_a_decision_from_400_rows_is_near_the_best_on_new_ones(metric, shares):
    random, goal = np.random.default_rng(0), Goal(metric, np.array(shares), len(shares) - 1)
    new = simulated(random, 20_000, shares)
    tuned = np.mean([goal.figure(*new, goal.decide(*simulated(random, 400, shares))) for _ in range(10)])
    tried = [Decision(column=goal.positive, threshold=t) for t in np.linspace(0.02, 0.6, 30)]
    tried += [Decision(weights=list(goal.shares**-power)) for power in np.linspace(0, 1, 11)]
    assert goal.figure(*new, None) < tuned > max(goal.figure(*new, each) for each in tried) - 0.02


def test_rows_that_lack_the_class_do_not_make_it_the_answer_to_all():
    shares = np.array([0.95, 0.05])
    scores, labels = simulated(np.random.default_rng(0), 2000, shares)
    decision = Goal("f1", shares, 1).decide(scores[labels == 0][:30], np.zeros(30, int))
    assert 0.03 < answers(decision, scores).mean() < 0.15


def test_emphasis_leaves_true_probabilities_as_they_are():
    shares = np.array([0.9, 0.1])
    scores, labels = simulated(np.random.default_rng(0), 20_000, shares)
    assert calibration(np.log(scores), labels, 1 / shares).factor == pytest.approx(1, abs=0.13)
    assert fit_weights(np.log(scores)[..., None], labels, 1 / shares) == pytest.approx([1], abs=0.05)


def test_emphasis_favours_the_member_that_knows_the_rare_classes():
    random, shares = np.random.default_rng(0), np.array([0.47, 0.47, 0.03, 0.03])
    labels = random.choice(4, 5000, p=shares)
    # Each member is right on one pair of classes, and misleads on the other.
    told = [
        np.where((labels < 2) == common, labels, random.integers(4, size=5000)) for common in (True, False)
    ]
    logs = np.stack([np.log(softmax(2 * np.eye(4)[each] + np.log(shares))) for each in told], axis=-1)
    plain, even = (fit_weights(logs, labels, emphasis) for emphasis in (None, 1 / shares))
    assert even[1] / even[0] > 2 * plain[1] / plain[0]
