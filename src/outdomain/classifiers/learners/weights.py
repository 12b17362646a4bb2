"""How a learner's arrays are calibrated, saved and loaded. A learner itself supplies only logits."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from outdomain.classifiers.base import Scorer
from outdomain.classifiers.learners.calibration import calibration, softmax
from outdomain.classifiers.platt import Platt, fit_platt
from outdomain.features.rows import Rows

Arrays = dict[str, np.ndarray]


def _probabilities(logits: np.ndarray, arrays: Arrays) -> np.ndarray:
    if "slopes" in arrays:
        return Platt(arrays["slopes"], arrays["shifts"])(logits)
    return softmax(arrays.get("sharpness", 1.0) * logits)  # format 1 put it into a linear model's weights


def save(path: Path, arrays: Arrays, dev: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray | None:
    """Save with what calibrates `dev`, the development rows' logits and labels. Their scores."""
    if dev and dev[1].ndim == 2:
        arrays = arrays | fit_platt(*dev)._asdict()
    else:
        arrays = arrays | {"sharpness": np.array([calibration(*dev).factor if dev else 1.0])}
    save_file({name: np.ascontiguousarray(value) for name, value in arrays.items()}, path)
    return _probabilities(dev[0], arrays) if dev else None


def load(path: Path, build: Callable[[Arrays], Callable[[Rows], np.ndarray]]) -> Scorer:
    """`build` makes the function from rows to logits."""
    arrays = load_file(path)
    logits = build(arrays)
    return lambda rows: _probabilities(logits(rows), arrays)
