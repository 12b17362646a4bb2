"""The scale that a rating or a score lies on, at whose ends an interval stops."""

import math
from typing import NamedTuple

import polars as pl

from outdomain.stories.evaluation.columns import JUDGE, RATING

_USUAL_TOPS = (1, 5, 7, 10, 100)


class Scale(NamedTuple):
    least: float = -math.inf
    most: float = math.inf

    def hold(self, *figures: float | None) -> list[float | None]:
        return [None if figure is None else min(max(figure, self.least), self.most) for figure in figures]

    @property
    def of_gaps(self) -> "Scale":
        return Scale(self.least - self.most, self.most - self.least)


def scale_of(values: pl.Series) -> Scale:
    """From every system's values of a measure. A rating's scale is the narrowest usual one that holds them.

    The lowest and highest rating would not do as its ends: a few ratings often use part of the scale.
    """
    known = values.drop_nulls().to_numpy()
    if values.name == "quality":
        return Scale(0, 1)
    if not len(known) or not values.name.startswith((RATING, JUDGE)) or known.min() < 0:
        return Scale()
    least = int(known.min() >= 1 and known.max() > 1)
    return Scale(least, next((top for top in _USUAL_TOPS if top >= known.max()), math.inf))
