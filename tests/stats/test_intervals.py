from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, recall_score
from stats.simulation import MULTI_LABEL, WORLDS

from outdomain.stats.comparisons import beating, holm, rank, units_needed
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import Outcomes


def run(right, seed=0, fold=0):
    return Outcomes(seed, fold, np.ones(len(right), int), np.array(right, int), np.arange(len(right)))


def accuracy(*runs, units=None):
    return estimate(runs, "accuracy", np.arange(len(runs[0].truth)) if units is None else units)


def by_source(right, size=1000):
    """One source a fold, with so many rows right in each: the first ones, unless they are listed."""
    units = np.repeat(range(len(right)), size)
    whole = run(np.concatenate([np.isin(range(size), range(n) if np.isscalar(n) else n) for n in right]))
    return accuracy(*(replace(whole.where(units == n), fold=n) for n in range(len(right))), units=units)


def coin(share, size, seed=0):
    return np.random.default_rng(seed).random(size) < share


@pytest.mark.parametrize(
    ("world", "metric"),
    [
        ("Large seed effect, 5 seeds", "accuracy"),
        ("3 sources", "accuracy"),
        ("5 uneven sources", "macro_f1"),
        ("5 sources, half lack a class", "macro_f1"),
        ("5 sources, a 5% class", "balanced_accuracy"),
    ],
)
def test_intervals_cover_the_truth_and_equal_models_are_seldom_told_apart(world, metric):
    rates = WORLDS[world].measure(1500, [metric], seed=2)[metric]
    assert 0.92 <= rates.coverage <= 0.98
    assert rates.alarms <= 0.06
    assert rates.width is None or rates.width <= 1.3


@pytest.mark.parametrize(("world", "metric"), [("100 rows, 8 labels", "macro_f1"), ("3 sources", "micro_f1")])
def test_intervals_cover_the_truth_with_several_labels_a_row(world, metric):
    rates = MULTI_LABEL[world].measure(800, [metric], seed=2)[metric]
    assert 0.92 <= rates.coverage <= 0.98 and rates.alarms <= 0.065


def test_picking_the_leader_of_many_equal_models_raises_no_more_alarms():
    assert WORLDS["8 equal models"].measure(300, ["accuracy"])["accuracy"].alarms <= 0.06


def test_five_sources_get_about_the_t_interval_and_are_ahead_of_the_majority():
    right = [880, 930, 940, 950, 960]
    found, (low, high) = by_source(right), stats.ttest_1samp(right, 0).confidence_interval()
    assert found.interval() == pytest.approx((low / 1000, high / 1000), abs=0.015)
    assert beating({"m": found}, by_source([480, 470, 490, 480, 480])) == {"m"}


@pytest.mark.parametrize("seed", range(20))
def test_with_one_source_a_fold_no_interval_is_much_wider_than_t_and_no_p_smaller(seed):
    random = np.random.default_rng(seed)
    first, second = random.integers(random.integers(500, 990), 1001, (2, random.integers(3, 23)))
    low, high = stats.ttest_1samp(first / 1000, 0).confidence_interval()
    assert np.ptp(by_source(first).interval()) <= 1.3 * (high - low)
    assert (by_source(first) - by_source(second)).p_value() >= stats.ttest_rel(first, second).pvalue - 1e-9


def test_a_handful_of_rows_tells_no_models_apart_however_they_fall_in_the_sources():
    first = by_source([770, 790, 800])
    assert (first - by_source([765, 794, 799])).p_value() > 0.8
    for second in ([769, 789, 800], [769, 789, 799], [768, 788, 799]):
        assert (first - by_source(second)).p_value() > 0.05


def test_luck_that_a_folds_sources_share_counts_once_a_fold():
    gaps, units = np.array([20, 15, -10, 12]), np.arange(4000) // 100
    wholes = (run(np.arange(4000) % 100 < 70 + gain.repeat(1000)) for gain in (gaps, 0 * gaps))
    first, second = (
        accuracy(*(replace(whole.where(units // 10 == n), fold=n) for n in range(4)), units=units)
        for whole in wholes
    )
    assert stats.ttest_1samp(gaps.repeat(10), 0).pvalue < 0.001
    assert (first - second).p_value() == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, abs=0.02)


def test_sources_that_agree_exactly_neither_prove_a_figure_nor_hide_a_gap():
    low, high = by_source([900] * 3).interval()
    assert 0.88 < low < 0.897 < 0.903 < high < 0.92
    assert by_source([1000] * 3).interval() == pytest.approx((0.994, 1), abs=0.001)
    assert (by_source([1000] * 3) - by_source([500] * 3)).p_value() < 0.001


def test_the_sources_said_to_be_needed_find_the_gap_about_four_times_in_five():
    gaps = np.array([10, 50, 90])
    gap = by_source(800 + gaps) - by_source([800] * 3)
    assert gap.p_value() > 0.05
    draws = np.random.default_rng(0).normal(50, gaps.std(ddof=1), (units_needed(gap, 1), 4000))
    power = [np.mean(stats.ttest_1samp(sample, 0).pvalue < 0.05) for sample in (draws[1:], draws)]
    assert power[0] < 0.8 < power[1]
    assert units_needed(by_source([801, 800, 802]) - by_source([800] * 3), 1) is None


def test_independent_rows_get_the_binomial_interval():
    right = coin(0.8, 400)
    exact = stats.binomtest(right.sum(), 400).proportion_ci(method="wilson")
    assert accuracy(run(right)).interval() == pytest.approx(exact, abs=0.004)
    assert accuracy(run([True] * 400)).interval() == pytest.approx((1 - 3.84 / 403.84, 1), abs=0.001)


def test_rounding_does_not_spoil_a_perfect_figure_on_many_rows():
    found = accuracy(run([True] * 300_001))
    assert (found.value, found.interval()[0]) == (1, pytest.approx(1 - 3.84 / 300_001, abs=1e-7))


def test_copies_of_a_row_in_a_group_or_in_other_folds_or_seeds_count_once():
    right = coin(0.7, 50)
    once = accuracy(run(right)).interval()
    assert accuracy(run(right.repeat(4)), units=np.arange(50).repeat(4)).interval() == pytest.approx(once)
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
    first, second = (accuracy(run(coin(share, 100)), units=np.zeros(100, int)) for share in (0.9, 0.3))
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
    assert estimate(folds, metric, np.arange(8)).value == pytest.approx(
        oracle(truth, predicted, average="macro")
    )
