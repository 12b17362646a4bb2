"""The models' figures: within a leaderboard, and across the study."""

from collections.abc import Iterator, Mapping
from functools import partial
from statistics import fmean

import polars as pl

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.report import plots
from outdomain.classifiers.report.advice import NOTICEABLE
from outdomain.classifiers.report.phrases import flagged, flags, stem
from outdomain.classifiers.report.splits import titled
from outdomain.report.parts import P_VALUE, Block, Figure, Section, Table, percent, table_of
from outdomain.stats.intervals import ALPHA
from outdomain.stats.metrics import METRICS, Metric

_MOST_ACROSS = 5
_MARKS = {
    "*": "The best, or too close to it to tell.",
    "†": "A run gave nearly every row one answer.",
    "‡": "Some runs are missing.",
    "±": "How much its runs vary (the standard deviation).",
}


def leaderboard(board: Leaderboard) -> Iterator[Block]:
    name, metric = stem(board), METRICS[board.metric]
    yield Figure(
        f"{name}-intervals",
        f"{metric.heading}: {titled(board)}",
        partial(plots.intervals, board=board),
        "Intervals cover the draw of the test set and the seeds. Overlapping intervals do not make a tie: "
        "the paired tests in the table decide.",
        (7.5, 1.3 + 0.25 * len(board.entries)),
    )
    rows = [_standing(board, entry) for entry in board.ranked]
    rows += [{"Model": model, "Standing": "missing"} for model in board.missing]
    yield Table(
        f"{name}-leaderboard",
        f"Leaderboard: {board.title}",
        table_of(rows),
        f"In per cent, as means over runs. Low and high bound the 95% interval of {metric.name}, and Dev "
        "is its figure on development rows. p is that of a paired test against the leader, with Holm's "
        "correction for all pairs of models.",
        {"p": P_VALUE},
        digits=1,
    )
    if board.published:
        yield _beside_paper(board)
    if any(entry.without_leaks for entry in board.ranked):
        yield _with_and_without_leaks(board)
    yield _all_figures(board)


def _overall(board: Leaderboard) -> list[Metric]:
    return [metric for metric in board.metrics if not METRICS[metric].of_positive]


def _standing(board: Leaderboard, entry: Entry) -> dict[str, object]:
    p = board.ranking.p_values.get(entry.name)
    low, high = entry.figures[board.metric].interval()
    standing = ["leader" if p is None else "behind" if p < ALPHA else "within noise"]
    if entry.name in board.no_better_than_baseline:
        standing.append("not shown to beat majority")
    elif entry.name in board.no_better_than_guessing:
        standing.append("not shown to beat guessing")
    others = [metric for metric in _overall(board) if metric != board.metric]
    return {
        "Model": entry.name,
        METRICS[board.metric].heading: percent(entry.figures[board.metric].value),
        "Low": percent(low),
        "High": percent(high),
        **{METRICS[metric].heading: percent(entry.figures[metric].value) for metric in others},
        "Dev": percent(entry.dev),
        "p": p,
        "Standing": ", ".join(filter(None, [*standing, flags(entry)])),
        "Method": entry.method,
    }


def _beside_paper(board: Leaderboard) -> Table:
    rows = []
    for model, published in board.published.items():
        row: dict[str, object] = {"Model": model, "Paper": percent(published)}
        if entry := board.entries.get(model):
            ours = entry.with_leaks["accuracy"]  # a paper counts every test row
            low, high = ours.interval()
            row |= {
                "Model": flagged(entry),
                "Ours": percent(ours.value),
                "Low": percent(low),
                "High": percent(high),
                "Difference": percent(ours.value - published),
                "The paper's is": "below" if published < low else "above" if published > high else "within",
                "Our method": entry.method,
            }
        else:
            row["Our method"] = "missing" if model in board.missing else "not in this run"
        rows.append(row)
    return Table(
        f"{stem(board)}-paper",
        f"Beside the paper: {board.title}",
        table_of(sorted(rows, key=lambda row: "Ours" not in row)),
        "Accuracy in per cent, and where the paper's figure lies against our 95% interval.",
        {"Difference": "+.1f"},
        digits=1,
    )


def _with_and_without_leaks(board: Leaderboard) -> Table:
    rows = []
    for entry in board.ranked:
        row: dict[str, object] = {"Model": flagged(entry)}
        for metric in dict.fromkeys([board.metric, *_overall(board)]):
            name, clean = METRICS[metric].heading, entry.without_leaks.get(metric)
            row |= {
                name: percent(entry.with_leaks[metric].value),
                f"{name}, without": percent(clean.value if clean else None),
            }
        rows.append(row)
    return Table(
        f"{stem(board)}-leaks",
        f"With and without the leaked rows: {board.title}",
        table_of(rows),
        f"In per cent. {board.leaked:,} of {board.test_rows:,} test rows have a twin in training.",
        digits=1,
        folded=True,
    )


def _all_figures(board: Leaderboard) -> Table:
    rows, leader = [], board.ranked[0]
    for entry in board.ranked:
        figures = {METRICS[metric].heading: found for metric, found in entry.figures.items()}
        other, which = (entry.with_leaks, "with") if board.transfer else (entry.without_leaks, "without")
        figures |= {
            f"{METRICS[metric].heading}, {which} leaks": other[metric] for metric in other if board.leaked
        }
        bounded = {name: (found.value, *found.interval()) for name, found in figures.items()}
        if entry is not leader:
            gap = entry.figures[board.metric] - leader.figures[board.metric]
            bounded[f"{METRICS[board.metric].heading} less the leader's"] = (gap.value, *gap.gap_interval())
        rows += [
            {"Model": flagged(entry), "Figure": name, "Runs": len(entry.runs)}
            | dict(zip(("Value", "Low", "High"), map(percent, bounds), strict=True))
            for name, bounds in bounded.items()
        ]
    return Table(
        f"{stem(board)}-figures",
        f"Every figure with its interval: {board.title}",
        table_of(rows),
        "In per cent, with 95% intervals that are not corrected for the number of models.",
        digits=1,
        folded=True,
    )


