"""Means, differences and correlations over stories. Stories that share a prompt count as one unit."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from outdomain.stats.intervals import ALPHA

FEWEST_PROMPTS = 2  # with one, the stories are samples for that prompt, and each counts alone


@dataclass(frozen=True)
class Mean:
    value: float
    error: float = math.nan  # the standard error; unknown with a single unit
    freedom: float = math.nan

    def __sub__(self, other: "Mean") -> "Mean":
        """The difference of independent means (Welch 1947)."""
        variance = self.error**2 + other.error**2
        noise = self.error**4 / self.freedom + other.error**4 / other.freedom
        return Mean(self.value - other.value, variance**0.5, variance**2 / noise if noise else self.freedom)

    @property
    def interval(self) -> tuple[float | None, float | None]:
        half = float(special.stdtrit(self.freedom, 1 - ALPHA / 2)) * self.error
        return (None, None) if math.isnan(half) else (self.value - half, self.value + half)

    @property
    def p_value(self) -> float | None:
        """Two-sided, against zero."""
        if math.isnan(self.error):
            return None
        if self.error < 1e-12:  # every unit differs alike: the sign test
            return 1.0 if abs(self.value) < 1e-9 else min(1.0, 0.5**self.freedom)
        return float(2 * special.stdtr(self.freedom, -abs(self.value) / self.error))


def unit_of(stories: pl.DataFrame) -> pl.Expr:
    by_prompt = stories["prompt"].drop_nulls().n_unique() >= FEWEST_PROMPTS
    return (pl.coalesce("prompt", "text_id") if by_prompt else pl.col("text_id")).alias("unit")


def mean(stories: pl.DataFrame, measure: pl.Expr | str) -> Mean | None:
    """The mean over the stories that have the measure, with the jackknife's error over units."""
    rows = stories.select(unit_of(stories), value=measure).drop_nulls("value")
    if rows.is_empty():
        return None
    centre = float(rows["value"].to_numpy().mean())
    units = rows.group_by("unit", maintain_order=True).agg((pl.col("value") - centre).sum(), pl.len())
    if (count := len(units)) < 2:
        return Mean(centre)
    shares = units["len"].to_numpy() / len(rows)
    falls = units["value"].to_numpy() / len(rows) / (1 - shares)
    return Mean(centre, math.sqrt(falls @ falls * (count - 1) / count), float(1 / (shares @ shares)) - 1)


def correlation_interval(pair: np.ndarray, units: pl.Series) -> tuple[float, float]:
    """For Pearson's r of two columns: Fisher's interval, or the jackknife's over units if that is wider."""
    x, y = (pair - pair.mean(axis=0)).T
    terms = np.array([np.ones(len(x)), x, y, x * x, y * y, x * y])
    unit = np.unique(units, return_inverse=True)[1]
    own = np.array([np.bincount(unit, term) for term in terms])
    n, sx, sy, xx, yy, xy = terms.sum(axis=1, keepdims=True) - np.pad(own, ((0, 0), (1, 0)))
    with np.errstate(all="ignore"):  # of all the stories, then without each unit
        r = (n * xy - sx * sy) / np.sqrt((n * xx - sx**2) * (n * yy - sy**2))
    z = np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12))
    half, count = special.ndtri(1 - ALPHA / 2) / math.sqrt(len(x) - 3), own.shape[1]
    if count < len(x):
        error = math.sqrt(np.sum((z[1:] - z[0]) ** 2) * (count - 1) / count)
        over_units = special.stdtrit(len(x) ** 2 / (own[0] @ own[0]) - 1, 1 - ALPHA / 2) * error
        half = math.inf if math.isnan(over_units) else max(half, over_units)
    return math.tanh(z[0] - half), math.tanh(z[0] + half)


@dataclass(frozen=True)
class Difference:
    plain: Mean
    at_equal_length: Mean | None
    pairs: int | None  # the shared prompts, if it is paired by them
    length_ratio: float  # of geometric means


def difference(first: pl.DataFrame, second: pl.DataFrame, measure: str) -> Difference | None:
    """First less second: paired by prompt if shared prompts cover half of the smaller side."""
    sides = [
        side.drop_nulls(measure).filter(pl.col("words") > 0).with_columns(y=measure, x=pl.col("words").log())
        for side in (first, second)
    ]
    if any(side.is_empty() for side in sides):
        return None
    left, right = (_means(side.drop_nulls("prompt"), pl.col("prompt")) for side in sides)
    shared = left.join(right, "prompt", maintain_order="left")
    smaller = min(len(_means(side, pl.coalesce("prompt", "text_id"))) for side in sides)
    if len(shared) >= max(FEWEST_PROMPTS, smaller / 2):
        y, x = (shared[name].to_numpy() - shared[f"{name}_right"].to_numpy() for name in "yx")
        plain = Mean(float(y.mean()), float(y.std(ddof=1)) / math.sqrt(len(y)), len(y) - 1)
        return Difference(plain, _adjusted(y, [np.ones(len(y))], x, plain), len(y), math.exp(x.mean()))
    plain, length = (mean(sides[0], name) - mean(sides[1], name) for name in "yx")  # type: ignore[operator]
    left, right = (_means(side, unit_of(side)) for side in sides)
    y, x = (np.concatenate([left[name], right[name]]) for name in "yx")
    is_first = (np.arange(len(y)) < len(left)).astype(float)
    return Difference(
        plain, _adjusted(y, [is_first, np.ones(len(y))], x, plain), None, math.exp(length.value)
    )


def _means(stories: pl.DataFrame, unit: pl.Expr) -> pl.DataFrame:
    return stories.group_by(unit, maintain_order=True).agg(pl.col("y", "x").mean())


def _adjusted(y: np.ndarray, terms: list[np.ndarray], length: np.ndarray, plain: Mean) -> Mean | None:
    """The first term's coefficient at fixed log length, and its HC3 error (MacKinnon and White 1985)."""
    if np.abs(length - length.mean() * (len(terms) > 1)).max() < 1e-9:
        return plain  # the lengths are equal already
    design = np.column_stack([*terms, length])
    if len(y) < design.shape[1] + 2 or np.linalg.matrix_rank(design) < design.shape[1]:
        return None
    solver = np.linalg.pinv(design)  # (terms, units)
    leverage = np.einsum("ij,ji->i", design, solver)
    if leverage.max() > 1 - 1e-9:
        return None
    residuals = (y - design @ (solver @ y)) / (1 - leverage)
    return Mean(float(solver[0] @ y), float(np.linalg.norm(solver[0] * residuals)), len(y) - design.shape[1])
