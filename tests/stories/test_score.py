import json
import math
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from stories import tiny

from outdomain import OutdomainError, score_stories
from outdomain.cli.score import score_file
from outdomain.features.settings import PIPELINE
from outdomain.files import OUTDATED
from outdomain.home import bundle
from outdomain.neural.checkpoints import fetch
from outdomain.stories.collection import prepare
from outdomain.stories.parse import parse
from outdomain.stories.schemas import TRANSFER, tuples_of
from outdomain.stories.settings import Tuning, Tuples
from outdomain.stories.transfer.answers import Answerer
from outdomain.stories.transfer.tuned import CARD, Recipe, read_card, tune_and_save
from outdomain.tables import limits

TALES = [path.read_text() for path in sorted((bundle() / "resources/example/stories/tales").iterdir())]
STORY = [
    "A man bought an old car.",
    "On the way home, the car broke down.",
    "So he called a mechanic.",
    "The mechanic didn't need long to fix the engine.",
    "Finally, the man drove home.",
]


@pytest.fixture(scope="module")
def small(tiny_gpt2, minilm):
    return {"language_model": tiny_gpt2, "encoder": minilm.name}


@pytest.fixture(scope="module")
def tales():
    return tuples_of(parse(prepare({"text": TALES}), PIPELINE, Tuples()))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, tiny_gpt2, tales):
    folder, tuning = tmp_path_factory.mktemp("tuned"), Tuning(epochs=5, learning_rate=1e-2)
    shared = {"spacy": PIPELINE, "tuples": Tuples(), "held_out": 0.25, "loss": "kl", "seed": 0}
    tune_and_save(tales, Recipe(base=str(tiny_gpt2), tuning=tuning, **shared), folder)
    return folder


def test_counts_and_flesch_ease(small):
    (row,) = score_stories("Run! Hide now! The wolf is at the door.", **small).rows(named=True)
    assert [row[name] for name in ("words", "sentences", "letters", "characters")] == [9, 3, 28, 31]
    assert row["flesch"] == pytest.approx(119.19)
    assert row["burstiness"] == pytest.approx(np.std([2, 3, 7], ddof=1))


def test_what_cannot_be_measured_is_missing_with_its_reason(small, tuned):
    french = "Le chat est monté sur le toit et il a regardé la lune pendant toute la nuit, puis il est "
    french += "descendu pour manger sa soupe avec les enfants du village."
    texts = [
        "",
        None,
        math.nan,
        " ... ",
        "It rained. Birds sang.",
        french,
        "猫が屋根に登った。",
        TALES[0] + " Bye.",
    ]
    rows = score_stories(texts, tuned=tuned, **small)
    assert rows["quality"].is_null().to_list() == [True] * 4 + [False, True, True, False]
    assert rows["transfer"].is_null().to_list() == [True] * 7 + [False]
    for note, reason in zip(
        rows["notes"], ["no words"] * 4 + ["no subject"] + ["English only"] * 2, strict=False
    ):
        assert reason in note
    assert rows["notes"][-1] is None
    assert score_stories([], tuned=tuned, **small).schema == rows.schema


@pytest.mark.parametrize(("precision", "rounding"), [("float32", 1e-4), ("auto", 0.04)])
def test_a_score_depends_on_its_story_alone(small, precision, rounding):
    small = small | {"precision": precision}
    texts, prompts = [TALES[0], "No.", TALES[1], TALES[0]], ["A goat.", None, "A goat.", "A lamp."]
    alone = [score_stories([text], [prompt], **small) for text, prompt in zip(texts, prompts, strict=True)]
    assert_frame_equal(
        score_stories(texts, prompts, **small), pl.concat(alone), rel_tol=rounding / 10, abs_tol=rounding
    )


def test_quality_falls_with_each_fault_but_not_with_the_typing(small):
    tokenised = " ".join(STORY).lower().replace(".", " .").replace(",", " ,").replace("n't", " n't")
    faulty = [
        STORY[::-1],
        [*STORY[:2], STORY[1], STORY[1], STORY[4]],
        [" ".join(sentence[:-1].lower().split()[::-1]).capitalize() + "." for sentence in STORY],
        [
            STORY[0],
            "Whales sing at night.",
            "Her tax form was late.",
            "The soup needs salt.",
            "We won a prize.",
        ],
    ]
    texts = [" ".join(STORY), tokenised, *map(" ".join, faulty)]
    sound, retyped, *worse = score_stories(texts, **small)["quality"]
    assert retyped == sound
    assert max(worse) < sound - 0.1


def test_the_language_model_gives_perplexity_and_leaves_quality_alone(small, tmp_path):
    other = small | {"language_model": tiny.build(tmp_path, "llama")}
    first, second = (score_stories(" ".join(STORY), **models) for models in (small, other))
    assert [name for name in first.columns if not first[name].equals(second[name])] == ["perplexity"]


