"""What ties a corpus's rows together: their groups, their twins, and the units that these make."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from outdomain.corpora.duplicates import codes, components, families

_MOST_MIRRORS = 30  # a text in more groups than this is a stock phrase


@dataclass(frozen=True)
class Ties:
    """Integers, with an entry a row."""

    labels: np.ndarray
    groups: np.ndarray  # a row with no group is a group of its own
    families: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, documents: pl.DataFrame) -> "Ties":
        named, size = documents["group"].is_not_null().to_numpy(), len(documents)
        groups = np.where(named, codes(documents["group"].fill_null("")), size + np.arange(size))
        return cls.joining(codes(documents["label"]), groups, families(documents["text"]))

    @classmethod
    def joining(cls, labels: np.ndarray, groups: np.ndarray, family: np.ndarray) -> "Ties":
        return cls(labels, groups, family, _units(groups, family))

    def without_mirrors(self) -> "Ties":
        return replace(self, units=_gathered(self.groups, self.families))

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
