"""The classification study's figures. Each function draws on an empty matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import NullLocator
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.optimism import Optimism
from outdomain.classifiers.report.phrases import flagged
from outdomain.report.labels import shortened
from outdomain.report.parts import BLUE, GREEN, GREY, ORANGE
from outdomain.stats.metrics import METRICS

FEW_CLASSES, MOST_CLASSES, LONGEST_NAME = 12, 40, 32  # as much as a sheet of paper holds
_AXIS = "%, with its 95% interval"


def labels_of(entries: Sequence[Entry]) -> list[str]:
    """Models' names for an axis. A long name is cut short, but never its flags."""
    names = shortened((entry.name for entry in entries), 28)
    return [name + flagged(e).removeprefix(e.name) for name, e in zip(names, entries, strict=True)]


def _ranges(axes: Axes, rows: Mapping[float, tuple[float, float, float]], colour: str, label: str) -> None:
    """Shares from 0 to 1, as (value, low, high) at each height, drawn in per cent."""
    if rows:
        middle, low, high = 100 * np.array(list(rows.values())).T
        axes.hlines(list(rows), low, high, color=colour, linewidth=1.8)
        axes.plot(middle, list(rows), "o", color=colour, markersize=5.5, label=label, clip_on=False)


def finish_rows(canvas: Canvas, axes: Axes, names: Sequence[str], label: str) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, -0.5), min(high, 100.5))
    axes.set_xlabel(label)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    canvas.legend(loc="outside upper center", ncols=3)


def intervals(canvas: Canvas, board: Leaderboard) -> None:
    axes, entries = canvas.subplots(), board.ranked
    level = {board.ranking.leader, *board.ranking.level}
    for is_level, colour, label in ((True, BLUE, "Leader, or within noise of it"), (False, GREY, "Behind")):
        chosen = {y: e.figures[board.metric] for y, e in enumerate(entries) if (e.name in level) == is_level}
        _ranges(axes, {y: (found.value, *found.interval()) for y, found in chosen.items()}, colour, label)
    other = [e.with_leaks if board.transfer and board.leaked else e.without_leaks for e in entries]
    leaks = {y: figures[board.metric].value for y, figures in enumerate(other) if figures}
    published = board.published if board.metric == "accuracy" else {}
    papers = {y: published[e.name] for y, e in enumerate(entries) if e.name in published}
    for marks, shape, colour, label in (
        (leaks, "|", GREEN, "With leaked rows" if board.transfer else "Without leaked rows"),
        (papers, "D", ORANGE, "Paper"),
    ):
        if marks:
            style: dict[str, Any] = (
                {"markersize": 10, "markeredgewidth": 1.6} if shape == "|" else {"markersize": 4.5}
            )
            axes.plot(
                [100 * share for share in marks.values()],
                list(marks),
                shape,
                color=colour,
                label=label,
                **style,
            )
    axes.axvline(
        100 * board.baseline.value, color="black", linewidth=0.8, linestyle=":", label="Majority class"
    )
    figures = (entry.figures[board.metric].value for entry in entries)
    names = [f"{name}, {figure:.1%}" for name, figure in zip(labels_of(entries), figures, strict=True)]
    finish_rows(canvas, axes, names, f"{METRICS[board.metric].heading}, {_AXIS}")


def optimism(canvas: Canvas, found: Mapping[str, Optimism]) -> None:
    axes = canvas.subplots()
    gaps = [each.gaps[str(each.honest)][each.metric] for each in found.values()]
    for shift, colour, label, figures in (
        (-0.13, ORANGE, "Shuffled split", [gap.shuffled for gap in gaps]),
        (0.13, BLUE, "Honest split", [gap.honest for gap in gaps]),
    ):
        _ranges(axes, {y + shift: (f.value, f.low, f.high) for y, f in enumerate(figures)}, colour, label)
    metrics = " or ".join(dict.fromkeys(METRICS[each.metric].heading for each in found.values()))
    finish_rows(canvas, axes, list(found), f"{metrics}, {_AXIS}")


