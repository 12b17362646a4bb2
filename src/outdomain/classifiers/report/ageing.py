"""A split by time: what it held out, and how a model does as it ages."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from matplotlib.figure import Figure as Canvas

from outdomain.classifiers.evaluation.ageing import by_age, cut_points
from outdomain.classifiers.evaluation.cheap import Bounded
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.probe import Probe
from outdomain.classifiers.report.phrases import flagged, interval, scored, stem
from outdomain.classifiers.report.sources import CHEAP
from outdomain.report.labels import clipped
from outdomain.report.parts import BLUE, ORANGE, Block, Figure, Table, percent, table_of
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import METRICS
from outdomain.wording import counted, series

_UNITS = {"years": 365.25, "months": 30.44, "days": 1, "hours": 1 / 24, "minutes": 1 / 1440}


def _unit(days: float) -> str:
    return next((name for name, length in _UNITS.items() if days >= 2 * length), "minutes")


def _dates(board: Leaderboard, dates: Sequence[datetime]) -> list[str]:
    """With no more precision than the corpus has."""
    times = board.documents["time"].drop_nulls()
    forms = {"1y": "%Y", "1mo": "%Y-%m", "1d": "%Y-%m-%d"}
    form = next((form for step, form in forms.items() if (times.dt.truncate(step) == times).all()), None)
    if form is None:
        form = "%Y-%m-%d" if (max(dates) - min(dates)).days > 30 else "%Y-%m-%d %H:%M"
    return [date.strftime(form) for date in dates]


def span(board: Leaderboard) -> str:
    """The dates of the test rows."""
    tested = board.test_documents["time"].sort()
    first, last = _dates(board, [tested[0], tested[-1]])
    return f"of {first}" if first == last else f"from {first} to {last}"


def held_out(board: Leaderboard) -> str:
    ends = _dates(board, sorted(cut_points(board).values()))
    turn = "in turn on the rows up to" if len(ends) > 1 else "on the rows up to"
    column = f" by `{name}`" if (name := board.tested.reading.time_column) else ""
    return (
        f"Later rows were held out{column}: models were trained {turn} {series(ends)}, and tested on what "
        f"followed ({counted(len(board.test_documents), 'row')} {span(board)})."
    )


def lasting(days: float) -> str:
    return f"{days / _UNITS[_unit(days)]:.0f} {_unit(days)}"


def ageing(probe: Probe) -> Iterator[str]:
    if found := probe.ageing:
        (young, fresh), (old, stale) = found.figures[0], found.figures[-1]
        unit, change = _unit(old), found.change
        doubt = interval(change) if change.high - change.low < 2 else "on too few sources for an interval"
        yield (
            f"On the latest rows, {CHEAP} has {scored(fresh.value, probe.metric)} at an age of "
            f"{young / _UNITS[unit]:.1f} {unit}, and {stale.value:.1%} at {old / _UNITS[unit]:.1f} {unit}: a "
            f"change of {100 * change.value:+z.1f} points ({doubt})."
        )


def _draw(canvas: Canvas, panels: dict[str, list[tuple[float, Bounded]]], heading: str) -> None:
    row = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, colour, (title, points) in zip(row, (BLUE, ORANGE), panels.items(), strict=False):
        unit = _unit(points[-1][0])
        ages = [days / _UNITS[unit] for days, _ in points]
        axes.plot(ages, [100 * figure.value for _, figure in points], "o-", color=colour, markersize=5.5)
        for age, (_, figure) in zip(ages, points, strict=True):
            if figure.high - figure.low < 1:
                axes.vlines(age, 100 * figure.low, 100 * figure.high, color=colour, linewidth=1.2)
        axes.set(xlabel=f"Age of the model, in {unit}", xlim=(0, 1.08 * ages[-1] or 1))
        axes.set_title(title, fontsize="medium")
        axes.grid(axis="y")
    row[0].set_ylabel(f"{heading}, %")


def section(board: Leaderboard, featured: Entry) -> Iterator[Block]:
    heading, bands, probe = METRICS[board.metric].heading, by_age(board, featured), board.trained.probe
    panels = {
        f"{clipped(featured.name, 16)}, on the rows after each cut": [
            (b.days, Bounded.of(b.figure)) for b in bands
        ]
    }
    caption = (
        "A model's age is the time from the last row that it learned from to the row that it is tested on."
    )
    if probe and probe.ageing and probe.metric == board.metric:
        panels["A cheap model from each cut, on the latest rows"] = probe.ageing.figures
        caption += (
            " On the left, older models meet other rows. On the right only the age differs: TF-IDF with a "
            f"linear SVM learns from the {counted(probe.ageing.trained, 'row')} before each cut."
        )
    if panels := {title: points for title, points in panels.items() if points}:
        name, title = f"{stem(board)}-age", f"{heading} against the model's age: {board.title}"
        caption += " Bars are 95% intervals; too few sources give none."
        yield Figure(name, title, partial(_draw, panels=panels, heading=heading), caption, (7.5, 3.2))
        rows = [
            {"Series": series, "Age in days": days, heading: percent(figure.value)}
            | {"Low": percent(figure.low), "High": percent(figure.high)}
            for series, points in panels.items()
            for days, figure in points
        ]
        yield Table(name, f"{title}, in figures", table_of(rows), "In per cent.", digits=1, folded=True)
    yield _cuts(board, featured)


def _cuts(board: Leaderboard, featured: Entry) -> Table:
    heading, rows = METRICS[board.metric].heading, []
    for fold, cut in cut_points(board).items():
        times = board.documents["time"].gather(board.folds[fold].test.rows).sort()
        runs = [run for run in featured.scored if run.fold == fold]
        dates = zip(
            ("Trained up to", "Tested from", "To"), _dates(board, [cut, times[0], times[-1]]), strict=True
        )
        figure = estimate(runs, board.metric, board.units).value if runs else None
        rows.append({**dict(dates), "Test rows": len(times), heading: percent(figure)})
    title = f"Each cut point under {flagged(featured)}: {board.title}"
    return Table(f"{stem(board)}-cuts", title, table_of(rows), "In per cent, as means over seeds.", digits=1)
