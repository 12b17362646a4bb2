"""Explanations, on models whose reasons are known."""

import re

import numpy as np
import pytest
import toy
from classifiers.test_saved import saved
from scipy.special import expit

from outdomain import load_model
from outdomain.classifiers.explanation import TRIED, Explainer, Text, words_of
from outdomain.classifiers.settings import Tfidf
from outdomain.classifiers.training import make_training, train_models

WEIGHTS = {"awful": -4, "bad": -3, "dull": -1, "good": 2, "😀": 5, "好": 3}


class Lexicon:
    """The log-odds of 'yes' sum the weights of the words among the first `reads` characters."""

    def __init__(self, reads=None):
        self.reads, self.characters = reads, 0

    def __call__(self, rows):
        self.characters += sum(map(len, rows.texts))
        read = [text[: self.reads].lower() for text in rows.texts]
        odds = np.array([sum(weight for word, weight in WEIGHTS.items() if word in text) for text in read])
        return np.stack([expit(-odds), expit(odds)], axis=1).astype(np.float32)

    def explain(self, *texts):
        return Explainer(self, lambda scores: scores.argmax(axis=1), ["no", "yes"])(map(Text, texts))


def filler(count):
    return " ".join(f"w{number}" for number in range(count))


def test_a_weight_is_the_fall_in_log_odds():
    (found,) = Lexicon().explain("Bad, dull and AWFUL: bad, but good music.")
    assert found.weights == {"no": pytest.approx({"AWFUL": 4, "Bad": 3}, abs=1e-4)}
    assert str(found) == "AWFUL, Bad"


def test_symbols_and_scripts_without_spaces_count_and_nothing_is_made_up():
    found = Lexicon().explain("fine😀", "这个很好吃", "nothing here", "", "good")
    assert [each.words for each in found] == [["😀"], ["好"], [], [], ["good"]]


def test_a_sure_answer_is_explained_too(monkeypatch):
    monkeypatch.setitem(WEIGHTS, "", 30)  # the probability is 1 in float32, with or without the word
    assert Lexicon().explain("a good film")[0].words == ["good"]


@pytest.mark.parametrize("length", [100, 20_000])
def test_a_long_text_costs_a_bounded_multiple_of_its_prediction(length):
    model, text = Lexicon(), f"{filler(length)} awful {filler(length)} bad"
    assert model.explain(text)[0].words == ["awful", "bad"]
    assert model.characters <= (TRIED + 3) * len(text)


def test_words_that_the_model_never_reaches_do_not_crowd_out_the_rest():
    text = f"dull {filler(2000)} " + " ".join(f"awful{number}" for number in range(30))
    assert Lexicon(reads=1500).explain(text)[0].words == ["dull"]


def test_each_of_several_labels_has_its_own_words():
    def score(rows):
        return expit(np.array([[4 * (word in text) - 2 for word in "abc"] for text in rows.texts]))

    explain = Explainer(score, lambda scores: scores > 0.5, ["A", "B", "C"], multi_label=True)
    assert list(map(str, explain([Text("c x a"), Text("x")]))) == ["A: a; C: c", ""]


def test_a_word_leaves_the_tree_as_it_leaves_the_text():
    given = Text("Rain fell, rain.", "(S (NP (NN Rain)) (VP (VBD fell) (NP (NN rain))))")
    assert given.without(["rain"]) == ("fell, .", "(S (VP (VBD fell)))")
    assert words_of("Don't, don't pay $5!") == {"Don't": 2, "pay": 1, "$": 1, "5": 1, "!": 1}


def test_a_saved_model_names_its_cues_and_a_notebook_shows_text_as_text(tmp_path):
    model = load_model(saved(tmp_path / "model"))
    texts = ["the north pump drips today", "<script>motor</script> & fuse"]
    found = model.explain(texts)
    assert [list(each.weights) for each in found] == [[label] for label in model.predict(texts)]
    assert found[0].words[0] in toy.CUES["leak"] and found[1].words[0] == "fuse"
    assert set(re.findall(r"</?(\w+)", found._repr_html_())) == {"table", "tr", "th", "td", "mark"}
    assert model.explain([]) == []


def test_a_saved_multi_label_model_explains_each_of_its_answers(tmp_path):
    rows = toy.frame(toy.tagged_notes(150))
    train_models(Tfidf(c=1), make_training(rows[:120], rows[120:]), {0: tmp_path})
    (found,) = load_model(tmp_path).explain(["wet pump fuse, puddle today sparks"])
    assert list(found.weights) == ["leak", "power"]
    assert all(words and set(words) <= set(toy.CUES[label]) for label, words in found.weights.items())
