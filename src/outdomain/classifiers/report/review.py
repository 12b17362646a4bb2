"""The trade between the accuracy of the answers that are kept and the share that is left to people."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Canvas

from outdomain.classifiers.deployment.confidence import cross_fitted
from outdomain.classifiers.deployment.review import Step, step_for, trade_off
from outdomain.classifiers.deployment.tested import LEAST_ROWS, tested_on
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.report.phrases import flagged, stem
from outdomain.report.parts import BLUE, GREY, ORANGE, Block, Figure, Table, table_of

_TARGETS = (0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_LEAST_KEPT = 0.03  # the accuracy of fewer rows is mostly noise


def _draw(canvas: Canvas, steps: list[Step], reached: dict[float, Step]) -> None:
    shown = [(1 - step.share, step.accuracy, step.least) for step in steps if step.share >= _LEAST_KEPT]
    axes, (left, accuracy, least) = canvas.subplots(), 100 * np.array(shown).T
    axes.plot(left, accuracy, color=BLUE, linewidth=2, label="On held-out rows", clip_on=False)
    axes.plot(left, least, color=GREY, linewidth=1, linestyle="--", label="What they vouch for")
    if reached:
        points = 100 * np.array([(1 - step.share, target) for target, step in reached.items()]).T
        axes.plot(*points, "o", color=ORANGE, markersize=5, label="Targets in the table", clip_on=False)
    axes.set(xlabel="Rows left to people, %", ylabel="Accuracy of the rest, %", xlim=(0, 100))
    axes.set_ylim(top=min(100, axes.get_ylim()[1]))
    axes.grid()
    canvas.legend(loc="outside upper center", ncols=3)


def section(board: Leaderboard, featured: Entry, seed: int) -> Iterator[Block]:
    if featured.is_baseline or not featured.runs[0].files.folder:
        return
    if len((tested := tested_on(board, featured, seed)).rows) < LEAST_ROWS:
        return
    steps, name = trade_off(tested, cross_fitted(tested)), f"{stem(board)}-review"
    found = {target: step_for(steps, target) for target in _TARGETS if target > steps[0].least}
    yield Figure(
        name,
        f"Leaving the least sure answers of {flagged(featured)} to people: {board.title}",
        partial(_draw, steps=steps, reached={target: step for target, step in found.items() if step}),
        "`outdomain predict --accuracy` marks the fewest rows at which the dashed line, a one-sided 90% "
        "bound, reaches your target.",
        (7.0, 3.2),
    )
    rows = [
        {
            "Target accuracy": f"{target:g}",
            "Left to people, %": 100 * (1 - step.share) if step else 100.0,
            "The rest were right, %": step and 100 * step.accuracy,
        }
        for target, step in found.items()
    ]
    if rows:
        caption = "On held-out rows. Where every row is left to people, the target cannot be met."
        yield Table(name, f"What each target costs: {board.title}", table_of(rows), caption, digits=1)