def test_similarities_equal_those_of_sentence_transformers(small, minilm, tuned, tales):
    from sentence_transformers import SentenceTransformer

    oracle = SentenceTransformer(str(fetch(minilm)), device="cpu")

    def cosines(first, second):
        return oracle.similarity(oracle.encode(list(first)), oracle.encode(list(second))).numpy()

    story = "A car trip. " + " ".join(STORY)
    (relevance,) = score_stories(story, "A car trip.", **small, precision="float32")["relevance"]
    assert relevance == pytest.approx((1 + cosines(["A car trip."], STORY).mean()) / 2, abs=1e-5)

    answers = Answerer.tuned(tuned, minilm, 6).answer(tales)
    grid = cosines(answers["object"], answers["predicted"])
    assert answers["similarity"].to_numpy() == pytest.approx(grid.diagonal(), abs=1e-5)
    others = [np.delete(row, at).mean() for at, row in enumerate(grid)]
    assert answers["shuffled"].to_numpy() == pytest.approx(others, abs=1e-5)
    trained = [name for name, count in read_card(tuned).objects.items() for _ in range(count)]
    best = cosines(["", *trained], trained).mean(1).max()
    assert cosines(answers["constant_answer"][:1], trained).mean() == pytest.approx(best, abs=1e-5)


def test_stories_that_were_tuned_on_get_no_transfer_rate(minilm, tuned, tmp_path):
    rows = score_stories(TALES, tuned=shutil.copytree(tuned, tmp_path / "moved"), encoder=minilm.name)
    assert rows["notes"].str.contains("tuned on this story").sum() == 6
    held_out = rows.drop_nulls("transfer")
    assert held_out.select(*TRANSFER).null_count().sum_horizontal().item() == 0
    assert held_out["transfer_held_out"].to_list() == pytest.approx([held_out["transfer"].mean()] * 2)
    assert (held_out["object_likelihood"] > held_out["object_likelihood_untuned"]).all()


def test_a_tuned_model_of_format_1_still_opens(small, tuned, tmp_path):
    old = shutil.copytree(tuned, tmp_path / "old")
    card = json.loads((old / CARD).read_text())
    del card["pins"], card["recipe"]["precision"]
    (old / CARD).write_text(json.dumps(card | {"format": 1}))
    before, now = (
        score_stories(" ".join(STORY), tuned=folder, precision="auto", **small) for folder in (old, tuned)
    )
    assert before["transfer"].null_count() == 0
    assert_frame_equal(before, now)


def test_a_tuned_model_refuses_a_changed_base_or_pipeline(tuned, tmp_path):
    card = read_card(tuned)
    assert set(card.pins) == {card.recipe.base.name, card.recipe.spacy}
    for name, pin in card.pins.items():
        folder = shutil.copytree(tuned, tmp_path / pin)
        (folder / CARD).write_text((tuned / CARD).read_text().replace(pin, "0" * 64))
        with pytest.raises(OutdomainError, match=f"{name} is not as it was"):
            score_stories(["a"], tuned=folder)


def test_a_tuned_model_that_a_run_left_behind_says_so(small, tuned, tmp_path, capsys):
    folder = shutil.copytree(tuned, tmp_path / "old")
    (folder / OUTDATED).write_text("Its data has changed.\n")
    with pytest.warns(UserWarning, match="old is out of date. Its data has changed."):
        score_stories([], tuned=folder, **small)
    (tmp_path / "tales.csv").write_text("text\nThe owl slept.\n")
    score_file(tmp_path / "tales.csv", tmp_path / "out.csv", {}, small | {"tuned": folder}, {})
    assert capsys.readouterr().err.count(f"Warning: {folder} is out of date. Its data has changed.\n") == 1


def test_bad_arguments_are_refused(tuned, tmp_path):
    newer = shutil.copytree(tuned, tmp_path / "newer")
    (newer / CARD).write_text((tuned / CARD).read_text().replace('"format": 2', '"format": 3'))
    for arguments, message in [
        ({"texts": ["a", "b"], "prompts": ["p"]}, "2 stories but 1 prompts"),
        ({"texts": ["a", 3]}, "Story 2 is a int"),
        ({"texts": pl.DataFrame({"story": ["a"]})}, "not a DataFrame"),
        ({"texts": ["a" * (limits.TEXT + 1)]}, "over the limit"),
        ({"texts": ["a"], "tuned": tmp_path}, "not a tuned story model"),
        ({"texts": ["a"], "tuned": newer}, "newer format"),
    ]:
        with pytest.raises(OutdomainError, match=message):
            score_stories(**arguments)


def test_only_plainly_foreign_text_is_foreign():
    english = [
        "Tim wanted to lose weight. He decided to start eating healthier food. He ate a lot of weight.",
        "Rain shoes mountain train lunch parrot crime cheese airport umbrella wizard spell cabbage. " * 2,
        "Juan de la Cruz met Maria del Rey in El Paso.",
    ]
    foreign = [
        "Es war einmal ein Müller, der hatte drei Söhne, und als er starb, bekam der jüngste nur den Kater.",
        "Había una vez una niña que vivía con su madre en una casa cerca del bosque.",
        "Жили-были дед и баба.",
    ]
    found = parse(prepare({"text": english + foreign}), PIPELINE, Tuples())["english"]
    assert found.to_list() == [True] * 3 + [False] * 3


def test_a_files_name_is_not_scored_as_a_story():
    with pytest.raises(OutdomainError, match="is a file's name"):
        score_stories("My stories.xlsx")


def test_a_refusal_is_not_scored_but_an_apology_in_a_story_is(small):
    refusals = [
        "I’m sorry, but I can't help with that request.",
        "As an AI language model, I cannot write that story. Please ask for something else.",
        "I am unable to generate violent content.",
    ]
    stories = ["\"I'm sorry, but I can't help with that,\" said the fox.", "I cannot write. My hand shakes."]
    scores = score_stories(refusals + stories, **small)
    assert scores["quality"].is_null().to_list() == [True] * 3 + [False] * 2
    assert scores["notes"].head(3).str.contains("refusal").all()
