"""How many folds a task gets when its config does not say. The workflow asks before it plans its jobs."""

import json
import sys
from collections.abc import Iterable

import numpy as np
import polars as pl

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.label_sets import classes_of
from outdomain.corpora.settings import Corpus, Split
from outdomain.errors import OutdomainError

EACH_IN_TURN = 8  # the most groups that get a fold each
GROUPED_FOLDS = 5
CUT_POINTS = 4
_SIZEABLE = 20  # rows


def _for_groups(units: np.ndarray) -> int:
    """A stray group of a few rows joins another's fold: alone, it would weigh as much as a real source."""
    sizes = np.unique(units, return_counts=True)[1]
    real = sizes[sizes >= min(_SIZEABLE, sizes.mean() / 2)]
    in_turn = 2 <= len(real) <= EACH_IN_TURN and real.sum() >= 0.9 * sizes.sum()
    return len(real) if in_turn else min(GROUPED_FOLDS, len(sizes))


def count_folds(documents: pl.DataFrame, settings: Split) -> int:
    """The most that the data allows, up to `folds` or the usual number. A plain random split has one."""
    in_time = settings.in_time
    if len(classes_of(documents["label"])) < 2 or not (in_time or documents["group"].is_not_null().any()):
        return 1
    # These import SciPy, which takes longer than all that a plain random split needs.
    from outdomain.corpora.split import draw_folds
    from outdomain.corpora.split_time import TESTED, clock_of, even_cuts
    from outdomain.corpora.ties import Ties

    rows = Ties.of(documents)
    most = settings.folds or (CUT_POINTS if in_time else _for_groups(rows.units))
    counts: Iterable[int] = range(most, 1, -1)
    if in_time and not settings.folds:
        clock = clock_of(documents, rows)
        counts = [count for count in counts if len(even_cuts(clock, count, TESTED)) == count]
    return next((n for n in counts if draw_folds(documents, rows, settings.with_folds(n))), 1)


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    try:
        print(count_folds(read_corpus(Corpus(**asked["corpus"]))[0], Split(**asked["split"])))
    except OutdomainError:
        print(1)  # the job that reads the data will meet the same fault, and report it
