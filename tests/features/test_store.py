from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from outdomain.features import rows as rows_module
from outdomain.features import store, trees
from outdomain.features.rows import Rows
from outdomain.features.settings import Trees
from outdomain.features.store import write_shard

FEATURE = Trees(parser=None, dimensions=16)


def documents(path, numbers):
    names = [f"t{number}" for number in numbers]
    frame = pl.DataFrame({"text_id": names, "text": names, "tree": [f"(A {name})" for name in names]})
    frame.write_parquet(path)
    return frame


@pytest.mark.parametrize("shards", [1, 3, 9])
@pytest.mark.parametrize("in_memory", [0, 10**6])
def test_stored_features_equal_computed_ones(tmp_path, monkeypatch, shards, in_memory):
    monkeypatch.setattr(rows_module, "_IN_MEMORY", in_memory)
    frame = documents(tmp_path / "documents", [4, 1, 4, 2, 0, 3, 1])
    paths = [tmp_path / f"[{index}].parquet" for index in range(shards)]
    for index, path in enumerate(paths):
        write_shard(FEATURE, tmp_path / "documents", path, (index, shards))
    assert sum(len(pl.read_parquet(path, glob=False)) for path in paths) == 5
    stored = Rows(frame[::-1], {FEATURE.identity: paths})
    assert np.array_equal(stored.matrix(FEATURE), Rows(frame[::-1]).matrix(FEATURE))
    assert len(stored.column(FEATURE, "failed")) == 7


def test_a_text_that_another_corpus_has_is_not_computed_again(tmp_path, monkeypatch):
    documents(tmp_path / "first", [0, 1, 2])
    second = documents(tmp_path / "second", [2, 3, 1])
    write_shard(FEATURE, tmp_path / "first", tmp_path / "a.shard", recipe="this")
    write_shard(FEATURE, tmp_path / "second", tmp_path / "other.shard", recipe="another")
    (tmp_path / "damaged.shard").touch()
    computed, compute = [], trees.compute
    monkeypatch.setattr(
        trees, "compute", lambda s, given: computed.extend(given["text"]) or compute(s, given)
    )
    write_shard(FEATURE, tmp_path / "second", tmp_path / "b", recipe="this", reusable=f"{tmp_path}/*.shard")
    assert computed == ["a", "t3"]  # after the text that loads the encoder
    assert np.array_equal(
        Rows(second, {FEATURE.identity: [tmp_path / "b"]}).matrix(FEATURE), Rows(second).matrix(FEATURE)
    )


def test_rows_know_what_their_stored_features_cost(tmp_path, monkeypatch):
    frame, clock = documents(tmp_path / "documents", range(4)), iter([10, 18])
    monkeypatch.setattr(store, "time", SimpleNamespace(perf_counter=clock.__next__))
    write_shard(FEATURE, tmp_path / "documents", tmp_path / "a")
    rows, spared = (Rows(frame.head(3), {FEATURE.identity: [tmp_path / "a"]}) for _ in range(2))
    rows.matrix(FEATURE)
    spared.subset(np.array([False, True, False])).matrix(FEATURE)
    assert (rows.stored_seconds(), spared.stored_seconds()) == (6, 2)
