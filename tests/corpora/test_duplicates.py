import os
from itertools import combinations, pairwise, permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import sentences, word

from outdomain.corpora import words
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
        ("the pump leaks oil at night", "Hello again, as I wrote: The pump leaks oil at night. Thanks", True),
        ("great product", "I would not call this a great product at all", False),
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


@pytest.mark.parametrize("seed", range(3))
def test_quotations_agree_with_searching_all_pairs(seed, monkeypatch):
    monkeypatch.setattr(words, "BATCH_BYTES", 3000)
    random, texts = np.random.default_rng(seed), []
    for length in (3, 4, 5, 6, 9, 25):
        texts += sentences(25, seed + length, length)
    for row, noise in enumerate(sentences(150, seed + 100, 40)):
        quoted, noise = texts[random.integers(150)].split(), noise.split()
        # Some are cut short at one end, and some share only their opening.
        quoted = [quoted, quoted, quoted[1:], quoted[:-1]][row % 4]
        at = random.choice([0, 17, 40])
        texts.append(" ".join([*noise[:at], *quoted, *noise[at:]]))
    texts += [
        " ".join([*text.split()[:5], *other.split()[:12]])
        for text, other in zip(texts[125:140], sentences(15, 999), strict=True)
    ]
    texts = random.permutation(texts).tolist()
    inside = [
        (a, b)
        for a, b in permutations(range(len(texts)), 2)
        if len(texts[a].split()) >= 5 and f" {texts[a]} " in f" {texts[b]} "
    ]
    assert len(inside) > 30
    assert (together(family_of(texts)) == together(components(len(texts), *np.array(inside).T))).all()


def test_a_phrase_of_common_words_is_in_other_texts_by_chance():
    texts = [f"{text} thanks for all the help" for text in sentences(10)]
    texts += [f"for the {text} help all thanks" for text in sentences(600, seed=1, length=3)]
    assert len(set(family_of([*texts, "thanks", "thanks for all the help"]))) == 612


@pytest.mark.parametrize("shape", ["{text} {long}", "{long} {text}", "{other} {text} {long} ref {slot}"])
@pytest.mark.parametrize("length", [4, 9])
def test_boilerplate_makes_no_twins_and_hides_none(shape, length):
    long, other = sentences(2, seed=1, length=35)
    texts = sentences(200, length=length)
    rows = [shape.format(text=text, long=long, other=other, slot=word(n)) for n, text in enumerate(texts)]
    family = family_of([*rows, long, f"{texts[0]} please"])
    assert len(set(family[:201])) == 201
    assert (family[201] == family[0]) == (length > 4)


def test_a_footer_is_left_out_of_the_shortest_messages_too():
    footer = sentences(1, seed=1, length=35)[0]
    texts = [text for length in range(2, 9) for text in sentences(20, length, length)]
    assert len(set(family_of([f"{text} {footer}" for text in texts]))) == 140


def test_a_reply_quotes_a_ticket_without_its_footer():
    footer, texts = sentences(1, seed=1, length=35)[0], sentences(50, length=7)
    reply = f"{sentences(1, seed=2, length=20)[0]} {texts[0]} thanks"
    family = family_of([f"{text} {footer}" for text in (*texts, reply)])
    assert (len(set(family)), family[50]) == (50, family[0])


def test_templates_stay_families_with_or_without_a_footer():
    footer, random = sentences(1, seed=1, length=35)[0], np.random.default_rng(0)
    texts = []
    for template in sentences(10, length=40):
        for _ in range(20):
            filled = np.array(template.split(), object)
            filled[[0, 1, 12, 15, 30]] = [word(number) for number in random.integers(10**6, size=5)]
            texts.append(" ".join(filled))
    for variant in (texts, [f"{text} {footer} {footer[::-1]} {footer[1::2]}" for text in texts]):
        assert (together(family_of(variant)) == together(np.arange(200) // 20)).all()


def test_a_text_that_many_pass_on_with_a_comment_is_their_twin():
    viral = sentences(1, seed=1, length=20)[0]
    comments = [f"{text} RT {viral}" for text in sentences(15, seed=2)]
    family = family_of([viral, *comments, *sentences(200)])
    assert (len(set(family[:16])), len(set(family))) == (1, 201)


@pytest.mark.skipif("OUTDOMAIN_DATA" not in os.environ, reason="OUTDOMAIN_DATA does not name BANKING77")
def test_short_queries_do_not_chain():
    texts = pl.read_csv(Path(os.environ["OUTDOMAIN_DATA"], "banking77", "train.csv"))["text"]
    sizes = np.bincount(families(texts))
    assert sizes.max() < 0.02 * len(texts)
    assert len(sizes) > 0.85 * len(texts)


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
