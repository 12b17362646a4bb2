"""What in a corpus, or in its split, would make a result misleading. An audit holds no text but labels."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from outdomain.corpora.audit_findings import Audit, Distance, Sides
from outdomain.corpora.duplicates import canonical, codes, families
from outdomain.corpora.label_sets import as_text, class_sizes, is_multi
from outdomain.corpora.words import in_batches
from outdomain.tables import parquet

_CONFLICTS_LISTED = 1000
_SHUFFLES = 5


def audit(documents: pl.DataFrame, split: pl.DataFrame | None = None) -> Audit:
    """Audit a corpus and each fold of its split. With no split, the parts that the data names are audited."""
    rows = documents.select("id", "label", "group", "part").with_columns(
        answer=as_text(documents["label"]),
        copy=codes(canonical(documents["text"])),
        family=families(documents["text"]),
    )
    conflicts = (
        rows.group_by("copy", maintain_order=True)
        .agg("id", labels=pl.col("answer").n_unique(), best=pl.col("answer").unique_counts().max())
        .filter(pl.col("labels") > 1)
    )
    family_sizes = np.bincount(rows["family"].to_numpy(), minlength=1)
    if split is None:
        named = (rows["part"] == "train").any() and (rows["part"] == "test").any()
        folds = [rows] if named else []
    else:
        folds = [
            rows.drop("part").join(fold.select("id", "part"), on="id", how="left", maintain_order="left")
            for fold in split.sort("fold").partition_by("fold")
        ]
    counts = _word_counts(documents["text"]) if folds else None
    return Audit(
        rows=len(rows),
        classes=class_sizes(rows["label"]),
        rows_by_labels=np.bincount(rows["label"].list.len()).tolist() if is_multi(rows["label"]) else [],
        groups=rows["group"].drop_nulls().n_unique(),
        duplicates=len(rows) - rows["copy"].n_unique(),
        near_duplicates=rows["copy"].n_unique() - rows["family"].n_unique(),
        largest_family=int(family_sizes.max()),
        conflicts=len(conflicts),
        conflicting_ids=conflicts["id"].head(_CONFLICTS_LISTED).list.head(20).to_list(),
        unavoidable_errors=int((conflicts["id"].list.len() - conflicts["best"]).sum()),
        untested_twins=_untested_twins(folds),
        folds=[_sides(fold, counts) for fold in folds],
    )


def _untested_twins(folds: list[pl.DataFrame]) -> int:
    """Not every unused row is one: a split by time also leaves out those of other periods."""
    part, family = pl.col("part"), pl.col("family")
    has_twin = family.is_in(family.filter(part.is_in(["train", "dev"])).implode())
    left_out = {row for fold in folds for row in fold.filter(has_twin, part="unused")["id"]}
    return len(left_out.difference(*(fold.filter(part="test")["id"] for fold in folds)))


def _word_counts(texts: pl.Series) -> sparse.csr_array:
    """(texts, words)."""
    batches = in_batches(texts)
    words = pl.concat([pl.Series(batch.hashes) for batch in batches])
    vocabulary = words.unique().sort()
    columns = words.replace_strict(vocabulary, pl.int_range(len(vocabulary), dtype=pl.Int32, eager=True))
    starts = np.concatenate([[0], np.cumsum(np.concatenate([batch.lengths for batch in batches]))])
    return sparse.csr_array((np.ones(len(words), np.float32), columns.to_numpy(), starts))


def _sides(rows: pl.DataFrame, counts: sparse.csr_array) -> Sides:
    train, dev, test = (rows.filter(pl.col("part") == part) for part in ("train", "dev", "test"))
    seen = pl.concat([train, dev])

    def sharing(held: pl.DataFrame, known: pl.DataFrame, tie: str) -> int:
        return len(held.join(known, on=tie, how="semi"))

    is_seen, is_test = (rows["part"].is_in(parts).to_numpy() for parts in (["train", "dev"], ["test"]))
    orders = (np.random.default_rng(seed).permutation(len(rows)) for seed in range(_SHUFFLES))
    by_chance = np.mean([_distance(counts, is_seen[order], is_test[order]) for order in orders], axis=0)
    unseen, divergence = _distance(counts, is_seen, is_test)
    lengths = np.diff(counts.indptr)
    return Sides(
        train=class_sizes(train["label"]),
        dev=class_sizes(dev["label"]),
        test=class_sizes(test["label"]),
        sizes={"train": len(train), "dev": len(dev), "test": len(test)},
        leaked=sharing(test, seen, "family"),
        leaked_exactly=sharing(test, seen, "copy"),
        test_in_trained_groups=sharing(test, seen, "group"),
        dev_in_trained_groups=sharing(dev, train, "group"),
        train_length=float(np.median(lengths[is_seen])),
        test_length=float(np.median(lengths[is_test])),
        distance=Distance(unseen_words=unseen, divergence=divergence),
        distance_if_shuffled=Distance(unseen_words=by_chance[0], divergence=by_chance[1]),
    )


def _distance(counts: sparse.csr_array, seen: np.ndarray, test: np.ndarray) -> tuple[float, float]:
    """The share of unseen words, and the divergence."""
    known, new = ((side.astype(np.float32) @ counts).astype(np.float64) for side in (seen, test))
    known, new = known / known.sum(), new / new.sum()
    middle = (known + new) / 2
    divergence = sum(side[side > 0] @ np.log2(side[side > 0] / middle[side > 0]) for side in (known, new)) / 2
    return float(new[known == 0].sum()), float(divergence)


def write_audit(output: Path, documents: Path, split: Path) -> None:
    output.write_text(audit(parquet.read(documents), parquet.read(split)).model_dump_json(), encoding="utf-8")
