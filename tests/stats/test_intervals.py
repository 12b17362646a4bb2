from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, recall_score
from stats.simulation import WORLDS

from outdomain.stats.comparisons import beating, holm, rank
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import Outcomes


def run(right, units=None, seed=0, fold=0):
    units = np.arange(len(right)) if units is None else units
    return Outcomes(seed, fold, np.ones(len(right), int), np.array(right, int), units)


def accuracy(*runs):
    return estimate(runs, "accuracy", len(runs[0].truth))


def coin(share, size, seed=0):
    return np.random.default_rng(seed).random(size) < share


@pytest.mark.parametrize("world", ["40 groups, 3 seeds", "Large seed effect, 5 seeds"])
def test_intervals_cover_the_truth_and_equal_models_are_seldom_told_apart(world):
    rates = WORLDS[world].measure(2000, ["accuracy"])
    assert 0.93 <= rates["accuracy"] <= 0.97
    assert rates["alarms"] <= 0.06


def test_picking_the_leader_of_many_equal_models_raises_no_more_alarms():
    assert WORLDS["8 equal models"].measure(600, [])["alarms"] <= 0.06


def test_independent_rows_get_the_binomial_interval():
    right = coin(0.8, 400)
    exact = stats.binomtest(right.sum(), 400).proportion_ci(method="wilson")
    assert accuracy(run(right)).interval() == pytest.approx(exact, abs=0.002)
    assert accuracy(run([True] * 400)).interval() == pytest.approx((1 - 3.84 / 403.84, 1), abs=0.001)


def test_copies_of_a_row_in_a_group_or_in_other_folds_or_seeds_count_once():
    right = coin(0.7, 50)
    once = accuracy(run(right)).interval()
    assert accuracy(run(right.repeat(4), np.arange(50).repeat(4))).interval() == pytest.approx(once)
    assert accuracy(*(run(right, fold=fold) for fold in range(5))).interval() == pytest.approx(once)
    assert accuracy(*(run(right, seed=seed) for seed in range(5))).interval() == pytest.approx(once)


def test_a_large_test_set_leaves_the_seeds_t_interval():
    shares = [0.70, 0.74, 0.72, 0.76]
    found = accuracy(*(run(coin(share, 200_000, seed), seed=seed) for seed, share in enumerate(shares)))
    assert found.interval() == pytest.approx(stats.ttest_1samp(shares, 0).confidence_interval(), abs=0.004)


def test_folds_weigh_alike_when_a_run_is_missing():
    good, bad = run([True] * 10), run([False] * 10, fold=1)
    assert accuracy(good, replace(good, seed=1), bad).value == 0.5


def test_one_group_allows_no_conclusion():
    first, second = (accuracy(run(coin(share, 100), np.zeros(100, int))) for share in (0.9, 0.3))
    assert first.interval() == (0, 1)
    assert rank({"first": first, "second": second}).level == ["second"]


def test_the_paired_test_is_close_to_mcnemars():
    first, second = np.ones(500, bool), np.ones(500, bool)
    first[:20], second[20:55], first[400:], second[400:] = False, False, False, False
    p = (accuracy(run(first)) - accuracy(run(second))).p_value()
    assert p == pytest.approx(stats.binomtest(20, 55).pvalue, abs=0.012)


def test_holm_worked_out_on_paper():
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.6}) == pytest.approx(
        {"a": 0.04, "b": 0.09, "c": 0.09, "d": 0.6}
    )


def test_ranking_and_beating_a_baseline():
    shares = {"weak": 0.52, "best": 0.9, "close": 0.89, "perverse": 0.2}
    found = {
        name: accuracy(run(coin(share, 300, 0 if share > 0.8 else len(name))))
        for name, share in shares.items()
    }
    ranking = rank(found)
    assert (ranking.leader, ranking.level, ranking.behind) == ("best", ["close"], ["weak", "perverse"])
    assert beating(found, accuracy(run([True, False] * 150))) == {"best", "close"}


def test_the_detectable_gap_is_found_about_four_times_in_five():
    def ranking(gap, seed):
        shares = {"a": 0.7 + gap / 2, "b": 0.7 - gap / 2}
        return rank(
            {name: accuracy(run(coin(share, 400, [seed, ord(name)]))) for name, share in shares.items()}
        )

    gap = ranking(0, 0).detectable
    assert 0.72 < np.mean([ranking(gap, seed).behind == ["b"] for seed in range(400)]) < 0.86


@pytest.mark.parametrize("metric", ["balanced_accuracy", "macro_f1"])
def test_a_class_that_some_folds_lack_counts_in_full(metric):
    truth, predicted = np.array([0, 0, 1, 2, 0, 1, 1, 0]), np.array([0, 1, 1, 0, 0, 1, 1, 0])
    folds = [
        Outcomes(0, n, truth[rows], predicted[rows], rows)
        for n, rows in enumerate(np.arange(8).reshape(2, 4))
    ]
    oracle = {"balanced_accuracy": recall_score, "macro_f1": f1_score}[metric]
    assert estimate(folds, metric, 8).value == pytest.approx(oracle(truth, predicted, average="macro"))
