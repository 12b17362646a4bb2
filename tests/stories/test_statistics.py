import numpy as np
import polars as pl
import pytest
from scipy import stats

from outdomain.stats.means import correlation_interval, difference, mean

RANDOM = np.random.default_rng(0)


def stories(values, prompts=None, words=None):
    count = len(values)
    return pl.DataFrame(
        {
            "text_id": [str(number) for number in range(count)],
            "prompt": pl.Series(
                [None] * count if prompts is None else list(map(str, prompts)), dtype=pl.String
            ),
            "words": np.full(count, 100) if words is None else words,
            "score": values,
        }
    )


def test_shared_prompts_give_the_paired_t_test():
    first, second, order = RANDOM.normal(size=12), RANDOM.normal(size=12), RANDOM.permutation(12)
    found = difference(stories(first, range(12)), stories(second[order], order), "score")
    expected = stats.ttest_rel(first, second)
    assert (found.pairs, found.plain.p_value) == (12, pytest.approx(expected.pvalue))
    assert found.plain.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_other_collections_give_welchs_test():
    first, second = RANDOM.normal(size=9), RANDOM.normal(0, 3, size=20)
    found = difference(stories(first, range(9)), stories(second, range(7, 27)), "score")
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert (found.pairs, found.plain.p_value) == (None, pytest.approx(expected.pvalue))
    assert found.plain.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_more_stories_for_the_same_prompts_add_no_certainty_about_prompts():
    values = RANDOM.normal(size=8)
    found = mean(stories(np.repeat(values, 5), np.repeat(range(8), 5)), "score")
    assert found.interval == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


@pytest.mark.parametrize("prompts", [None, range(30)])
def test_a_gap_that_is_only_length_goes_at_equal_length(prompts):
    source, covered = np.random.default_rng(1), []
    for _ in range(150):
        lengths = [np.exp(source.normal(centre, 0.5, 30)) for centre in (6, 5)]
        sides = [stories(np.log(words) + source.normal(0, 0.3, 30), prompts, words) for words in lengths]
        found = difference(*sides, "score")
        assert found.plain.p_value < 0.01
        covered.append(np.prod(found.at_equal_length.interval) < 0)
    assert 0.91 <= np.mean(covered) < 1


@pytest.mark.parametrize("samples", [[10] * 3, [2, 4, 6, 30], [1, 1, 2, 3, 5, 8, 13, 21]])
def test_many_stories_for_few_prompts_tell_no_equal_generators_apart(samples):
    source, prompts, covered, alarms = (
        np.random.default_rng(2),
        np.repeat(range(len(samples)), samples),
        [],
        [],
    )
    for _ in range(400):
        # Each generator is better at some prompts than at others.
        first, second = (
            stories(source.normal(size=len(samples))[prompts] + source.normal(size=len(prompts)), prompts)
            for _ in range(2)
        )
        covered.append(np.prod(mean(first, "score").interval) < 0)
        alarms.append(difference(first, second, "score").plain.p_value < 0.05)
    assert np.mean(covered) > 0.91
    assert np.mean(alarms) < 0.075


def test_a_correlations_interval_is_fishers_for_separate_prompts_and_holds_for_shared_ones():
    source, prompts = np.random.default_rng(3), np.repeat(range(12), 10)
    pair = source.normal(size=(50, 2))
    fishers = stats.pearsonr(*pair.T).confidence_interval()
    assert correlation_interval(pair, pl.Series(range(50))) == pytest.approx(tuple(fishers))
    pairs = source.normal(size=(400, 12, 2))[:, prompts] + source.normal(size=(400, 120, 2))
    assert (
        0.92 < np.mean([np.prod(correlation_interval(each, pl.Series(prompts))) < 0 for each in pairs]) < 0.99
    )


def test_too_few_stories_give_no_interval():
    found = difference(stories([1.0]), stories([0.0, 0.5]), "score")
    assert (found.plain.value, found.plain.interval, found.plain.p_value) == (0.75, (None, None), None)
    assert mean(stories(pl.Series([None], dtype=pl.Float64)), "score") is None
