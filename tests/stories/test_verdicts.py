"""The sentences on quality, from made-up scores."""

from types import SimpleNamespace

import numpy as np
import polars as pl

from outdomain.stories.evaluation.comparisons import comparisons, summary
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report.verdicts import verdicts

NOISE = np.random.default_rng(0).normal(0, 0.01, (9, 12))
WORDS = np.linspace(100, 400, 12)


def said(**collections):
    frames = [
        pl.DataFrame(
            {"words": WORDS, "group": None, "notes": None, "prompt": None} | columns | {"collection": name}
        )
        .with_columns(pl.col("quality") + noise, text_id=pl.int_range(12).cast(pl.String) + name)
        .with_columns(pl.col("group", "notes", "prompt").cast(pl.String), perplexity=1.0)
        for (name, columns), noise in zip(collections.items(), NOISE, strict=False)
    ]
    stories = pl.concat(frames, how="diagonal_relaxed")
    results = Results(SimpleNamespace(reference=next(iter(collections))), stories, None, {}, None, [])
    no_ratings = pl.DataFrame(schema={"rating": pl.String})
    found = SimpleNamespace(
        summary=summary(results), comparisons=comparisons(results), correlations=no_ratings
    )
    return " ".join(note.text for note in verdicts(results, found))


def test_generators_are_compared_with_each_other_as_well_as_with_the_reference():
    text = said(authored={"quality": 0.5}, good={"quality": 0.7}, bad={"quality": 0.2})
    assert "Above it: good" in text and "Among the others, bad is below good (-0.50)" in text
    assert "ength" not in text


def test_groups_that_differ_and_stories_left_out_are_named():
    scores = {"quality": [0.7] * 6 + [0.2] * 5 + [None], "notes": [None] * 11 + ["it is a refusal"]}
    text = said(all={"group": ["a"] * 6 + ["b"] * 6, **scores})
    assert "differ in quality: a 0.70 and b 0.20" in text
    assert "leaves out 1 of the 12 stories of all: it is a refusal" in text


def test_three_prompts_are_too_few_for_a_gap_that_varies_between_them():
    prompts = {"prompt": list("abc") * 4, "group": list("xyz") * 4}
    text = said(one={"quality": 0.5, **prompts}, two={"quality": [0.52, 0.6, 0.8] * 4, **prompts})
    assert "too few shared prompts to tell two from one (about 11 would do)" in text  # d = 0.96
    assert "differ in quality" not in text  # each group has one prompt


def test_length_is_blamed_only_where_the_gap_shrinks():
    short, long = ({"words": words, "quality": np.log(words) / 10} for words in (WORDS, 3 * WORDS))
    assert "Length may explain the gap of long from short" in said(short=short, long=long)
    apart = {"words": 40_000 + WORDS / 10, "quality": 0.7}
    text = said(short={"words": 100 + WORDS / 4000, "quality": 0.3}, long=apart)
    assert "Too few stories are of like length" in text
