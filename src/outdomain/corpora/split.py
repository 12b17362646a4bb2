"""Each row's part, in each fold of a task's split."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from outdomain.corpora.duplicates import codes, components, families
from outdomain.corpora.schemas import SPLITS
from outdomain.corpora.settings import Split
from outdomain.corpora.split_sampling import deal_units, depth_in_order, hold_out_rows, hold_out_units
from outdomain.errors import OutdomainError

PARTS = ("train", "dev", "test", "unused")
TRAIN, DEV, TEST, UNUSED = range(4)


@dataclass(frozen=True)
class _Rows:
    """What ties rows together, as integers with an entry a row."""

    labels: np.ndarray
    groups: np.ndarray  # a row with no group is a group of its own
    families: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, documents: pl.DataFrame) -> "_Rows":
        size = len(documents)
        named = documents["group"].is_not_null().to_numpy()
        groups = np.where(named, codes(documents["group"].fill_null("")), size + np.arange(size))
        family = families(documents["text"])
        labels = codes(documents["label"])
        return cls(labels, groups, family, _units(labels, np.where(named, groups, size + family), family))


def _units(labels: np.ndarray, groups: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Groups, joined where they hold twins.

    Boilerplate can chain most groups into one. Such a chain is cut back into its groups, and held-out rows
    that then have a twin in training are left unused.
    """
    size = len(labels)
    joined = components(3 * size, groups, 2 * size + family)[groups]
    cells = pl.DataFrame({"unit": joined, "label": labels})
    share_of_class = cells.select(pl.len().over("unit", "label") / pl.len().over("label")).to_series()
    sizes = np.bincount(joined)[joined]
    swollen = (sizes > 0.2 * size) | ((share_of_class.to_numpy() > 0.5) & (sizes > 0.02 * size))
    return np.where(np.isin(joined, joined[swollen]), 3 * size + groups, joined)


def split_documents(documents: pl.DataFrame, settings: Split) -> pl.DataFrame:
    """A row for each document in each fold, in the documents' order, as `SPLITS`."""
    rows = _Rows.of(documents)
    if settings.kind == "given":
        folds = iter([_given(documents, rows, settings)])
    else:
        folds = {"grouped": _grouped, "ordered": _ordered, "shuffled": _shuffled}[settings.kind](
            rows, settings
        )
    _, first, unit = np.unique(rows.units, return_index=True, return_inverse=True)
    frames, tested = [], np.zeros(len(documents), bool)
    for fold, parts in enumerate(folds):
        if not _is_usable(rows, parts, settings):
            raise _refusal(documents, rows, settings)
        tested |= parts == TEST
        frames.append(
            documents.select(
                "id",
                fold=pl.lit(fold),
                part=pl.Series(PARTS).gather(parts),
                unit=documents["id"].gather(first[unit]),  # named after its first row
                leaked=pl.Series((parts == TEST) & _has_twin(rows, parts <= DEV)),
            )
        )
    if settings.kind == "grouped" and len(np.unique(rows.labels[tested])) < 2:
        raise _refusal(documents, rows, settings)
    return pl.concat(frames).cast(SPLITS)


def _has_twin(rows: _Rows, among: np.ndarray) -> np.ndarray:
    return np.isin(rows.families, rows.families[among])


def _random(settings: Split, fold: int, part: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, fold, part])


def _shuffled(rows: _Rows, settings: Split) -> Iterator[np.ndarray]:
    if settings.folds:
        dealt = deal_units(
            rows.labels, np.arange(len(rows.labels)), settings.folds, _random(settings, 0, TEST)
        )
    for fold in range(settings.count):
        if settings.folds:
            test = dealt == fold
        else:
            test = hold_out_rows(rows.labels, settings.test_share, _random(settings, fold, TEST))
        parts, rest = np.where(test, TEST, TRAIN), np.flatnonzero(~test)
        parts[rest[hold_out_rows(rows.labels[rest], settings.dev_share, _random(settings, fold, DEV))]] = DEV
        yield parts


def _development(rows: _Rows, among: np.ndarray, settings: Split, fold: int) -> np.ndarray:
    """The positions of development rows. Where units are too few for two classes, smaller ones serve."""
    labels = rows.labels[among]
    for units in (rows.units[among], rows.families[among], np.arange(len(labels))):
        held = hold_out_units(labels, units, settings.dev_share, _random(settings, fold, DEV))
        if len(np.unique(labels[held])) > 1:
            break
    else:
        held = hold_out_rows(labels, settings.dev_share, _random(settings, fold, DEV))
    return np.flatnonzero(among)[held]


