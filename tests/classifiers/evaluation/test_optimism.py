import numpy as np
import polars as pl
from corpora.synthetic import documents, sentences, word

from outdomain.classifiers.evaluation.optimism import optimism_gap
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents


def sites(signal):
    """Each site has one label and a word of its own. Only with `signal` does a word tell the class."""
    site = np.arange(600) // 10
    labels = ["ab"[number % 2] for number in site]
    texts = [
        f"{text} site{word(number)} {label if signal else ''}"
        for text, number, label in zip(sentences(600, length=6, vocabulary=50), site, labels, strict=True)
    ]
    return documents(texts, labels, map(str, site))


def gap(docs, **settings):
    return optimism_gap(docs, split_documents(docs, Split(**settings)), Split(**settings))


def test_recognising_sites_shows_as_a_gap_whichever_split_the_task_uses():
    for kind in ("grouped", "shuffled"):
        found = gap(sites(signal=False), kind=kind)
        assert found.honest == "grouped"
        figures = found.gaps["grouped"]["accuracy"]
        assert figures.shuffled.value > 0.95
        assert figures.honest.low < 0.5 < figures.honest.high
        assert figures.gap.low > 0.3


def test_a_real_signal_leaves_no_gap():
    found = gap(sites(signal=True)).gaps["grouped"]["accuracy"].gap
    assert found.low <= 0 <= found.high < 0.05


def test_every_group_is_tested_however_many_folds_there_are():
    found = gap(sites(signal=False), folds=60).gaps["grouped"]["accuracy"]
    assert found.gap.low > 0.3


def small_classes(classes=150):
    """Five independent rows a class, each with two of its six words: every training row counts."""
    random, labels = np.random.default_rng(0), np.repeat(range(classes), 5)
    own = [" ".join(word(9000 + 6 * label + n) for n in random.permutation(6)[:2]) for label in labels]
    texts = [f"{a} {b}" for a, b in zip(sentences(len(labels), length=6), own, strict=True)]
    return texts, [word(label) for label in labels]


def test_a_split_that_keeps_nothing_together_has_no_gap():
    found = gap(documents(*small_classes()))
    assert (found.honest, found.stricter) == (None, None)


def test_both_splits_train_on_as_many_rows():
    texts, labels = small_classes()
    found = gap(documents([texts[1], *texts[1:]], labels)).gaps["grouped"]["accuracy"].gap
    assert found.low < 0 < found.high
    assert abs(found.value) < 0.04


def test_sites_that_the_data_does_not_name_show_in_the_order_of_the_rows():
    unnamed = pl.lit(None, pl.String)
    assert gap(sites(signal=False).with_columns(group=unnamed)).stricter == "ordered"
    assert gap(sites(signal=True).with_columns(group=unnamed)).stricter is None


def test_a_shuffled_task_is_compared_with_the_parts_that_its_data_names():
    docs = sites(signal=False).with_columns(part=pl.Series(["train"] * 480 + ["test"] * 120))
    assert gap(docs, kind="shuffled").honest == "given"


def test_no_gap_where_no_honest_split_exists():
    found = gap(sites(signal=True).with_columns(group=pl.lit("one")), kind="shuffled")
    assert (found.honest, found.gaps) == (None, {})
