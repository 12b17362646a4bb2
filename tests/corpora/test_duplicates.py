from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import sentences, word

from outdomain.corpora.duplicates import SIMILARITY, canonical, components, families


def family_of(texts):
    return families(pl.Series(texts, dtype=pl.String))


def brute_force(texts, least):
    pairs = [set(pairwise(["", *text.split(), ""])) for text in texts]
    edges = [
        (a, b)
        for a, b in combinations(range(len(texts)), 2)
        if len(pairs[a] & pairs[b]) >= least * len(pairs[a] | pairs[b]) - 1e-9
    ]
    return components(len(texts), *np.array(edges).T)


def together(family):
    return family[:, None] == family


@pytest.mark.parametrize("seed", range(3))
def test_families_agree_with_comparing_all_pairs(seed):
    random, texts = np.random.default_rng(seed), []
    for length in (6, 15, 60):
        for text in sentences(40, seed + length, length):
            for _ in range(3):
                edited = np.array(text.split(), object)
                changed = random.random(length) < random.uniform(0, 0.2)
                edited[changed] = [word(number) for number in random.integers(10**6, size=changed.sum())]
                texts.append(" ".join(edited))
    found, exact = together(family_of(texts)), together(brute_force(texts, SIMILARITY))
    assert not (found & ~exact).any()
    assert not (together(brute_force(texts, 0.7)) & ~found).any()
    assert (found.sum() - len(texts)) / (exact.sum() - len(texts)) > 0.98


@pytest.mark.parametrize(
    ("one", "other", "twins"),
    [
        ("motor hums", "Motor  hums", True),
        ("café open", "cafe\u0301 open!", True),
        ("order 17 shipped", "order 20944 shipped", True),
        ("Dear Ann, your parcel left our depot today", "Dear Bob, your parcel left our depot today", True),
        (
            "您好，您的包裹已经从北京仓库发出，预计三天内送达",
            "您好，您的包裹已经从上海仓库发出，预计三天内送达",
            True,
        ),
        ("how do I activate my card", "how do I cancel my card", False),
        ("belt slips", "fuse blown", False),
        ("dog bites man", "man bites dog", False),
        ("👍", "👎", False),
        (":)", ":(", False),
    ],
)
def test_what_counts_as_a_twin(one, other, twins):
    first, second = family_of([one, other])
    assert (first == second) == twins


def test_exact_duplicates_keep_their_digits():
    assert canonical(pl.Series([" Size\u00a01\n", "size 1", "size 2"])).to_list() == [
        "size 1",
        "size 1",
        "size 2",
    ]


def test_near_identical_rows_are_one_family():
    template = sentences(1, length=20)[0]
    assert len(set(family_of([f"{template} {word(row)}" for row in range(20_000)]))) == 1


def test_twins_are_found_among_rows_that_all_share_boilerplate():
    footer = sentences(1, seed=1, length=20)[0]
    texts = [f"{text} {footer}" for text in sentences(5000)]
    family = family_of(texts + [f"extra {text}" for text in texts[:200]])
    assert len(set(family)) == 5000
    assert (family[:200] == family[5000:]).all()


def test_a_megabyte_document_and_its_mirror():
    long = sentences(1, length=200_000)[0]
    family = family_of([long, "short text", long + " mirrored"])
    assert family[0] == family[2] != family[1]


def test_no_texts():
    assert len(family_of([])) == 0
