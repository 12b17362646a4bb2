"""The verdict on stories and the sentences below it, from made-up scores."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.evaluation.columns import gather
from outdomain.stories.evaluation.comparisons import comparisons, summary
from outdomain.stories.evaluation.ranking import standings
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report.findings import sentences
from outdomain.stories.report.verdicts import verdict
from outdomain.stories.schemas import JUDGED
from outdomain.stories.settings import Collection

NOISE = np.random.default_rng(0).normal(0, 0.01, (9, 12))
WORDS = np.linspace(100, 400, 12)
STARS = np.array([-1, 0, 1, 0] * 3) / 2
PROMPTS = {"prompt": list("abcdefghijkl")}


def made_up(**collections):
    frames = [
        pl.DataFrame(
            {"words": WORDS, "group": None, "notes": None, "prompt": None, "weakness": None}
            | columns
            | {"collection": name}
        )
        .with_columns(pl.col("quality") + noise, text_id=pl.int_range(12).cast(pl.String) + name)
        .with_columns(pl.col("group", "notes", "prompt", "weakness").cast(pl.String), perplexity=1.0)
        for (name, columns), noise in zip(collections.items(), NOISE, strict=False)
    ]
    return pl.concat(frames, how="diagonal_relaxed")


def lines(stories, *failures):
    section = verdict(standings(stories), failures)
    assert len(section.verdicts) <= 5
    said = {note.label: note.text for note in section.verdicts}
    return said | {"below": " ".join(note.text for note in section.findings)}


def below(**collections):
    results = Results(None, next(iter(collections)), made_up(**collections), None, {}, None, [])
    found = SimpleNamespace(summary=summary(results), comparisons=comparisons(results))
    return " ".join(note.text for note in sentences(results, found))


def test_ratings_lead_and_a_score_that_disagrees_is_flagged():
    said = lines(
        made_up(
            fusion={"quality": 0.8, "rating_coherence": 2.8 + STARS, "words": WORDS / 2, **PROMPTS},
            human={"quality": 0.3, "rating_coherence": 4.5 - STARS, "words": WORDS * 2, **PROMPTS},
            gpt={"quality": 0.5, "rating_coherence": 3.5 + STARS[::-1], **PROMPTS},
        ),
        "A job failed.",
    )
    assert (
        said["Ahead"]
        == "'human' by people's coherence ratings (4.50), then 'gpt' (3.50) and 'fusion' (2.80)."
    )
    low, high = stats.ttest_rel(4.5 - STARS, 3.5 + STARS[::-1]).confidence_interval()
    assert f"very likely {low:.2f} to {high:.2f}" in said["Margin"] and "same 12 prompts" in said["below"]
    assert "orders 0 of 3 pairs of systems as they do (length 3 of 3)" in said["Trust"]
    assert "Do not rely on quality here" in said["Trust"]
    assert said["Conflict"].startswith("By quality, 'fusion' comes first")
    assert said["Doubt"] == "A job failed."


def test_a_score_that_agrees_raises_no_conflict_and_a_small_lead_is_not_called_clear():
    one, two = ({"quality": 0.5 + stars / 5, "rating_x": 3 + stars} for stars in (STARS + 0.1, STARS))
    said = lines(made_up(one=one, two=two))
    assert "but not clearly" in said["Ahead"] and "'two' may be as good" in said["Margin"]
    assert "is 0.99" in said["Trust"] and said["Trust"].startswith("Quality follows people")
    assert "Conflict" not in said and "Doubt" not in said


@pytest.mark.parametrize(("least", "most"), [(1.0, 5.0), (0.0, 10.0), (0.0, 1.0)])
def test_the_interval_of_a_few_ratings_stays_on_their_scale(least, most):
    step = min(1, most / 2)
    high, low = [most, most, most - step, *[None] * 9], [least, least, least + step, *[None] * 9]
    stories = made_up(good={"quality": 0.5, "rating_x": high}, bad={"quality": 0.5, "rating_x": low})
    good, bad = standings(stories).by("rating_x")
    assert (good["high"], good["plain_high"], bad["low"], bad["plain_low"]) == (most, most, least, least)
    assert good["plain_low"] == pytest.approx(
        max(least, stats.ttest_1samp(high[:3], 0).confidence_interval().low)
    )
    assert bad["behind_high"] <= most - least


def test_a_few_middling_ratings_are_not_taken_for_the_whole_scale():
    (row,) = standings(made_up(one={"quality": 0.5, "rating_x": [3.0, 4.0, 4.0, 3.0, *[None] * 8]})).by(
        "rating_x"
    )
    assert row["low"] < 3 and row["high"] > 4


def test_an_interval_above_zero_for_a_lead_that_is_not_clear_is_explained():
    rest = {"quality": 0.5, "rating_x": 3 + STARS, **PROMPTS}
    said = lines(made_up(best=rest | {"rating_x": 3.55 - STARS}, a=rest, b=rest, c=rest, d=rest))
    assert "may be luck" in said["Margin"] and "above zero, but among 10 pairs of systems" in said["below"]


def test_a_system_that_is_often_cut_short_is_named():
    cut, once = (["stops in mid-sentence"] * count + [None] * (12 - count) for count in (9, 1))
    said = lines(made_up(cut={"quality": 0.7, "weakness": cut}, whole={"quality": 0.6, "weakness": once}))
    assert said["Doubt"].startswith("9 of the 12 stories of 'cut' stop in mid-sentence")
    assert "up to two thirds of its quality" in said["Doubt"]


def test_without_ratings_the_verdict_says_that_the_measure_is_unchecked():
    said = lines(made_up(good={"quality": 0.7}, bad={"quality": 0.2}))
    assert said["Ahead"].startswith("'good' by quality")
    assert "nothing here shows" in said["Trust"] and "`ratings`" in said["Next"]


def with_judge(score, **columns):
    stories = made_up(bad={"quality": 0.2}, good={"quality": 0.7})
    stories = stories.with_columns(pl.lit(None, kind).alias(name) for name, kind in JUDGED.items())
    return stories.with_columns(judge=score, judge_overall=score, **columns)


@pytest.mark.parametrize(
    "stories",
    [
        with_judge(5.0),
        with_judge(5 - pl.col("quality") / 500),  # the same digit, weighted by its probability
        with_judge(0.5, first_wins=1.0, same_winner=0.0),  # always the story shown first
    ],
)
def test_a_judge_that_gives_every_story_the_same_score_neither_leads_nor_disagrees(stories):
    said = lines(stories)
    assert said["Ahead"].startswith("'good' by quality") and "Conflict" not in said
    assert said["Doubt"].startswith("The judge is useless here")


def test_such_a_judge_does_not_rank_stories_that_have_no_quality_either():
    said = lines(with_judge(5.0, quality=pl.lit(None, pl.Float64), notes=pl.lit("not English")))
    assert "nothing is ranked" in said["Result"] and said["Doubt"].startswith("The judge is useless here")


def test_a_judge_that_rates_every_story_nearly_alike_is_doubted():
    assert "all get 3.5 to 3.6" in lines(with_judge(3.45 + pl.col("quality") / 4))["Doubt"]
    assert "nearly all get 5.0 out of 5" in lines(with_judge(pl.Series([4.0] + [5.0] * 23)))["Doubt"]
    assert "barely" not in lines(with_judge(1 + 4 * pl.col("quality")))["below"]


def test_a_system_without_ratings_gets_no_estimate_from_its_score():
    rated = {"quality": 0.5 + STARS / 5, "rating_x": [*(3 + STARS[:6]), *[None] * 6]}
    said = lines(made_up(one=rated, two=rated, flattered={"quality": 0.95}))
    assert "flattered" not in said["Ahead"] and "leaves out 'flattered'" in said["Doubt"]
    assert "12 rated stories of 24" in said["Margin"]
    assert lines(made_up(one=rated, flattered={"quality": 0.95}))["Ahead"].startswith(
        "'flattered' by quality"
    )


def test_ratings_of_only_the_best_scored_stories_are_not_taken_for_a_sample():
    picked = {"quality": np.linspace(0.1, 0.9, 12), "rating_x": [None] * 6 + [3, 4, 5] * 2}
    assert "do not look like a random sample" in lines(made_up(one=picked, two=picked))["Doubt"]


def test_a_system_that_skips_the_hard_prompts_does_not_lead():
    ease = np.array([4.0] * 6 + [1.0] * 6)
    full = {"quality": 0.5, "rating_x": ease + 0.5 + STARS / 5, **PROMPTS}
    stories = made_up(skips={"quality": 0.5, "rating_x": ease, **PROMPTS}, full=full)
    said = lines(stories.remove(pl.col("prompt") > "f", collection="skips"))
    assert said["Ahead"].startswith("'full' by") and "on the same 6 prompts" in said["below"]
    assert "higher for 'skips' than for the leader, but on other prompts" in said["Doubt"]


def test_a_score_that_rewards_length_more_than_people_do_is_flagged():
    wordy = {"quality": np.log(WORDS) / 10, "rating_x": 3 + STARS}
    assert "Quality favours longer stories" in lines(made_up(one=wordy, two=wordy))["below"]


def test_stories_left_out_are_named_and_a_lone_collections_groups_are_ranked():
    scores = {"quality": [0.7] * 6 + [0.2] * 5 + [None], "notes": [None] * 11 + ["it is a refusal"]}
    columns = {"group": ["a"] * 6 + ["b"] * 6, **scores}
    assert "differ in quality: a 0.70 and b 0.20" in below(all=columns)
    said = lines(made_up(all=columns))
    assert said["Ahead"].startswith("'a' by quality")
    assert "leaves out 1 of the 6 stories of 'b': it is a refusal" in said["Doubt"]


def test_length_is_blamed_only_where_the_gap_shrinks():
    short, long = ({"words": words, "quality": np.log(words) / 10} for words in (WORDS, 3 * WORDS))
    assert (
        "Length may explain the lead of 'long' over 'short'"
        in lines(made_up(short=short, long=long))["Doubt"]
    )
    apart = {"words": 40_000 + WORDS / 10, "quality": 0.7}
    said = lines(made_up(short={"words": 100 + WORDS / 4000, "quality": 0.3}, long=apart))
    assert "Too few stories are of like length" in said["Doubt"]


def test_generators_are_compared_with_each_other_as_well_as_with_the_reference():
    text = below(authored={"quality": 0.5}, good={"quality": 0.7}, bad={"quality": 0.2})
    assert "Above it: good" in text and "Among the others, bad is below good (-0.50)" in text


def test_three_prompts_are_too_few_for_a_gap_that_varies_between_them():
    prompts = {"prompt": list("abc") * 4, "group": list("xyz") * 4}
    text = below(one={"quality": 0.5, **prompts}, two={"quality": [0.52, 0.6, 0.8] * 4, **prompts})
    assert "too few shared prompts to tell two from one (about 11 would do)" in text  # d = 0.96
    assert "differ in quality" not in text  # each group has one prompt


def test_on_hanna_people_come_first_whatever_the_score_says(story_data):
    table = Collection(data=story_data / "rated" / "hanna.csv", ratings="coherence", scores="chatgpt")
    stories = prepare(read_collection(table)).filter(pl.col("system").is_in(["Human", "GPT-2", "Fusion"]))
    stories = gather({"hanna": stories}).with_columns(
        words=pl.col("text").str.count_matches(r"\S+"), notes=None, weakness=pl.lit("")
    )
    stories = stories.with_columns(quality=1 - pl.col("score_chatgpt") / 5)  # a stand-in that is wrong
    said = lines(stories)
    means = pl.read_csv(table.data).group_by("system").agg(pl.mean("coherence"))
    ahead = "'Human' by people's coherence ratings ({Human:.2f}), then 'GPT-2' ({GPT-2:.2f}) and 'Fusion' "
    assert said["Ahead"].startswith(ahead.format_map(dict(means.rows())))
    assert "disagrees with the ratings" in said["Conflict"]
    expected = stats.pearsonr(stories["score_chatgpt"], stories["rating_coherence"]).statistic
    assert standings(stories).agreement.filter(measure="score_chatgpt")["by_story"][0] == pytest.approx(
        expected
    )


def test_a_score_does_not_conflict_with_ratings_that_tie():
    one, two = ({"quality": quality, "rating_x": 3 + STARS} for quality in (0.4, 0.6))
    assert "Conflict" not in lines(made_up(one=one, two=two))


def test_a_few_prompts_that_are_rated_in_every_system_count_once():
    stars = [3.0 + at % 2 if at in (3, 6, 9, 11) else None for at in range(12)]
    rated = {"quality": 0.5, "rating_x": stars, **PROMPTS}
    assert "random sample" not in lines(made_up(**dict.fromkeys("stuvwxyz", rated)))["below"]
