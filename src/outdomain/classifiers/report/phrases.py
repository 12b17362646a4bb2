"""Figures and metrics, as sentences give them."""

from outdomain.classifiers.evaluation.cheap import Bounded
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.stats.intervals import Estimate, is_pooled
from outdomain.stats.metrics import METRICS, Metric
from outdomain.wording import counted, series


def flags(entry: Entry) -> str:
    """What must be said wherever the model's mean is shown."""
    runs, said = len(entry.runs), []
    if entry.collapsed:
        said.append("collapsed" if runs == 1 else f"collapsed in {entry.collapsed} of {runs} runs")
    if entry.missing:
        said.append(f"{entry.missing} of {runs + entry.missing} runs missing")
    return ", ".join(said)


def flagged(entry: Entry) -> str:
    return f"{entry.name} ({flags(entry)})" if flags(entry) else entry.name


def stem(board: Leaderboard) -> str:
    """The start of the names of a leaderboard's files."""
    return board.title.replace(" → ", "-to-")


def between(low: float, high: float) -> str:
    return f"{100 * low:z.1f} to {100 * high:z.1f}"


def interval(figure: Estimate | Bounded) -> str:
    bounds = figure.interval() if isinstance(figure, Estimate) else (figure.low, figure.high)
    return f"95% interval {between(*bounds)}"


def bounded(figure: Estimate) -> dict[str, float]:
    """In per cent, as a table's cell."""
    low, high = figure.interval()
    return {"value": 100 * figure.value, "low": 100 * low, "high": 100 * high}


def scored(share: float, metric: Metric) -> str:
    return f"{share:.1%} {METRICS[metric].name}"


def mean_of(board: Leaderboard, entry: Entry) -> str:
    """What a model's figure is a mean over, if it is one."""
    folds, seeds = (len({getattr(run, name) for run in entry.scored}) for name in ("fold", "seed"))
    counts = {"fold" if board.trained.settings.folds else "draw": folds, "seed": seeds}
    over, together = [counted(count, noun) for noun, count in counts.items() if count > 1], ""
    if folds > 1 and is_pooled(entry.scored, board.metric):
        together = f", with its {over.pop(0)} scored as one"
    return together + f", as a mean over {series(over)}" * bool(over)