def _grouped(rows: _Rows, settings: Split) -> Iterator[np.ndarray]:
    if settings.folds:
        dealt = deal_units(rows.labels, rows.units, settings.folds, _random(settings, 0, TEST))
    for fold in range(settings.count):
        if settings.folds:
            test = dealt == fold
        else:
            test = hold_out_units(rows.labels, rows.units, settings.test_share, _random(settings, fold, TEST))
        parts = np.where(test, TEST, TRAIN)
        parts[test & _has_twin(rows, ~test)] = UNUSED
        parts[_development(rows, ~test, settings, fold)] = DEV
        seen = (parts == DEV) & _has_twin(rows, parts == TRAIN)
        if seen.sum() < (parts == DEV).sum() / 2:
            parts[seen] = UNUSED
        yield parts


def _given(documents: pl.DataFrame, rows: _Rows, settings: Split) -> np.ndarray:
    if documents["part"].null_count():
        raise OutdomainError(
            "`split: given` needs data that names its parts, as in `data: {train: a.csv, test: b.csv}`. "
            "For one file or folder, leave `split` out."
        )
    parts = documents["part"].replace_strict(PARTS, range(len(PARTS))).to_numpy().astype(np.int64)
    train = np.flatnonzero(parts == TRAIN)
    if len(train) and not (parts == DEV).any():
        # Ties are found afresh among the training rows, so that nothing in the test set can move a row.
        alone = _Rows.of(documents[train])
        parts[train[_development(alone, np.ones(len(train), bool), settings, 0)]] = DEV
    return parts


def _ordered(rows: _Rows, settings: Split) -> Iterator[np.ndarray]:
    # Rows stored class by class (in up to three parts) have an order only within each class.
    stretches = 1 + np.count_nonzero(np.diff(rows.labels))
    by_class = stretches <= 3 * len(np.unique(rows.labels))
    strata = rows.labels if by_class else np.zeros_like(rows.labels)
    depth = depth_in_order(strata, rows.groups)
    for fold in range(settings.count):
        test = (
            (depth * settings.folds).astype(int) == fold
            if settings.folds
            else depth >= 1 - settings.test_share
        )
        parts, rest = np.where(test, TEST, TRAIN), np.flatnonzero(~test)
        if len(rest):
            late = depth_in_order(strata[rest], rows.groups[rest])
            parts[rest[late >= min(1 - settings.dev_share, late.max())]] = DEV
        yield parts


def _is_usable(rows: _Rows, parts: np.ndarray, settings: Split) -> bool:
    """Whether any result could come from a fold. Lesser faults are the audit's to report."""
    wanted = len(parts) * (1 / settings.folds if settings.folds else settings.test_share)
    least = max(1, wanted / 10) if settings.kind == "grouped" else 1
    return len(np.unique(rows.labels[parts == TRAIN])) > 1 and DEV in parts and (parts == TEST).sum() >= least


def _refusal(documents: pl.DataFrame, rows: _Rows, settings: Split) -> OutdomainError:
    return OutdomainError(f"Cannot make the {settings.kind} split: {_obstacle(documents, rows, settings)}")


def _obstacle(documents: pl.DataFrame, rows: _Rows, settings: Split) -> str:
    classes = documents.group_by("label").len().sort("len", "label")
    if len(classes) < 2:
        return "the rows have fewer than two classes. Check the `label` setting."
    if settings.kind == "given":
        sizes = ", ".join(f"{part} {(documents['part'] == part).sum()}" for part in PARTS[:3])
        return f"it needs test rows, and three training rows or more in two classes or more (found: {sizes})."
    needed = settings.folds or 3
    fewer = ", or ask for fewer `folds`" if settings.folds else ""
    label, size = classes.row(0)
    too_small = f"class '{label}' is too small, with {size} of the {len(documents)} rows. Add rows{fewer}."
    if settings.kind == "shuffled" or classes["len"][-2] < needed:
        return too_small
    by_group = documents["group"].is_not_null().any()
    family_size, group_size = (np.bincount(ties)[ties] for ties in (rows.families, rows.groups))
    if settings.kind == "grouped" and family_size.max() > group_size.max():
        row = int(family_size.argmax())
        return (
            f"{family_size[row]} of the {len(documents)} rows are copies or near-copies of one text "
            f"(the first is at {documents['place'][row]}), and must stay on one side, which leaves too few "
            "to test on. Add more varied texts, or set `split: shuffled` to accept twins on both sides."
        )
    if by_group and group_size.max() > 1:
        row = int(group_size.argmax())
        return (
            f"group '{documents['group'][row]}' is too large, with {group_size[row]} of the {len(documents)} "
            f"rows: there are {documents['group'].drop_nulls().n_unique()} groups, and each class should be "
            f"in {needed} or more. Choose a finer `group`{fewer}, or set `split: shuffled` to ignore groups."
        )
    return too_small
