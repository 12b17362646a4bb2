"""How sure an ensemble's cheap members must be to answer a row without the costly ones."""

import numpy as np

TOLERANCE = 0.002  # the accuracy that may be lost


def margins(scores: np.ndarray) -> np.ndarray:
    """By how much each row's likeliest class leads the next."""
    top = np.partition(scores, -2, axis=1)
    return top[:, -1] - top[:, -2]


def threshold(cheap: np.ndarray, pool: np.ndarray, class_rows: np.ndarray) -> float | None:
    """The least margin at which `cheap` may answer for `pool`, from their scores on held-out rows.

    This is conformal risk control (Angelopoulos et al. 2022): the losses seen, plus one that the sample may
    have missed, must average no more than the tolerance. So a small sample allows no shortcut.
    """
    rows, theirs, ours = np.arange(len(pool)), pool.argmax(axis=1), cheap.argmax(axis=1)
    # A row of a rare class counts for more, so that balanced accuracy holds too.
    worth = class_rows.mean() / class_rows
    # The pool's probabilities stand in for the labels, by which a few lucky rows would cancel real losses.
    losses = (pool[rows, theirs] - pool[rows, ours]) * np.maximum(worth[theirs], 1)
    margin = margins(cheap)
    order = np.argsort(-margin)
    too_costly = np.cumsum(losses[order]) + worth.mean() > TOLERANCE * (len(pool) + 1)
    allowed = margin[margin > margin[order][too_costly].max(initial=-1)]
    return float(allowed.min()) if len(allowed) else None
