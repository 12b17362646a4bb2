"""How a model does from source to source: in the verdict, and in the report's section."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from matplotlib.figure import Figure as Canvas

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.probe import LABELLED, LEAST_TESTED, Probe
from outdomain.classifiers.evaluation.sources import Spread, by_source, spread
from outdomain.classifiers.report import plots
from outdomain.classifiers.report.phrases import between, flagged, interval, scored, stem
from outdomain.report.labels import clipped, shortened
from outdomain.report.parts import BLUE, GREY, ORANGE, Block, Figure, Note, Table, percent, table_of
from outdomain.stats.metrics import METRICS
from outdomain.wording import counted, series

CHEAP = "a cheap model (TF-IDF with a linear SVM)"
_SMALL_LOSS = 0.01
_MOSTLY = 2 / 3
_MOST_DRAWN = 40


def next_source(board: Leaderboard, choice: Choice) -> Iterator[Note]:
    found = spread(board, choice.entry, choice.bias)
    if found.range:
        large = f" of {found.large}" * (len(found.sources) < board.test_documents["group"].n_unique())
        ranges = f"{between(*found.range)}% {METRICS[found.metric].name}"
        if found.metric == "macro_f1" and (
            plain := spread(board, choice.entry, choice.bias, "accuracy").range
        ):
            ranges += f" ({between(*plain)}% accuracy)"
        yield Note(
            f"On one new source, expect {ranges}: a 90% range, from {found.unseen:,} held-out "
            f"sources{large}.",
            label="Sources",
        )
    elif not board.seen_groups:
        yield Note(
            f"A range for one new source takes two held-out sources of {found.large}.", label="Sources"
        )
    if len(found.sources) > 1:
        name, worst, _ = found.sources.row(0)
        middle, best = np.quantile(found.sources["value"].to_numpy(), [0.5, 1])
        yield Note(
            f"The worst source is {clipped(name, 60)!r}, with {worst:.1%}. The median is {middle:.1%}, "
            f"and the best {best:.1%}.",
            quotes=True,
        )


def loss(probe: Probe) -> Iterator[str]:
    if not (found := probe.loss):
        return
    gap = f"a loss of {100 * found.gap.value:.1f} points ({interval(found.gap)})"
    gap = gap if found.gap.value > 0 else "it loses nothing"
    yield (
        f"On the same rows, {CHEAP} has {scored(found.seen.value, probe.metric)} if it has seen their "
        f"sources and {found.unseen.value:.1%} if not: {gap}."
    )
    if (part := found.from_shares) is not None and found.gap.value > max(_SMALL_LOSS, -2 * found.gap.low):
        if part >= _MOSTLY:
            yield f"The loss comes mostly from other class shares (about {round(part, 1):.0%} of it)."
        elif part <= 1 - _MOSTLY:
            yield f"The loss comes mostly from other text (about {round(1 - part, 1):.0%} of it)."
        else:
            yield "The loss comes about as much from other class shares as from other text."


def labelling(probe: Probe) -> Iterator[str]:
    if probe.gains:
        rows = series(f"{each.rows:,}" for each in probe.gains)
        gains = series(f"{100 * each.gain.value:+z.1f}" for each in probe.gains)
        whose = "that model" if probe.loss or probe.ageing else CHEAP
        yield f"Labelling {rows} rows of a new source gave {whose} {gains} points on its other rows."


def _draw(canvas: Canvas, found: Spread, mean: float | None) -> None:
    axes, count = canvas.subplots(), len(found.sources)
    values = 100 * found.sources["value"].to_numpy()
    if found.range:
        low, high = 100 * np.array(found.range)
        axes.axvspan(low, high, color=BLUE, alpha=0.1, linewidth=0, label="90% range for one new source")
    if mean is not None:
        axes.axvline(100 * mean, color=GREY, linewidth=1, label="Overall")
    size = 5.5 if count <= _MOST_DRAWN else 2
    axes.plot(values[1:], range(1, count), "o", color=BLUE, markersize=size, clip_on=False)
    axes.plot(values[0], 0, "o", color=ORANGE, markersize=5.5, label="Worst", clip_on=False)
    names = shortened(found.sources["group"] if count <= _MOST_DRAWN else [], 36)
    names = [f"{name} ({rows:,})" for name, rows in zip(names, found.sources["n"], strict=False)]
    plots.finish_rows(canvas, axes, names, f"{METRICS[found.metric].heading}, %")
    if count > _MOST_DRAWN:
        axes.set(ylim=(1.02 * count, -0.02 * count), ylabel=f"{count:,} sources, worst first")
    else:
        axes.grid(axis="y", linestyle=":")


def section(board: Leaderboard, featured: Entry, bias: float) -> Iterator[Block]:
    found, name = spread(board, featured, bias), f"{stem(board)}-sources"
    heading = METRICS[found.metric].heading
    if (count := len(found.sources)) > 1:
        yield Figure(
            name,
            f"{heading} of {flagged(featured)} on each source: {board.title}",
            partial(_draw, found=found, mean=featured.figures[found.metric].value),
            f"Sources that are tested on {found.large}."
            + " Their rows are in brackets." * (count <= _MOST_DRAWN),
            (7.5, 1.3 + 0.22 * count if count <= _MOST_DRAWN else 3.5),
            quotes=True,
        )
    table = by_source(board, featured, found.metric).sort(
        ~pl.col("group").is_in(found.sources["group"].to_list()), "value", "group", nulls_last=True
    )
    table = table.select("group", Rows="n", Seen=pl.col("group").is_in(board.seen_groups))
    entries = [featured, *(entry for entry in board.ranked if entry is not featured)]
    # A model may have the name of another column.
    models = [flagged(e) + ":" * (flagged(e) in (*table.columns, "Source")) for e in entries]
    for model, entry in zip(models, entries, strict=True):
        own = by_source(board, entry, found.metric).select(
            "group", (100 * pl.col("value")).alias(f"={model}")
        )
        table = table.join(own, "group", "left", maintain_order="left")
    seen = [pl.col("Seen").replace_strict({True: "yes", False: "no"})] if board.seen_groups else []
    yield Table(
        name,
        f"{heading} of each model on each source: {board.title}",
        table.select(pl.col("group").alias("Source"), "Rows", *seen, **{m: f"={m}" for m in models}),
        f"In per cent, as means over seeds, with {featured.name}'s worst first and sources that are "
        "too small last. `groups.parquet` has every metric.",
        quotes=True,
        shaded=models,
        digits=1,
        shown=_MOST_DRAWN,
    )
    if probe := board.trained.probe:
        yield from _probed(board, probe)


def _probed(board: Leaderboard, probe: Probe) -> Iterator[Table]:
    about = (
        f"{METRICS[probe.metric].heading} in per cent, with 95% intervals, of {CHEAP} that is trained "
        f"on about {counted(probe.trained, 'row')}."
    )
    if found := probe.loss:
        figures = {"Seen sources": found.seen, "Unseen sources": found.unseen, "Loss": found.gap}
        rows = [
            {
                "Figure": name,
                "Value": percent(each.value),
                "Low": percent(each.low),
                "High": percent(each.high),
            }
            for name, each in figures.items()
        ]
        if found.from_shares is not None and found.gap.value > 0:
            parts = {"other class shares": found.from_shares, "other text": 1 - found.from_shares}
            rows += [
                {"Figure": f"Loss from {n}", "Value": percent(p * found.gap.value)} for n, p in parts.items()
            ]
        caption = (
            f"{about} Both figures are of the same test rows. The loss from other text is what is left "
            "once both models are told each source's class shares."
        )
        title = f"Seen and unseen sources: {board.title}"
        yield Table(f"{stem(board)}-seen", title, table_of(rows), caption, digits=1)
    if probe.gains:
        gains = [
            {
                "Rows labelled": each.rows,
                "Sources tried": each.sources,
                "Before": percent(each.before),
                "After": percent(each.before + each.gain.value),
                "Gain": percent(each.gain.value),
                "Low": percent(each.gain.low),
                "High": percent(each.gain.high),
            }
            for each in probe.gains
        ]
        caption = f"{about} The labelled rows join its training rows, and the source's other rows are tested."
        if untried := LABELLED[len(gains) :]:
            caption += (
                f" No held-out source has the {untried[0] + LEAST_TESTED} rows needed to try {untried[0]}."
            )
        title = f"What labelling some rows of a new source buys: {board.title}"
        yield Table(f"{stem(board)}-labelling", title, table_of(gains), caption, {"Gain": "+z.1f"}, digits=1)
