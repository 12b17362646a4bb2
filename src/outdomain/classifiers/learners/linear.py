"""The linear head that several learners end in, with scores that can be read as probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from outdomain.classifiers.learners.calibration import calibration, softmax

_TOP_FEATURES = 12


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray  # (features, classes)
    bias: np.ndarray  # (classes,)

    @classmethod
    def of(cls, estimator: Any) -> "Linear":
        """From a fitted scikit-learn linear model."""
        return cls.against_rest(estimator.coef_.T, estimator.intercept_)

    @classmethod
    def against_rest(cls, weights: np.ndarray, bias: np.ndarray) -> "Linear":
        """From a column for each class; two classes have a single one, for the second."""
        if weights.shape[1] == 1:
            weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        return cls(weights, bias)

    @classmethod
    def load(cls, folder: Path) -> "Linear":
        return cls(**load_file(folder / "head.safetensors"))

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(value, np.float32) for name, value in vars(self).items()}
        save_file(arrays, folder / "head.safetensors")

    def logits(self, features: Any) -> np.ndarray:
        return np.asarray(features @ self.weights + self.bias, np.float64)

    def scores(self, features: Any) -> np.ndarray:
        return softmax(self.logits(features))

    def scaled(self, factor: float) -> "Linear":
        return replace(self, weights=self.weights * factor, bias=self.bias * factor)

    def calibrated(self, features: Any, labels: np.ndarray) -> "Linear":
        return self.scaled(calibration(self.logits(features), labels).factor)

    def top_features(
        self, terms: Sequence[str], classes: Sequence[str]
    ) -> dict[str, list[tuple[str, float]]]:
        """For each class, the terms that raise it most above the average class."""
        lift = (self.weights - self.weights.mean(axis=1, keepdims=True))[: len(terms)]
        return {
            name: [(terms[i], float(column[i])) for i in np.argsort(-column)[:_TOP_FEATURES] if column[i] > 0]
            for name, column in zip(classes, lift.T, strict=True)
        }
