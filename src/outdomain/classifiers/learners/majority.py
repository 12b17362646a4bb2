"""The baseline that ignores the text: every row gets the training set's class shares."""

import json
from pathlib import Path

import numpy as np

from outdomain.classifiers.base import Fit, Scorer, Training
from outdomain.classifiers.settings import Majority


def fit(settings: Majority, training: Training, seed: int, folder: Path) -> Fit:
    (folder / "shares.json").write_text(json.dumps(training.goal.shares.tolist()))
    return Fit()


def load(settings: Majority, folder: Path) -> Scorer:
    shares = np.array(json.loads((folder / "shares.json").read_text()))
    return lambda rows: np.tile(shares, (len(rows), 1))
