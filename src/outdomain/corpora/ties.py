"""What ties a corpus's rows together: their groups, their twins, and the units that these make."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from outdomain.corpora.duplicates import codes, components, families
from outdomain.corpora.label_sets import flat, is_multi, rows_of, strata

Draw = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rows' labels and units to a value a row

_MOST_MIRRORS = 30  # a text in more groups than this is a stock phrase


@dataclass(frozen=True)
class Ties:
    """Integers, with an entry a row."""

    labels: np.ndarray  # of several, the rarest
    groups: np.ndarray  # a row with no group is a group of its own
    families: np.ndarray
    units: np.ndarray
    # If multi-label, (rows, labels). Two labels come first: one that every row has, and one for having none.
    label_sets: sparse.csr_array | None = None

    @classmethod
    def of(cls, documents: pl.DataFrame) -> "Ties":
        named, size = documents["group"].is_not_null().to_numpy(), len(documents)
        groups = np.where(named, codes(documents["group"].fill_null("")), size + np.arange(size))
        labels = documents["label"]
        ties = cls.joining(codes(strata(labels)), groups, families(documents["text"]))
        if not is_multi(labels):
            return ties
        bare = np.flatnonzero(labels.list.len() == 0)
        rows = np.r_[np.arange(size), bare, rows_of(labels)]
        places = rows, np.r_[np.zeros(size, int), np.ones_like(bare), codes(flat(labels)) + 2]
        return replace(ties, label_sets=sparse.csr_array((np.ones(len(rows), bool), places)))

    @classmethod
    def joining(cls, labels: np.ndarray, groups: np.ndarray, family: np.ndarray) -> "Ties":
        return cls(labels, groups, family, _units(groups, family))

    @property
    def multi_label(self) -> bool:
        return self.label_sets is not None

    def without_mirrors(self) -> "Ties":
        return replace(self, units=_gathered(self.groups, self.families))

    def by_label(self, draw: Draw, units: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Draw whole `units` of some rows. A row with several labels stands once for each of them."""
        rows = np.arange(len(units)) if among is None else np.flatnonzero(among)
        if self.label_sets is None:
            return draw(self.labels[rows], units[rows])
        own = self.label_sets[rows]
        return draw(own.indices, units[rows].repeat(np.diff(own.indptr)))[own.indptr[:-1]]

    def labels_in(self, among: np.ndarray) -> np.ndarray:
        if self.label_sets is None:
            return np.unique(self.labels[among])
        return np.unique(self.label_sets[among].indices)[1:]

    def only_of(self, labels: np.ndarray) -> np.ndarray:
        """Whether each row has none but these labels."""
        if self.label_sets is None:
            return np.isin(self.labels, labels)
        return np.logical_and.reduceat(
            np.isin(self.label_sets.indices, [0, *labels]), self.label_sets.indptr[:-1]
        )

    def has_twin(self, among: np.ndarray) -> np.ndarray:
        return np.isin(self.families, self.families[among])


def _holdings(groups: np.ndarray, family: np.ndarray) -> sparse.csr_array:
    """(groups, families): 1 where the group has a text of the family."""
    return sparse.csr_array((np.ones(len(groups), bool), (groups, family))).astype(np.int32)


def _gathered(groups: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Groups, renumbered. Those that hold one family alone, as a row with no group does, count as one."""
    single = np.diff(_holdings(groups, family).indptr)[groups] == 1
    return np.unique(np.where(single, groups.max() + 1 + family, groups), return_inverse=True)[1]


def _units(groups: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Groups, each joined to the one that it mirrors.

    A group mirrors a larger one that has twins of all its texts, or of half of them and at least two. It
    joins no second group, so that it is never a bridge between two sources.
    """
    groups = _gathered(groups, family)
    holds = _holdings(groups, family)
    sizes, holders = np.diff(holds.indptr), holds.sum(axis=0)
    telling = holds[:, np.flatnonzero((holders > 1) & (holders <= _MOST_MIRRORS))]
    shared = sparse.coo_array(telling @ telling.T)
    (mirror, original), rank = shared.coords, np.argsort(np.argsort(sizes, kind="stable"))
    enough = np.maximum(sizes / 2, np.minimum(sizes, 2))
    fits = np.flatnonzero((rank[mirror] < rank[original]) & (shared.data >= enough[mirror]))
    fits = fits[np.lexsort((-rank[original[fits]], -shared.data[fits]))]
    best = fits[np.unique(mirror[fits], return_index=True)[1]]
    return components(len(sizes), mirror[best], original[best])[groups]
