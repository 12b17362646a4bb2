import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outdomain.stories.text import is_refusal, sentence_starts, story_text, tidy, words

PROSE = "Mary didn't go. \"I can't,\" she said (twice). It's $5, and the dog's bowl is empty!"


@pytest.mark.parametrize(
    "typed",
    [
        PROSE,
        PROSE.replace(" ", "\r\n", 3) + "\n",
        "Mary didn’t go.  “I can’t,” she said (twice). It’s $5, and the dog’s\xa0bowl is empty!",
        "Mary did n't go . `` I ca n't , '' she said ( twice ) . It 's $ 5 , and the dog 's bowl is empty !",
        "[FEMALE] didn ' t go . \" i can 't , \" she said ( twice ) . "
        "it 's $ 5 , and the dog 's bowl is empty !",
        "<BOS> <fiction> " + PROSE.replace(" It", " <newline> It") + "<|endoftext|>",
    ],
)
def test_each_way_of_typing_gives_the_same_prose(typed):
    assert tidy(typed) == PROSE


@pytest.mark.parametrize(
    "prose", ["X < y and y > z.", "He had a .45 and the letter 's' on it.", 'A 6" nail, she said, "Ow."']
)
def test_prose_is_left_alone(prose):
    assert tidy(prose) == prose


@pytest.mark.parametrize(
    ("text", "prompt", "story"),
    [
        ("<BOS> <comedy> A cat’s day. It slept.", "A cat's  day. ", "It slept."),
        ("A cat's day. It slept.", "a cat's day", "It slept."),
        ("<BOS> <comedy> A cat and then", "A cat", "and then"),
        ("A cat slept all day.", "A cat", "A cat slept all day."),
        ("Cats slept.", "Cat", "Cats slept."),
        ("It slept. A cat's day.", "A cat's day.", "It slept. A cat's day."),
        ("A cat's day.", "A cat's day.", ""),
    ],
)
def test_an_echoed_prompt_is_not_story_text(text, prompt, story):
    assert story_text(text, prompt) == story


def test_sentences_start_after_stops_but_not_after_titles():
    text = 'Mr. Fox ran. "Why?" she asked. Nobody knew!'
    assert [text[start : start + 3] for start in sentence_starts(text)] == ["Mr.", '"Wh', "Nob"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("abAi .!?\"'`(),\n’“”", max_size=40))
def test_tidying_keeps_every_letter(text):
    assert "".join(words(tidy(text))).lower().replace("'", "") == "".join(filter(str.isalpha, text)).lower()


def test_declining_to_help_with_a_story_is_a_refusal_but_the_idiom_is_not():
    assert is_refusal("I'm sorry, but I can't help with a story that depicts burglary.")
    assert is_refusal("I cannot help you write that story.")
    assert not is_refusal("I can't help thinking of the story that my father told.")
