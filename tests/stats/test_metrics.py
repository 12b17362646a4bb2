import numpy as np
import pytest
from sklearn import metrics as oracle

from outdomain.stats.metrics import METRICS, Outcomes, confusions, deviations, value


def outcomes(truth, predicted, units=None):
    return Outcomes(
        0, 0, np.array(truth), np.array(predicted), np.arange(len(truth)) if units is None else units
    )


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(10))
def test_figures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, predicted = random.integers(1, 6, 20), random.integers(0, 5, 20)
    run = outcomes(truth, predicted)
    assert value(run, "accuracy") == pytest.approx(oracle.accuracy_score(truth, predicted))
    assert value(run, "balanced_accuracy") == pytest.approx(oracle.balanced_accuracy_score(truth, predicted))
    assert value(run, "macro_f1") == pytest.approx(oracle.f1_score(truth, predicted, average="macro"))
    assert (confusions([run], 7) == oracle.confusion_matrix(truth, predicted, labels=range(7))).all()


@pytest.mark.parametrize("metric", METRICS)
def test_a_deviation_is_the_fall_when_its_unit_is_left_out(metric):
    random = np.random.default_rng(0)
    run = outcomes(random.integers(4, size=120), random.integers(4, size=120), random.integers(15, size=120))
    falls = [value(run, metric) - value(run.where(run.units != unit), metric) for unit in range(17)]
    assert deviations(run, metric, 17) == pytest.approx(falls)


def test_one_answer_throughout_is_a_collapse():
    run = outcomes([0, 0, 0, 1, 1], [0] * 5)
    assert (value(run, "accuracy"), value(run, "macro_f1"), run.collapsed) == (0.6, 0.375, True)
    assert outcomes([0, 1] * 50, [0] * 99 + [1]).collapsed
    assert not outcomes([0] * 99 + [1], [0] * 99 + [1]).collapsed
    assert not outcomes([0] * 5, [0] * 5).collapsed
