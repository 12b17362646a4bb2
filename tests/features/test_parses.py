import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outdomain import OutdomainError
from outdomain.features.rows import Rows
from outdomain.features.settings import Parses, Trees
from outdomain.features.words import pieces, words


def leaves(tree):
    found = re.findall(r"\([^\s()]+ ([^\s()]+)\)", tree)
    return [leaf.replace("-LRB-", "(").replace("-RRB-", ")") for leaf in found]


def test_brackets_in_text_give_one_leaf_a_token_and_leave_random_state_alone():
    texts = ["thanks :)", "Spare valve(s) sold", "(((", "Two  lines\n\nhere. And\u2028one more!"]
    rows = Rows.of(texts)
    before = random.getstate(), np.random.get_state()[1].tolist()
    parsed, vectors = rows.compute(Parses()), rows.matrix(Trees())
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert parsed["words"][0].to_list() == ["thanks", ":)"]
    for tree, tokens in parsed.select("tree", "words").iter_rows():
        assert sorted(leaves(tree)) == sorted(tokens)
    assert np.isfinite(vectors).all() and vectors.any(axis=1).all()
    assert not rows.column(Trees(), "failed").any()


def test_projection_of_a_plain_sentence():
    (tree,) = Rows.of(["The girl has opened the door in the hall."]).column(Parses(), "tree")
    assert tree.startswith(
        "(ROOT (S (NP (DT The) (NN girl)) (VP (VBZ has) (VBN opened) (NP (DT the) (NN door)"
    )
    assert "(PP (IN in) (NP (DT the) (NN hall)))" in tree
    assert tree.endswith("(. .)))")


def test_failed_parses_are_counted_and_encoded_flat():
    assert Rows.of(["fine", " "]).column(Trees(), "failed").to_list() == [False, True]
    rows = Rows.of(["a b", "a b", "a b"], ["(S (A a) (B b))", "(S (A a", None])
    assert rows.column(Trees(parser=None), "failed").to_list() == [False, True, True]
    assert rows.matrix(Trees(parser=None)).any(axis=1).all()


def test_a_long_text_is_parsed_in_pieces_with_no_word_lost():
    text = "The seal is worn. " * 700
    assert Rows.of([text]).column(Parses(), "words")[0].to_list() == words(text)


def test_a_folder_without_a_pipeline(tmp_path):
    with pytest.raises(OutdomainError, match="holds no spaCy pipeline"):
        Rows.of(["x"]).compute(Parses(spacy=str(tmp_path)))


@settings(derandomize=True, deadline=None)
@given(st.text("ab. ", max_size=80), st.integers(2, 20))
def test_pieces_rejoin_to_the_text(text, limit):
    cut = list(pieces(text, limit))
    assert "".join(cut) == text
    assert max(map(len, cut)) <= limit


def test_words_split_clitics_and_keep_combining_marks():
    assert words("Don’t use Ann's £5, हिन्दी") == ["Do", "n't", "use", "Ann", "'s", "£", "5", ",", "हिन्दी"]
