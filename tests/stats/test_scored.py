from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from stats.scored import CHOICES, INTERVALS, ORACLES, RANGES

from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import METRICS, Outcomes, by_set, influence, value
from outdomain.stats.ranges import new_source_range


def scored(seed, rows=300, digits=1):
    """Three classes, with many tied scores."""
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=rows)
    scores = np.round(random.normal(truth == 2), digits)
    predicted = np.where(scores > 0.5, 2, random.integers(2, size=rows))
    return Outcomes(0, 0, truth, predicted, np.arange(rows), 2, scores)


@pytest.mark.parametrize("metric", ORACLES)
def test_figures_of_one_class_agree_with_scikit_learn(metric):
    for seed in range(5):
        run = scored(seed)
        folds = [replace(run.where(run.rows % 2 == fold), fold=fold) for fold in range(2)]
        assert value(run, metric) == pytest.approx(ORACLES[metric](run))
        assert estimate(folds, metric, run.rows).value == pytest.approx(
            np.mean([*map(ORACLES[metric], folds)])
        )


@pytest.mark.parametrize("metric", ORACLES)
def test_folds_with_few_positive_rows_are_scored_as_one(metric):
    run = scored(0)
    folds = [replace(run.where(run.rows % 100 == fold), fold=fold) for fold in range(100)]
    assert estimate(folds, metric, run.rows).value == pytest.approx(ORACLES[metric](run))


@pytest.mark.parametrize("metric", METRICS)
def test_a_sets_figure_is_that_of_its_rows_alone(metric):
    run = scored(1)
    sets = np.random.default_rng(0).integers(1, 6, len(run.rows))
    found = by_set(run, metric, sets, 6)
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx([value(run.where(sets == each), metric) for each in range(1, 6)])


@pytest.mark.parametrize("metric", ORACLES)
def test_a_deviation_is_the_fall_when_its_row_is_left_out(metric):
    run = scored(2, rows=120, digits=6)
    falls = np.array([value(run, metric) - value(run.where(run.rows != row), metric) for row in run.rows])
    found = influence([run], np.ones(1), metric, run.rows, pooled=False).by_unit
    assert found == pytest.approx(falls, abs=0.002 if metric == "average_precision" else 1e-12)
    assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(falls), rel=0.03)


def test_a_model_that_never_answers_the_class_has_no_precision_and_chance_average_precision():
    run = replace(scored(0), predicted=np.zeros(300, int), scores=np.zeros(300))
    figures = [estimate([run], metric, run.rows).value for metric in ORACLES]
    assert figures == pytest.approx([np.mean(run.truth == 2), 0, 0, 0])


def test_intervals_of_one_class_cover():
    for coverage, alarms in INTERVALS["200 rows, a 5% class"].intervals(100).values():
        assert coverage >= 0.92 and alarms <= 0.1


def test_a_range_is_students_prediction_interval_where_figures_are_close():
    figures = np.array([0.48, 0.49, 0.5, 0.51, 0.52])
    expected = stats.t.interval(0.9, 4, 0.5, figures.std(ddof=1) * 1.2**0.5)
    assert new_source_range(figures, np.full(5, 10**6)) == pytest.approx(expected, abs=1e-4)


def test_sources_that_agree_by_luck_still_have_their_rows_noise():
    low, high = new_source_range(np.ones(10), np.full(10, 30))
    assert low < 29.5 / 30 and high == 1


@pytest.mark.parametrize("name", ["5 uneven sources", "25 sources, the models fail on one in ten"])
def test_the_range_holds_a_new_source(name):
    assert 0.86 <= RANGES[name].ranges(200, "accuracy")[0] <= 0.99


@pytest.mark.parametrize("name", [name for name in CHOICES if "500 rows" in name])
def test_the_best_of_many_equal_models_is_not_flattered(name):
    own, quoted, coverage = CHOICES[name].choices(60)
    assert own > 0.018 and abs(quoted) < 0.007 and coverage > 0.88
