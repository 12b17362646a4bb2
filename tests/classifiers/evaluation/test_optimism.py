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
        assert found.scores["shuffled"]["accuracy"].value > 0.95
        assert found.scores["grouped"]["accuracy"].low < 0.5 < found.scores["grouped"]["accuracy"].high
        assert found.gap["accuracy"].low > 0.3


def test_a_real_signal_leaves_no_gap():
    found = gap(sites(signal=True)).gap["accuracy"]
    assert found.low <= 0 <= found.high < 0.05


def test_sites_that_the_data_does_not_name_show_in_the_order_of_the_rows():
    unnamed = pl.lit(None, pl.String)
    assert gap(sites(signal=False).with_columns(group=unnamed)).stricter == "ordered"
    assert gap(sites(signal=True).with_columns(group=unnamed)).stricter is None


def test_a_shuffled_task_is_compared_with_the_parts_that_its_data_names():
    docs = sites(signal=False).with_columns(part=pl.Series(["train"] * 480 + ["test"] * 120))
    assert gap(docs, kind="shuffled").honest == "given"


def test_no_gap_where_no_honest_split_exists():
    found = gap(sites(signal=True).with_columns(group=pl.lit("one")), kind="shuffled")
    assert (found.honest, found.gap, list(found.scores)) == (None, {}, ["shuffled"])
