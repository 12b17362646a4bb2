import itertools
import subprocess
import sys

import numpy as np
import pytest
from features.subset_trees import bracketed, kernel, random_trees

from outdomain import OutdomainError, encode_trees
from outdomain.features.rows import Rows
from outdomain.features.settings import Trees

COMPOSITIONS = ["product", "convolution"]


@pytest.mark.parametrize("composition", COMPOSITIONS)
def test_dot_products_track_the_subset_tree_kernel(composition):
    trees = random_trees(40)
    vectors = encode_trees(map(bracketed, trees), composition=composition)
    pairs = list(itertools.combinations(range(len(trees)), 2))
    found = np.array([vectors[i] @ vectors[j] for i, j in pairs])
    exact = np.array([kernel(trees[i], trees[j], 0.4, stop=0.4) for i, j in pairs])
    classic = [kernel(trees[i], trees[j], 0.4, stop=1) for i, j in pairs]
    assert np.corrcoef(found, exact)[0, 1] > 0.99
    assert found.sum() / exact.sum() == pytest.approx(1, abs=0.05)
    assert np.corrcoef(found, classic)[0, 1] > 0.95


@pytest.mark.parametrize("composition", COMPOSITIONS)
def test_order_of_children_counts(composition):
    a, b = encode_trees(["(S (A x) (B y))", "(S (B y) (A x))"], composition=composition, decay=1)
    # Two pre-terminals are shared; the four fragments at the root are not.
    assert (a @ b, a @ a) == pytest.approx((2, 6), abs=0.4)


def test_a_vector_depends_on_its_tree_alone():
    trees = list(map(bracketed, random_trees(5)))
    together = encode_trees(trees)
    assert (together.dtype, together.shape) == (np.float32, (5, 4000))
    code = f"import outdomain, sys; sys.stdout.buffer.write(outdomain.encode_trees([{trees[3]!r}]).tobytes())"
    assert subprocess.check_output([sys.executable, "-c", code]) == together[3].tobytes()


def test_layout_is_ignored_and_sentences_add_up():
    one, spread, two = encode_trees(["(S (A x) (B y))", "(S\n  (A x)\t(B y) )", "(S (A x) (B y)) (A x)"])
    assert np.array_equal(one, spread)
    assert np.allclose(two, one + encode_trees(["(A x)"])[0], atol=1e-6)


def test_a_deep_tree_needs_no_recursion():
    vector = encode_trees(["(X (A a) " * 20_000 + ")" * 20_000], dimensions=64)
    assert np.isfinite(vector).all() and vector.any()


@pytest.mark.parametrize("tree", ["", "(S (A x)", "(S (A x)))", "just words", "(S (SYM :)))", "("])
def test_a_malformed_tree_is_named(tree):
    with pytest.raises(OutdomainError, match="Tree 2 is malformed"):
        encode_trees(["(A x)", tree])


def test_models_read_words_in_lower_case_unless_told_otherwise():
    rows = Rows.of(["Rain"], ["( S (NN Rain) FELL)"])
    assert np.array_equal(rows.matrix(Trees(parser=None)), encode_trees(["(S (NN rain) fell)"]))
    assert np.array_equal(
        rows.matrix(Trees(parser=None, lowercase=False)), encode_trees(["(S (NN Rain) FELL)"])
    )