def costs(
    canvas: Canvas, names: Sequence[str], figures: Sequence[float], spent: Mapping[str, Sequence[float]]
) -> None:
    """A panel for each kind of cost. Models are rows, best first, so that no two labels can collide."""
    labels = [f"{name}, {share:.1f}%" for name, share in zip(names, figures, strict=True)]
    for axes, (title, seconds) in zip(
        canvas.subplots(1, len(spent), sharey=True), spent.items(), strict=True
    ):
        shown = np.maximum(seconds, 1e-3)
        unbeaten = shown <= np.minimum.accumulate(shown)
        for chosen, colour in ((unbeaten, BLUE), (~unbeaten, GREY)):
            axes.plot(shown[chosen], np.flatnonzero(chosen), "o", color=colour, markersize=5.5)
        axes.plot(shown[unbeaten], np.flatnonzero(unbeaten), color=BLUE, linewidth=0.8)
        powers = np.arange(np.floor(np.log10(shown.min())), np.floor(np.log10(shown.max())) + 2)
        axes.set(
            xscale="log",
            xlabel=title,
            xlim=10 ** (powers[[0, -1]] + [-0.1, 0.1]),
            ylim=(len(names) - 0.4, -0.6),
        )
        axes.set_xticks(10**powers, [f"{10**power:g}" for power in powers])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_yticks(range(len(names)), labels)
        axes.tick_params(axis="y", length=0)
        axes.grid()


def errors_of(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The true class, the predicted class and the rows of each cell off a confusion matrix's diagonal."""
    truth, predicted, rows = sparse.find(matrix)
    wrong = truth != predicted
    return truth[wrong], predicted[wrong], rows[wrong]


def few_confusions(canvas: Canvas, matrix: sparse.csr_array, classes: Sequence[str]) -> None:
    matrix = matrix.toarray()
    axes, names = canvas.subplots(), shortened(classes, LONGEST_NAME)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(matrix > 0):
        count, colour = matrix[row, column], "white" if shares[row, column] > 0.6 else "black"
        shown = f"{count:,.0f}" if count >= 10 else f"{round(count, 1):g}"
        axes.text(column + 0.5, row + 0.5, shown, ha="center", va="center", color=colour)
    slanted: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 7 else {}
    )
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **slanted)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="Predicted", ylabel="True class", ylim=(len(names), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def many_confusions(canvas: Canvas, matrix: sparse.csr_array, classes: Sequence[str]) -> None:
    """Errors only, with the classes that are taken for each other side by side."""
    per_row, (truth, predicted, rows) = 100 / np.maximum(matrix.sum(axis=1), 1e-9), errors_of(matrix)
    recall = matrix.diagonal() * per_row
    errors = sparse.csr_array((rows * per_row[truth], (truth, predicted)), matrix.shape)
    pairs = np.column_stack([truth, predicted])[np.argsort(-rows, kind="stable")]
    kept = np.array([*dict.fromkeys([*pairs.ravel(), *range(len(classes))])][:MOST_CLASSES])
    mutual = (errors + errors.T)[kept][:, kept].toarray()
    order = kept[leaves_list(linkage(squareform(1 / (1 + mutual), checks=False), "average"))]
    shares, places = errors[order][:, order].toarray(), np.arange(len(order))

    axes = canvas.subplots()
    tint = PowerNorm(0.6, vmin=0, vmax=max(shares.max(), 1))
    image = axes.imshow(
        np.ma.masked_equal(shares, 0), cmap="OrRd", norm=tint, interpolation="none", aspect="auto"
    )
    axes.plot(places[[0, -1]], places[[0, -1]], color=GREY, linewidth=0.5)
    for lines in (axes.hlines, axes.vlines):
        lines(places[::5] - 0.5, -0.5, len(order) - 0.5, color="#e3e6ea", linewidth=0.5)
    names = shortened([classes[number] for number in order], LONGEST_NAME)
    names = [f"{names[at]} ({recall[order[at]]:.0f}%) {at + 1:02}" for at in places]
    axes.set_yticks(places, names, fontsize=8)
    axes.set_xticks(places, [f"{place + 1:02}" for place in places], fontsize=7.5, rotation=90)
    axes.set(xlabel="Predicted class, by its number", ylabel="True class, its recall and its number")
    axes.tick_params(length=0)
    canvas.colorbar(
        image, ax=axes, location="top", shrink=0.7, aspect=40, pad=0.01, label="% of the true class's rows"
    )
