"""The story study's figures."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from matplotlib.colors import TABLEAU_COLORS
from scipy import stats

from outdomain.report.labels import shortened
from outdomain.report.parts import BLUE, GREY, ORANGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Draw = Callable[["Canvas"], None]
MOST_CURVES = 10  # as many as the colours can tell apart
_SENTENCES_SHOWN = 60
_LONGEST_NAME = 28


def _many_colours(canvas: "Canvas") -> Any:
    axes = canvas.subplots()
    axes.set_prop_cycle(color=list(TABLEAU_COLORS))
    return axes


def _legend(axes: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    # Handles are passed with their names, or matplotlib would drop a name that starts with "_".
    axes.legend(
        handles, shortened(names, _LONGEST_NAME), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )


def intervals(panels: Mapping[str, pl.DataFrame], zero: bool = False) -> Draw:
    """A panel for each table of `name, value, low, high, strong`, with a row for each name."""

    def draw(canvas: "Canvas") -> None:
        names = list(dict.fromkeys(name for rows in panels.values() for name in rows["name"]))
        grid = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, rows) in zip(grid, panels.items(), strict=True):
            for name, value, low, high, strong in rows.select(
                "name", "value", "low", "high", "strong"
            ).rows():
                colour, at = BLUE if strong else GREY, names.index(name)
                if low is not None:
                    axes.plot([low, high], [at, at], color=colour, linewidth=2)
                axes.plot(value, at, "o", color=colour)
            if zero:
                axes.axvline(0, color=ORANGE, linewidth=1)
            axes.set_xlabel(title)
            axes.locator_params(axis="x", nbins=5 if len(panels) < 3 else 3)
        grid[0].set_yticks(range(len(names)), shortened(names, _LONGEST_NAME))
        grid[0].set_ylim(len(names) - 0.5, -0.5)

    return draw


def relevance(curves: Mapping[str, Sequence[Sequence[float]]]) -> Draw:
    """For each set of stories, the mean relevance of the nth sentence, while half of them have one."""

    def draw(canvas: "Canvas") -> None:
        axes, lines = _many_colours(canvas), []
        for stories in curves.values():
            length = min(int(np.median([len(story) for story in stories])), _SENTENCES_SHOWN)
            means = [np.mean([story[at] for story in stories if len(story) > at]) for at in range(length)]
            lines += axes.plot(range(1, length + 1), means, marker=".", markersize=4, linewidth=1.2)
        axes.set(xlabel="Sentence", ylabel="Relevance to the prompt")
        axes.locator_params(axis="x", integer=True)
        _legend(axes, lines, list(curves))

    return draw


def losses(history: pl.DataFrame) -> Draw:
    def draw(canvas: "Canvas") -> None:
        (left, right), lines = canvas.subplots(1, 2), {}
        for number, ((name,), runs) in enumerate(history.group_by("objective", maintain_order=True)):
            steps = runs.group_by("epoch", maintain_order=True).agg(
                pl.col("loss", "held_out_likelihood").mean()
            )
            trained, watched = steps.drop_nulls("loss"), steps.drop_nulls("held_out_likelihood")
            # Single tuples' losses are too spiky to read, so a long run is smoothed to about 100 points.
            smooth = trained["loss"].rolling_mean(max(len(trained) // 100, 1)).drop_nulls()
            colour = f"C{number}"
            (lines[str(name)],) = left.plot(
                trained["epoch"][-len(smooth) :], smooth / smooth[0], color=colour
            )
            right.plot(watched["epoch"], watched["held_out_likelihood"], marker="o", color=colour)
        left.set(xlabel="Epoch", ylabel="Training loss, relative to its start")
        right.set(xlabel="Epoch", ylabel="Held-out log-likelihood")
        right.locator_params(axis="x", integer=True)
        _legend(right, list(lines.values()), list(lines))

    return draw


def densities(rates: Mapping[str, np.ndarray], controls: Mapping[str, float]) -> Draw:
    def draw(canvas: "Canvas") -> None:
        axes, lines = _many_colours(canvas), []
        pooled = np.concatenate(list(rates.values()))
        grid = np.linspace(pooled.min() - 1.5 * pooled.std(), pooled.max() + 1.5 * pooled.std(), 200)
        for values in rates.values():
            lines += axes.plot(grid, stats.gaussian_kde(values)(grid))
        for value, style in zip(controls.values(), ("--", ":", "-."), strict=False):
            lines.append(axes.axvline(value, color="black", linestyle=style, linewidth=1))
        axes.set(xlabel="Transfer rate of a story", ylabel="Density", ylim=(0, None))
        _legend(axes, lines, [*rates, *controls])

    return draw
