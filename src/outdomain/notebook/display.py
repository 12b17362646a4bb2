"""A comparison as HTML, for a notebook."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import get_args

import polars as pl

from outdomain.classifiers.objective import MetricName

_CELL = "text-align:left;padding:.25em .6em"


def _row(cells: Iterable[str], tag: str = "td") -> str:
    return "".join(["<tr>", *(f'<{tag} style="{_CELL}">{cell}</{tag}>' for cell in cells), "</tr>"])


def _scores(leaderboard: pl.DataFrame) -> Iterator[str]:
    rows = leaderboard.filter(pl.col("metric").is_in(get_args(MetricName)))
    for (task, test), board in rows.group_by("task", "test", maintain_order=True):
        metrics = board["metric"].unique(maintain_order=True).to_list()
        tested = f"Trained on {task} and tested on {test}" if task != test else f"Scores on {task}"
        yield f"<p>{escape(tested)}, in per cent, with 95% intervals:</p><table>"
        yield _row(["model", *(escape(metric.replace("_", " ")) for metric in metrics)], "th")
        for (model, recommended), own in board.group_by("model", "recommended", maintain_order=True):
            cells = {
                metric: f"{100 * value:.1f} ({100 * low:.1f} to {100 * high:.1f})"
                for metric, value, low, high in own.select("metric", "value", "low", "high")
                .drop_nulls()
                .rows()
            }
            name = f"<b>{escape(model)}</b> (recommended)" if recommended else escape(model)
            yield _row([name, *(cells.get(metric, "–") for metric in metrics)])
        yield "</table>"


def html(verdict: str, leaderboard: pl.DataFrame, report: str) -> str:
    """`verdict` is HTML already."""
    parts = [verdict, *_scores(leaderboard), f"<p>The full report is <code>{escape(report)}</code></p>"]
    # Jupyter would set whatever lies between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
