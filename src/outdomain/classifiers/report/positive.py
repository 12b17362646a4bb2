"""The class that matters: its figures under each model, and the trade between precision and recall."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Canvas

from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.report import plots
from outdomain.classifiers.report.phrases import bounded, flagged, stem
from outdomain.report.labels import clipped
from outdomain.report.parts import BLUE, GREEN, GREY, ORANGE, RED, Block, Figure, Table, table_of
from outdomain.stats.intervals import is_pooled
from outdomain.stats.metrics import METRICS, Outcomes, joined

_COLOURS = (BLUE, ORANGE, GREEN, RED, GREY)
_RECALLS = np.linspace(0.0025, 1, 400)


def curve(runs: list[Outcomes]) -> np.ndarray:
    """The precision at each of `_RECALLS`, averaged as average precision is, which is the area under it."""
    from sklearn.metrics import precision_recall_curve

    sets = [[run] for run in runs]
    if is_pooled(runs, "average_precision"):
        sets = [[run for run in runs if run.seed == seed] for seed in {run.seed for run in runs}]
    curves = []
    for folds in sets:
        if (run := joined(folds)).has_positive:
            weights = np.concatenate([np.full(len(each.rows), 1 / len(each.rows)) for each in folds])
            precision, recall, _ = precision_recall_curve(run.is_positive, run.scores, sample_weight=weights)
            curves.append(precision[::-1][np.searchsorted(recall[::-1], _RECALLS - 1e-9)])
    return np.mean(curves, axis=0)


def _draw(canvas: Canvas, entries: list[Entry], share: float) -> None:
    axes = canvas.subplots()
    for entry, name, colour in zip(entries, plots.labels_of(entries), _COLOURS, strict=False):
        first = entry is entries[0]
        style: dict[str, Any] = {"color": colour, "zorder": 3 + first, "clip_on": False}
        label = f"{name}, {100 * entry.figures['average_precision'].value:.1f}"
        axes.plot(
            100 * _RECALLS, 100 * curve(entry.scored), linewidth=2 if first else 1, label=label, **style
        )
        own = (100 * entry.figures["recall"].value, 100 * entry.figures["precision"].value)
        axes.plot(*own, "o", markersize=6, markeredgecolor="white", **style)
    axes.axhline(100 * share, color="black", linewidth=0.8, linestyle=":", label="Guessing")
    axes.set(xlabel="Recall, %", ylabel="Precision, %", xlim=(0, 100), ylim=(0, 100))
    axes.grid()
    canvas.legend(loc="outside right upper", title="Average precision")


def section(board: Leaderboard, featured: Entry) -> Iterator[Block]:
    name, positive = stem(board), clipped(str(board.objective.positive), 60)
    entries = [featured, *(e for e in board.ranked if e is not featured and not e.is_baseline)]
    share = float(np.mean([np.mean(run.is_positive) for run in featured.scored]))
    yield Figure(
        f"{name}-precision-recall",
        f"Precision against recall for {positive!r}: {board.title}",
        partial(_draw, entries=entries, share=share),
        "A dot marks a model's own answers, and its curve what other thresholds would give."
        + f" These are the best {len(_COLOURS)} models." * (len(entries) > len(_COLOURS)),
        (7.5, 3.8),
    )
    rows = [
        {"Model": flagged(entry)}
        | {
            METRICS[metric].heading: bounded(found)
            for metric, found in entry.figures.items()
            if METRICS[metric].of_positive
        }
        for entry in board.ranked
    ]
    title = f"Figures for {positive!r}: {board.title}"
    yield Table(f"{name}-positive", title, table_of(rows), "In per cent, with 95% intervals.", digits=1)
