"""Means of ratings that only some stories have."""

import numpy as np
import pytest
from scipy import stats
from stories.simulated import SCENES, coverage

from outdomain.stats.corrected import SystemMeans

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("scene", SCENES)
def test_intervals_hold_and_a_good_score_narrows_them(scene):
    means, gaps, width = coverage(200, **SCENES[scene])
    assert 0.92 <= means <= 0.98 and 0.92 <= gaps <= 0.99
    assert width < (1.05 if "useless" in scene else 1)


@pytest.mark.parametrize("shared", [True, False])
def test_with_every_story_rated_the_tests_are_the_usual_ones(shared):
    first, second = RANDOM.normal(size=12), RANDOM.normal(0, 2, 12)
    units = np.tile(range(12), 2) if shared else np.arange(24)
    found = SystemMeans(np.repeat(["a", "b"], 12), units, np.r_[first, second], RANDOM.normal(size=(24, 2)))
    expected = stats.ttest_rel(first, second) if shared else stats.ttest_ind(first, second, equal_var=False)
    gap, pairs = found.difference("a", "b")
    assert (*gap.interval, pairs) == pytest.approx((*expected.confidence_interval(), 12 if shared else None))
    assert found.means["a"].interval == pytest.approx(
        tuple(stats.ttest_1samp(first, 0).confidence_interval())
    )


def test_the_estimate_is_that_of_a_ridge_regression_with_a_level_for_each_system():
    systems, score = np.repeat([0, 1], 40), RANDOM.normal(size=80) + np.repeat([5, 0], 40)
    ratings = np.where(np.arange(80) % 4, np.nan, score + RANDOM.normal(size=80))
    centred = score - np.repeat(score.reshape(2, 40).mean(axis=1), 40)
    design = np.column_stack([systems == 0, systems == 1, centred / centred.std()])
    fitted = np.linalg.lstsq(np.vstack([design[::4], [0, 0, 5**0.5]]), np.r_[ratings[::4], 0])[0]
    found = SystemMeans(systems, np.arange(80), ratings, score[:, None])
    assert [mean.value for mean in found.means.values()] == pytest.approx(fitted[:2])


def test_three_ratings_that_are_alike_give_no_certainty_and_one_gives_no_interval():
    ratings, scores = np.array([5, 5, 5, 4, 4, 4, 2, np.nan, np.nan]), np.full((9, 1), np.nan)
    found = SystemMeans(np.array(list("aaabbbccd")), np.arange(9), ratings, scores)
    assert np.ptp(found.means["a"].interval) > 1 and found.difference("a", "b")[0].p_value > 0.05
    assert (found.means["c"].value, found.means["c"].interval) == (2, (None, None))
    assert found.difference("a", "c")[0].p_value is None and "d" not in found.means


def test_ratings_that_are_alike_in_every_system_give_no_certainty_either():
    found = SystemMeans(np.array(list("aaabbb")), np.arange(6), np.full(6, 5.0))
    assert np.ptp(found.means["a"].interval) > 1 and np.ptp(found.difference("a", "b")[0].interval) > 1
