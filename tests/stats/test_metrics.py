import numpy as np
import pytest
from sklearn import metrics as oracle

from outdomain.stats.metrics import Outcomes, confusions, influence, metrics_for, value

METRICS = metrics_for(has_positive=False)


def outcomes(truth, predicted):
    return Outcomes(0, 0, np.array(truth), np.array(predicted), np.arange(len(truth)))


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(10))
def test_figures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, predicted = random.integers(1, 6, 20), random.integers(0, 5, 20)
    run = outcomes(truth, predicted)
    assert value(run, "accuracy") == pytest.approx(oracle.accuracy_score(truth, predicted))
    assert value(run, "balanced_accuracy") == pytest.approx(oracle.balanced_accuracy_score(truth, predicted))
    assert value(run, "macro_f1") == pytest.approx(oracle.f1_score(truth, predicted, average="macro"))
    assert (
        confusions([run], 7).toarray() == oracle.confusion_matrix(truth, predicted, labels=range(7))
    ).all()


@pytest.mark.parametrize("metric", METRICS)
def test_a_deviation_is_the_fall_when_its_unit_is_left_out(metric):
    random = np.random.default_rng(0)
    truth, predicted, units = (random.integers(most, size=120) for most in (4, 4, 15))
    truth[:2], predicted[0], units[:2] = 4, 4, 3  # a class that lies in one unit
    run = outcomes(truth, predicted)
    falls = [value(run, metric) - value(run.where(units != unit), metric) for unit in range(15)]
    found = influence([run], np.ones(1), metric, units, pooled=False).by_unit
    assert np.delete(found, 3) == pytest.approx(np.delete(falls, 3))
    assert found[3] == pytest.approx(falls[3], abs=0.005)  # the other classes' rows there count a little less


@pytest.mark.parametrize("metric", METRICS)
def test_with_a_unit_a_fold_it_is_the_fall_in_the_mean_over_folds(metric):
    random, units = np.random.default_rng(0), np.repeat(range(4), [30, 200, 50, 90])
    run = outcomes(*random.integers(3, size=(2, len(units))))
    folds = [run.where(units == unit) for unit in range(4)]
    values = np.array([value(fold, metric) for fold in folds])
    found = influence(folds, np.full(4, 0.25), metric, units, pooled=False)
    assert found.value == pytest.approx(values.mean())
    assert found.by_unit == pytest.approx([values.mean() - np.delete(values, n).mean() for n in range(4)])


def test_one_answer_throughout_is_a_collapse():
    run = outcomes([0, 0, 0, 1, 1], [0] * 5)
    assert (value(run, "accuracy"), value(run, "macro_f1"), run.collapsed) == (0.6, 0.375, True)
    assert outcomes([0, 1] * 50, [0] * 99 + [1]).collapsed
    assert not outcomes([0] * 99 + [1], [0] * 99 + [1]).collapsed
    assert not outcomes([0] * 5, [0] * 5).collapsed
