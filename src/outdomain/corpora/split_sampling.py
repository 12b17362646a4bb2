"""Stratified draws of rows, and of units: sets of rows that must stay together.

Labels and units are arrays of integers with an entry a row.
"""

import math
from collections import Counter

import numpy as np

_MOST_FOR_ONE = 0.4  # of the rows: one source of three can be held out, but not one of two


def rows_wanted(rows: int, share: float) -> int:
    return math.ceil(round(rows * share, 9))


def hold_out_rows(labels: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Mark `share` of the rows, rounded up, in the classes' proportions. Each class keeps a row."""
    shuffled = random.permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sizes = np.bincount(labels)
    rank = np.empty(len(labels))
    rank[order] = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    depth = np.where(rank == sizes[labels] - 1, np.inf, (rank + 0.5) / sizes[labels])
    chosen = shuffled[np.argsort(depth[shuffled], kind="stable")][: rows_wanted(len(labels), share)]
    held = np.zeros(len(labels), bool)
    held[chosen] = True
    return held & np.isfinite(depth)


def _contents(labels: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, list[list[tuple[int, int]]]]:
    """Units renumbered in order of appearance, and each one's (label, rows)."""
    numbers: dict[int, int] = {}
    renumbered = [numbers.setdefault(unit, len(numbers)) for unit in units.tolist()]
    contents: list[list[tuple[int, int]]] = [[] for _ in numbers]
    for (unit, label), rows in Counter(zip(renumbered, labels.tolist(), strict=True)).items():
        contents[unit].append((label, rows))
    return np.array(renumbered, np.int64), contents


def hold_out_units(
    labels: np.ndarray, units: np.ndarray, share: float, random: np.random.Generator, paced: bool = False
) -> np.ndarray:
    """Mark whole units that make up about `share` of each class. Each class keeps a row.

    If `paced`, the target is a share of the rows met so far. Where a row has several labels, the common
    ones would otherwise fill up first, and overflow as the rare ones are filled.
    """
    units, contents = _contents(labels, units)
    sizes = np.bincount(labels).tolist()
    taken = [0] * len(sizes)
    held = np.zeros(len(contents), bool)

    def take(unit: int) -> None:
        if all(taken[label] + rows < sizes[label] for label, rows in contents[unit]):
            held[unit] = True
            for label, rows in contents[unit]:
                taken[label] += rows

    order = random.permutation(len(contents))
    met = [0] * len(sizes) if paced else sizes
    for unit in order.tolist():
        for label, rows in contents[unit] if paced else ():
            met[label] += rows
        # The change in the classes' squared distances from their targets, each over the class's size.
        change = sum(
            rows * (2 * (taken[label] - share * met[label]) + rows) / sizes[label]
            for label, rows in contents[unit]
        )
        if change < 0:
            take(unit)

    # A class that is still absent gives its smallest unit, unless that would take too much from training.
    unit_sizes, most = np.bincount(units), min(3 * share, 0.5 + share) * len(labels)
    for unit in order[np.argsort(unit_sizes[order], kind="stable")].tolist():
        if any(taken[label] == 0 for label, _ in contents[unit]):
            room = most - sum(taken) if any(taken) else max(most, _MOST_FOR_ONE * len(labels))
            if unit_sizes[unit] <= room:
                take(unit)
    return held[units]


def without_excess(
    labels: np.ndarray, units: np.ndarray, held: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """Give units back where rounding up, in each of many small classes, has taken well over `share`."""
    excess = int(held.sum()) - rows_wanted(len(labels), share)
    if excess <= 0.2 * share * len(labels):
        return held
    numbers, contents = _contents(labels[held], units[held])
    targets = share * np.bincount(labels)
    taken = np.bincount(labels[held], minlength=len(targets))
    kept, present = np.ones(len(contents), bool), np.count_nonzero(taken)
    for unit in random.permutation(len(contents)).tolist():
        among, rows = np.array(contents[unit]).T
        left = taken[among] - rows
        lost = np.count_nonzero(left == 0)
        if rows.sum() <= excess and (left > targets[among] - 1).all() and present - lost >= 2:
            kept[unit], taken[among] = False, left
            excess, present = excess - rows.sum(), present - lost
    fewer = held.copy()
    fewer[held] = kept[numbers]
    return fewer


def deal_units(labels: np.ndarray, units: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Each row's fold. Units go, largest first, to the fold that has least of their classes.

    A unit that is mostly of classes that no other has gets -1: it is trained on in every fold.
    """
    units, contents = _contents(labels, units)
    sizes, unit_sizes = np.bincount(labels), np.bincount(units)
    shares, totals = np.zeros((len(sizes), folds)), np.zeros(folds)
    fold_of = np.full(len(contents), -1)
    order = random.permutation(len(contents))
    for unit in order[np.argsort(-unit_sizes[order], kind="stable")].tolist():
        if 2 * sum(rows for label, rows in contents[unit] if rows == sizes[label]) > unit_sizes[unit]:
            continue
        crowding = sum((rows * shares[label] for label, rows in contents[unit]), totals * 1e-12)
        fold = fold_of[unit] = crowding.argmin()
        totals[fold] += unit_sizes[unit]
        for label, rows in contents[unit]:
            shares[label, fold] += rows / sizes[label]
    return fold_of[units]


def depth_in_order(strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How far through its stratum each row lies, in (0, 1). A group's rows lie together, at its first."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((first[group], strata))
    sizes = np.bincount(strata)
    depth = np.empty(len(strata))
    depth[order] = (np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]] + 0.5) / sizes[
        strata[order]
    ]
    return (np.bincount(group, depth) / np.bincount(group))[group]
