"""Putting the scores of several trainings of one model on one scale.

Each training sets how sure its scores are from a few development rows, so two of them can differ widely for
no other reason. What the folds show of confidence holds for the final model only once that is undone.
"""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy import special

from outdomain.classifiers.card import cards_within
from outdomain.features.rows import Rows, Stored

if TYPE_CHECKING:
    from outdomain.classifiers.saved import Model

_ROWS = 300
_LEAST = 1e-30


def logs(scores: np.ndarray) -> np.ndarray:
    return np.log(scores.astype(np.float64).clip(_LEAST))


def spread(scores: np.ndarray) -> float:
    """How far apart the classes' log scores lie."""
    return float(np.sqrt(logs(scores).var(axis=1).mean()))


def some_of(train: pl.DataFrame) -> pl.DataFrame:
    return train[np.random.default_rng(0).permutation(len(train))[:_ROWS]]


def scale_of(model: "Model", train: pl.DataFrame, stored: Stored) -> float | None:
    """The spread of its scores on rows that it was trained on. None where that says little of its others."""
    from outdomain.classifiers.saved import settings_of

    # A fine-tuned model learns its rows by heart, and more so the longer it trains.
    by_heart = any(settings_of(card).needs_gpu for card in cards_within(model.folder, model.card))
    if by_heart or model.card.multi_label:
        return None
    return spread(model.score_rows(Rows(some_of(train), stored))) or None


def sharpened(scores: np.ndarray, factor: float) -> np.ndarray:
    return scores if factor == 1 else special.softmax(factor * logs(scores), axis=1).astype(np.float32)


def factor(scale: float | None, wanted: float | None) -> float:
    return wanted / scale if scale and wanted else 1.0


def common_scale(scales: list[float | None]) -> float | None:
    """Their mean. Scores that are all but even would hide what little they tell, so it is at least 1."""
    return max(1.0, float(np.mean(np.array(scales, float)))) if all(scales) else None
