"""How a learner's arrays are calibrated, saved and loaded. A learner itself supplies only logits."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from outdomain.classifiers.base import Scorer
from outdomain.classifiers.learners.calibration import calibration, softmax
from outdomain.features.rows import Rows

Arrays = dict[str, np.ndarray]


def save(path: Path, arrays: Arrays, dev: tuple[np.ndarray, np.ndarray] | None) -> np.ndarray | None:
    """Save with the factor that calibrates `dev`, the development rows' logits and labels. Their scores."""
    factor = calibration(*dev).factor if dev else 1.0
    contiguous = {name: np.ascontiguousarray(value) for name, value in arrays.items()}
    save_file(contiguous | {"sharpness": np.array([factor])}, path)
    return softmax(factor * dev[0]) if dev else None


def load(path: Path, build: Callable[[Arrays], Callable[[Rows], np.ndarray]]) -> Scorer:
    """`build` makes the function from rows to logits."""
    arrays = load_file(path)
    factor, logits = (
        arrays.pop("sharpness", 1.0),
        build(arrays),
    )  # format 1 put it into a linear model's weights
    return lambda rows: softmax(factor * logits(rows))
