"""Newton steps for many problems at once: each column of an array is a problem of its own."""

from collections.abc import Callable

import numpy as np

_MOST_STEPS = 100
_Map = Callable[[np.ndarray], np.ndarray]


def dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.maximum(below, 1e-30)  # both are 0 for a problem that is solved


def newton_step(gradient: np.ndarray, times_hessian: _Map, precondition: _Map) -> np.ndarray:
    """Roughly, by conjugate gradients."""
    step, residual = np.zeros_like(gradient), -gradient
    search = precondition(residual)
    size = first = dots(residual, search)
    for _ in range(_MOST_STEPS):
        bent = times_hessian(search)
        length = ratio(size, dots(search, bent))
        step += length * search
        residual -= length * bent
        scaled = precondition(residual)
        size, before = dots(residual, scaled), size
        if (size <= 0.05 * first).all():
            break
        search = scaled + ratio(size, before) * search
    return step
