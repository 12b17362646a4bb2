"""Figures by source, and what they say of a new one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from outdomain.classifiers import schemas
from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.corpora.label_sets import as_text
from outdomain.stats.metrics import METRICS, Metric, by_set
from outdomain.stats.ranges import new_source_range

_LEAST_ROWS = 20  # a smaller source's figure is mostly noise
_LEAST_POSITIVE = 5
_LEAST_GAIN = 0.05
_LEAST_KEPT = 1 / 3


def by_source(board: Leaderboard, entry: Entry, metric: Metric) -> pl.DataFrame:
    """Each tested source's `group`, `value` and `n`: a mean over seeds, and null with no denominator."""
    names, source = board.sources
    rows = np.unique(np.concatenate([run.rows for run in entry.by_seed]))
    values = [by_set(run, metric, source[run.rows], len(names) + 1)[:-1] for run in entry.by_seed]
    mean = pl.select(pl.mean_horizontal(pl.Series(own).fill_nan(None) for own in values)).to_series()
    sizes = np.bincount(source[rows], minlength=len(names) + 1)[:-1]
    return pl.DataFrame({"group": names, "value": mean, "n": sizes}).filter(pl.col("n") > 0)


def groups_table(boards: list[Leaderboard]) -> pl.DataFrame:
    tables = [
        by_source(board, entry, metric)
        .drop_nulls("value")
        .with_columns(task=pl.lit(board.trained.name), model=pl.lit(entry.name), metric=pl.lit(metric))
        .select(schemas.GROUPS.names())
        .cast(schemas.GROUPS)
        for board in boards
        if board.entries and board.tested.has_groups and not board.transfer
        for entry in board.ranked
        for metric in board.metrics
    ]
    return pl.concat([pl.DataFrame(schema=schemas.GROUPS), *tables])


@dataclass(frozen=True)
class Spread:
    """How one model's figure varies over sources."""

    metric: Metric
    sources: pl.DataFrame  # as in `by_source`, worst first: those that are large enough to have a figure
    large: str  # what that takes, in words
    unseen: int  # how many of them its training never saw
    range: tuple[float, float] | None  # for one new source, from those


def spread(board: Leaderboard, entry: Entry, bias: float = 0, metric: Metric | None = None) -> Spread:
    """On the task's metric, unless another is named. `bias` is that of having chosen this model."""
    # Where most sources have one label, as pages do, a metric over classes says nothing of one of them.
    tested = board.test_documents
    varied = (
        tested.with_columns(as_text(tested["label"])).group_by("group").agg(pl.col("label").n_unique() > 1)
    )
    mixed = varied["label"].to_numpy()
    metric = metric or (board.metric if mixed.mean() > 0.5 else board.plain)
    large = by_source(board, entry, metric).drop_nulls("value").filter(pl.col("n") >= _LEAST_ROWS)
    needed = f"{_LEAST_ROWS} rows or more"
    if METRICS[metric].of_positive:  # its figure rests on those rows
        positives = (
            tested.filter(pl.concat_list("label").list.contains(board.objective.positive))
            .group_by("group")
            .len("n")
        )
        large = large.join(positives.filter(pl.col("n") >= _LEAST_POSITIVE), "group", "semi")
        needed += f", at least {_LEAST_POSITIVE} of them {board.objective.positive!r}"
    unseen = large.filter(~pl.col("group").is_in(board.seen_groups))
    found = None
    if len(unseen) > 1:
        found = new_source_range((unseen["value"].to_numpy() - bias).clip(0), unseen["n"].to_numpy())
    return Spread(metric, large.sort("value", "group"), needed, len(unseen), found)


def fails_to_carry_over(board: Leaderboard, choice: Choice) -> bool:
    """Whether the text can be learned, yet on unseen sources little of the gain over guessing is left."""
    if not board.trained.probe or not (loss := board.trained.probe.loss) or not board.learners:
        return False
    chance = board.chance(choice.entry)
    gain = loss.seen.value - chance
    is_clear = loss.gap.low > 0 or loss.seen.low > chance
    is_lost = is_clear and min(loss.gap.value, gain) > _LEAST_GAIN
    return is_lost and choice.expected.value - chance < _LEAST_KEPT * gain
