"""The contract that a learner's module fulfils.

    def fit(settings, training: Training, seed: int, folder: Path) -> Fit
    def load(settings, folder: Path) -> Scorer

`fit` writes what it learned into the empty `folder`, as safetensors and JSON. `load` needs nothing but that
folder. A learner that gains from training seeds together also has

    def fit_seeds(settings, training: Training, folders: Mapping[int, Path]) -> dict[int, Fit]
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from outdomain.classifiers.decision import Goal, goal_of
from outdomain.classifiers.objective import Objective

if TYPE_CHECKING:
    from outdomain.features.rows import Rows

Scorer = Callable[["Rows"], np.ndarray]
"""Maps n rows to an (n, classes) array of probabilities. In a multi-label task they need not sum to 1."""


@dataclass(frozen=True)
class Examples:
    rows: "Rows"  # `rows.texts`, and `rows.column` or `rows.matrix` for a feature of them
    labels: np.ndarray  # int64 positions in `Training.classes`; if multi-label, (rows, classes) booleans


@dataclass(frozen=True)
class Pooled:
    """What models of other folds answered on training rows that they had not seen."""

    labels: np.ndarray
    scores: Mapping[str, np.ndarray]  # by the model's name


@dataclass(frozen=True)
class Training:
    """All that a learner may see. The test set is not here."""

    train: Examples
    dev: Examples
    classes: list[str]  # sorted; each occurs in `train`
    built_on: Mapping[str, Path] = field(default_factory=dict)  # "adapted", or an ensemble's members
    objective: Objective = field(default_factory=Objective)
    pooled: Pooled | None = None
    every_row: bool = False  # a final model, which learns from `dev` too: see `Kind.refits`

    @property
    def multi_label(self) -> bool:
        return self.train.labels.ndim == 2

    @property
    def goal(self) -> Goal:
        return goal_of(self.objective, self.classes, self.train.labels)

    @property
    def labels(self) -> np.ndarray:
        """Those of `train`, then those of `dev`."""
        return np.concatenate([self.train.labels, self.dev.labels])


@dataclass(frozen=True)
class Fit:
    """What a learner reports of its training."""

    notes: dict[str, Any] = field(default_factory=dict)  # JSON values: epochs run, texts truncated, device
    top_features: dict[str, list[tuple[str, float]]] = field(default_factory=dict)  # of each class
    # The development rows' scores. A learner that goes on to train on them gives those from before it did.
    dev_scores: np.ndarray | None = None
    # Scores and labels to tune the decision on, from a learner that has more than the development rows'.
    held_out: tuple[np.ndarray, np.ndarray] | None = None