def cost(board: Leaderboard) -> Iterator[Block]:
    """Models trained elsewhere have no known cost, and the baseline has none worth showing."""
    entries = [entry for entry in board.ranked if entry.runs[0].files.folder and not entry.is_baseline]
    if not entries:
        return
    heading = METRICS[board.metric].heading
    names, figures = [flagged(e) for e in entries], [100 * e.figures[board.metric].value for e in entries]
    spent = {
        "Seconds to train": [fmean(run.card.train_seconds for run in e.runs) for e in entries],
        "Seconds to predict 1,000 rows": [
            fmean(1000 * run.seconds / len(run.test.truth) for run in e.runs) for e in entries
        ],
    }
    name, title = f"{stem(board)}-cost", f"{heading} against cost: {board.title}"
    caveat = "With the time to parse or embed the rows, though models share that work. Loading is left out."
    if several := len(entries) > 1:
        yield Figure(
            name,
            title,
            partial(plots.costs, names=plots.labels_of(entries), figures=figures, spent=spent),
            f"Blue marks a model that costs less than every better one. {caveat}",
            (7.5, 0.9 + 0.25 * len(entries)),
        )
    rows = pl.DataFrame({"Model": names, heading: figures, **spent})
    yield Table(name, f"Costs: {board.title}", rows, caveat, {heading: ".1f"}, digits=3, folded=several)


def _cell(board: Leaderboard, model: str) -> str | None:
    if model not in board.entries:
        return "missing" if model in board.missing else None
    entry = board.entries[model]
    level = len(board.entries) > 1 and model not in board.ranking.behind
    spread = "" if (deviation := entry.spread(board.metric)) is None else f" ±{100 * deviation:.1f}"
    marks = "*" * level + "†" * bool(entry.collapsed) + "‡" * bool(entry.missing)
    return f"{100 * entry.figures[board.metric].value:.1f}{spread} {marks}".strip()


def grid(boards: list[Leaderboard], choices: Mapping[str, Choice | None]) -> Table:
    """Models by leaderboards, or the other way round if that is the narrower."""
    models = list(dict.fromkeys(model for board in boards for model in board.expected))
    names = {board: METRICS[board.metric].name for board in boards if board.entries}
    mixed = len(set(names.values())) > 1
    name = "figure" if mixed else next(iter(names.values()), "accuracy")
    titles = [board.title + (f" ({names[board]})" if mixed and board in names else "") for board in boards]
    cells = [[_cell(board, model) for model in models] for board in boards]
    used = "".join(filter(None, (cell for column in cells for cell in column)))
    marks = [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used]
    key = " ".join([f"Mean test {name}, in per cent.", *marks])
    if any(choice and choice.bias >= NOTICEABLE for choice in choices.values()):
        key += " A verdict's score can be lower, since it leaves out the luck of being the best."
    corner, down, across = "Model", models, titles
    if len(boards) > max(len(models), _MOST_ACROSS):
        corner, down, across, cells = "Task", titles, models, [*map(list, zip(*cells, strict=True))]
    rows = pl.DataFrame({corner + ":" * (corner in across): down, **dict(zip(across, cells, strict=True))})
    return Table("results", f"The {name} of each model on each task", rows.cast(pl.String), key)


def methods(boards: list[Leaderboard]) -> list[tuple[str, str]]:
    """Each model's name with its method, which names the vectors or checkpoint that it used."""
    return list(dict.fromkeys((e.name, e.method) for board in boards for e in board.entries.values()))


def transfer(boards: list[Leaderboard], choices: Mapping[str, Choice | None]) -> Iterator[Table]:
    """Train by test, for each training task's recommended model."""
    involved = {task.name for c in boards if c.transfer for task in (c.trained, c.tested)}
    rows = []
    for task, choice in choices.items():
        if task in involved and choice:
            name = choice.entry.name
            entries = {c.tested.name: c.entries.get(name) for c in boards if c.trained.name == task}
            cells = {
                f"→ {test}": percent(e.figures[choice.metric].value)
                if e and choice.metric in e.figures
                else None
                for test, e in entries.items()
            }
            said = [
                f"{test}: {flags(e) if e else 'missing'}" for test, e in entries.items() if not e or flags(e)
            ]
            rows.append({"Trained on": task, "Model": name, **cells, "Flags": "; ".join(said) or None})
    if rows:
        frame = table_of(rows)
        tests = [f"→ {task}" for task in choices if f"→ {task}" in frame.columns]
        yield Table(
            "transfer",
            "Transfer: trained on one task, tested on another",
            frame.select("Trained on", "Model", *tests, *({"Flags"} & set(frame.columns))),
            "Each training task's recommended model, on its metric, in per cent. The others are above.",
            digits=1,
            shaded=tests,
        )


def overview(boards: list[Leaderboard], choices: Mapping[str, Choice | None]) -> Section:
    used = pl.DataFrame(methods(boards), {"Model": pl.String, "Method": pl.String}, orient="row")
    return Section(
        "Results",
        [
            grid(boards, choices),
            Table("methods", "What each model is", used, folded=True),
            *transfer(boards, choices),
        ],
    )
