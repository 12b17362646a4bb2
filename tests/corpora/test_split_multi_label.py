import numpy as np
import polars as pl
import pytest
from corpora.synthetic import word

from outdomain.corpora.audit import audit
from outdomain.corpora.label_sets import named
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError

SHARES = np.geomspace(0.5, 0.015, 12)


def corpus(rows, seed=0, groups=None):
    random = np.random.default_rng(seed)
    held = random.random((rows, len(SHARES))) < SHARES
    texts = [" ".join(map(word, random.integers(5000, size=8))) for _ in range(rows)]
    frame = pl.DataFrame({"text": texts, "label": named(held, list("abcdefghijkl"))}).with_row_index("id")
    frame = frame.with_columns(
        pl.col("id").cast(pl.String),
        group=(pl.col("id") % groups if groups else pl.lit(None)).cast(pl.String),
        part=pl.lit(None, pl.String),
        time=pl.lit(None, pl.Datetime),
        place=pl.lit("a line"),
    )
    return frame, held


@pytest.mark.parametrize("kind", ["grouped", "shuffled"])
@pytest.mark.parametrize("folds", [None, 5])
@pytest.mark.parametrize("seed", range(3))
def test_each_label_keeps_its_share(kind, folds, seed):
    documents, held = corpus(1000, seed)
    held = np.column_stack([held, ~held.any(axis=1)])
    for _, fold in split_documents(documents, Split(kind=kind, folds=folds, seed=seed)).group_by("fold"):
        tested, sizes = held[(fold["part"] == "test").to_numpy()].sum(axis=0), held.sum(axis=0)
        # A random draw has a standard deviation of 0.4 times the root.
        assert (np.abs(tested - 0.2 * sizes) <= 1 + 0.25 * np.sqrt(sizes)).all()
        assert 0.06 < (fold["part"] == "dev").mean() < 0.1


@pytest.mark.parametrize("settings", [Split(), Split(folds=4), Split(kind="ordered")])
def test_groups_and_twins_stay_apart_and_the_audit_counts_rows(settings):
    documents, held = corpus(400, groups=40 if settings.kind == "grouped" else None)
    documents = documents.with_columns(text=documents["text"].scatter(range(5), documents["text"][-5:]))
    split = split_documents(documents, settings)
    found = audit(documents, split)
    assert found.rows_by_labels == np.bincount(held.sum(axis=1)).tolist()
    assert found.conflicts == (held[:5] != held[-5:]).any(axis=1).sum()
    assert sum(fold.rows("test") for fold in found.folds) == (split["part"] == "test").sum()
    assert not any(fold.leaked or fold.test_in_trained_groups for fold in found.folds)


def test_too_few_rows_are_refused_with_the_cause():
    documents = corpus(2)[0].with_columns(label=pl.Series([["a", "b"], ["a"]]))
    with pytest.raises(OutdomainError, match="too small"):
        split_documents(documents, Split())
