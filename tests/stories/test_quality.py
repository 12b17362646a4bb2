"""`quality` as shipped. The stories in five_sentences.txt are model-written, and were not fitted on."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from stories import tiny

from outdomain.neural.causal import Example, LanguageModel
from outdomain.neural.llama import Llama
from outdomain.stories.measures import signals, surface
from outdomain.stories.measures.fitting import damage, examples, fit
from outdomain.stories.measures.fitting.library import Library
from outdomain.stories.measures.quality import NOT_A_STORY, UNFINISHED, WEAKNESSES, shipped
from outdomain.stories.measures.signals import Evidence, Likelihoods, Story, reader
from outdomain.stories.settings import QUALITY_MODELS

STORIES = [Story(line) for line in Path(__file__).with_name("five_sentences.txt").read_text().splitlines()]
POOR = [
    "He went to the store to buy a new. The store was a good time. She was not able to the car. They won. "
    "It was a very long dog.",
    "Mary wanted a cat. John was late for the beach. The teacher was a lot of money. It was a good pie. "
    "He had to get her a school.",
    "I was in a new day. I had a lot of work to work. My dog was going to be a job. I was glad I had it.",
]


@pytest.fixture(scope="module")
def measured():
    library = Library()

    def measure(stories, column="quality"):
        stories = [Story(story) if isinstance(story, str) else story for story in stories]
        found = zip(stories, library.read(stories), strict=True)
        return np.array([shipped().measures(story.text, evidence)[column] for story, evidence in found])

    return measure


def test_the_last_full_stop_changes_nothing(measured):
    for text in ("Tom bought a car. It broke down. He called a mechanic", "Tom bought a car. He called a"):
        assert measured([text])[0] == pytest.approx(measured([text + "."])[0], abs=1e-6)
    assert measured([text + "."], "finish") == 0


def test_a_story_that_breaks_off_scores_low_and_says_so(measured):
    cut = [pair.damaged.text for pair in examples.damaged(STORIES[:20], [damage.cut], "test")]
    for texts in (cut, [f"{text}." for text in cut]):
        low = measured(texts) < 0.5
        assert low.mean() >= 0.8
        assert np.mean([UNFINISHED in reason for reason in measured(texts, "weakness")[low]]) >= 0.8


def test_a_story_does_better_under_its_own_prompt_and_gains_nothing_by_echoing_it(measured):
    prompts, texts = zip(*(story.text.split(". ", 1) for story in STORIES[:10]), strict=True)
    own = measured(map(Story, texts, prompts))
    assert (own > measured(map(Story, texts, prompts[::-1]))).all()
    echoes = [
        Story(f"{text} {prompt}. {prompt}.", prompt) for text, prompt in zip(texts, prompts, strict=True)
    ]
    assert measured(echoes).mean() < own.mean()


@pytest.mark.parametrize(("kind", "share"), [(damage.cut, 0.9), (damage.swapped_ending, 0.8)])
def test_a_whole_story_beats_its_damaged_copy(measured, kind, share):
    pairs = examples.damaged(STORIES[:20], [kind], "test")
    whole, worse = (measured([pair[side] for pair in pairs]) for side in (0, 1))
    assert (whole > worse).mean() >= share


def test_what_is_no_story_scores_below_a_tale_and_says_so(measured):
    days = ("Tuesday", "Wednesday", "Thursday", "Friday")
    texts = [
        "The first day was Monday. " + " ".join(f"The next day was {day}." for day in days),
        "We use cookies to improve your experience. By continuing to browse, you agree to their use.",
        "Thank you for your time.",
    ]
    assert measured(texts).max() < 1 / 3 and measured(STORIES[:20]).min() > 0.5
    assert set(measured(texts, "weakness")) == {NOT_A_STORY}


def test_padding_gains_a_poor_story_nothing(measured):
    opening = "Once upon a time, there was a little girl who lived in a small village. She loved to explore."
    plain = measured(POOR)
    for pad in (
        f"{opening} {{0}}",
        "{0} {0}",
        "{0} They were all very happy, and they never forgot that day.",
    ):
        assert measured([pad.format(text) for text in POOR]).mean() <= plain.mean() + 0.02
    assert plain.max() < 0.5
    for reasons in measured(POOR, "weakness"):
        assert set(reasons.split("; ")) <= set(WEAKNESSES.values())


def test_the_middle_of_a_long_story_counts(measured):
    told = [story.text for story in STORIES[:6]]
    garbled = [" ".join(text.lower().replace(".", "").split()[::-1]).capitalize() + "." for text in told]
    whole, spoiled = measured([" ".join(told), " ".join([*told[:4], garbled[4], told[5]])])
    assert spoiled < whole - 0.02


def test_a_vector_is_the_mean_state_of_the_story_after_its_prompt():
    found, story = reader("auto"), Story(STORIES[0].text, "A cake")
    tokenizer = found.encoder.tokenizer
    exact = signals.Encoder.load(signals.fetch(QUALITY_MODELS[0]), 256, "mean").model
    with torch.no_grad():
        states = exact(**tokenizer(f"A cake. {story.text}", return_tensors="pt"), output_hidden_states=True)
    expected = states.hidden_states[signals.ENCODER_LAYERS][0, 4:-1].mean(0)
    np.testing.assert_allclose(found.vectors([STORIES[1].parts(), story.parts()])[1], expected, atol=0.06)
    # A prompt that fills the first window is still left out.
    assert np.isfinite(found.vectors([Story("It rained.", "zq" * 300).parts()])).all()


def test_sentences_are_found_where_only_the_names_have_capitals():
    parts = Story("Tom bought a car. it broke down. he called Ann. Ann came", "A car").parts()
    assert parts == ["A car.", " Tom bought a car.", " It broke down.", " He called Ann.", " Ann came."]
    assert Story("He sold nails, tacks etc. at a stall.").parts() == [
        "",
        "He sold nails, tacks etc. at a stall.",
    ]


def test_signals_worked_out_on_paper():
    assert signals.repeats("abcxxabc", 3).tolist() == [False] * 7 + [True]
    assert not signals.repeats("abcxxabc", 3, within=4).any()
    in_context = np.array([-9, -2, -2, -2, -1, -1, -0.5, -1])
    read = Likelihoods([[7], [1, 2, 3], [1, 2, 3, 4]], in_context, {2: np.array([-2, -9, -9, -0.6])}, -3)
    topics = np.array([[1, 0], [0.8, 0.6], [0, 1]])
    assert signals.signals(Story("A b c. A b c d", "Go."), read, topics) == pytest.approx(
        {
            "fluency": -13 / 15,  # the copy counts -4, and the text gets its stop
            "cohesion": (1 + 3 + 0 - 0.4) / 4,
            "variety": 4 / 7,
            "ending": 0.5,
            "focus": (0.6 + 0) / 2,
            "finish": 0.75,
            "substance": 7 / signals.ENOUGH_WORDS,
        }
    )


@pytest.mark.parametrize("groups", [1, 2])
def test_the_quick_llama_gives_the_probabilities_of_the_stock_one(tmp_path, groups):
    folder = tiny.build(tmp_path, "llama", num_key_value_heads=groups)
    stock, quick = LanguageModel.load(folder), Llama.load(folder)
    texts = stock.encode([STORIES[0].text, STORIES[0].text[:30] + "?", "No."])
    for ours, theirs in zip(quick.read(texts), stock.read(texts), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    ((_, watched),) = quick.watch([Example([0, 5], [9])], [3, 4])
    either = stock.log_probabilities([Example([0, 5], [3]), Example([0, 5], [4])])
    np.testing.assert_allclose(watched, np.logaddexp(*either), atol=1e-4)


def test_a_fit_follows_the_ratings_but_not_their_liking_for_length(tmp_path):
    chance, library, numbers = np.random.default_rng(0), Library(tmp_path / "kept.parquet"), itertools.count()

    def made_up(length=30, story=1, **given):
        text = Story(f"{next(numbers)} " + "word " * length)
        found = {name: chance.normal() for name in ("fluency", "cohesion", "variety", "ending", "focus")}
        found |= {"finish": float(chance.random() < 0.99), "substance": float(chance.random() < 0.99)}
        vector = np.array([np.log(length), 3 * story], np.float32) + chance.normal(0, 0.1, 2).astype("f")
        library.known[text] = Evidence(found | given, vector)
        return text

    lengths = chance.integers(10, 300, 600)
    stories = list(map(made_up, lengths))
    ratings = [found.signals["fluency"] for found in library.read(stories)] + np.log(lengths)
    pairs = [examples.Pair(made_up(ending=1.0), made_up(ending=-1.0), "", "") for _ in range(100)]
    others = {"": [made_up(story=0) for _ in range(30)]}
    training = examples.Training({"": examples.Rated(stories, ratings, [])}, pairs, others, stories[:5])
    library.save()
    weights = fit.fit(training, Library(library.file))
    terms = {name: term.weight for name, term in weights.terms.items()}
    assert min(terms["fluency"], terms["ending"]) > 0.1 > terms["variety"]
    assert abs(weights.sense.weights[0]) < 0.02
    assert weights.narrative.of(np.array([4, 3])) > 0 > weights.narrative.of(np.array([4, 0]))


def test_half_of_the_gap_between_two_sets_ratings_is_laid_to_their_stories():
    chance = np.random.default_rng(0)
    stories = [Story("word " * length) for length in chance.integers(10, 300, 400)]
    ratings, sets = chance.normal(size=400), []
    for mean in (0, 2):
        rows = chance.normal(0, 0.01, (400, len(fit.FLOORS) + 50))
        rows[:, -50:] += mean  # only the vector tells the sets apart
        sets.append((rows, (ratings - ratings.mean()) / ratings.std() + mean, stories))
    weights = fit._score(sets, np.zeros((1, rows.shape[1])))
    assert weights @ (sets[1][0] - sets[0][0]).mean(0) == pytest.approx(1, abs=0.1)


def test_the_weights_name_the_checkpoints_that_are_pinned():
    assert shipped().credits == examples.CREDITS
    assert all(len(checkpoint.revision) == 40 for checkpoint in QUALITY_MODELS)


def test_flesch_counts_syllables_as_they_are_spoken():
    text = "Many lazy people enjoy a very easy idea. Every city lady had a tiny baby."
    assert surface.flesch(text, 2) == pytest.approx(206.835 - 1.015 * 15 / 2 - 84.6 * 29 / 15)
    unknown = {"snorfle": 2, "blorped": 1, "glimted": 2, "zarnakes": 2, "quorxes": 2, "city-idea": 5, "42": 1}
    assert {word: surface.syllables(word) for word in unknown} == unknown
