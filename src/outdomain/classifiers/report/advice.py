"""Why a model is recommended, what its figure is the figure of, and where it is."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from outdomain.classifiers.card import CARD
from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.report.phrases import between, flagged, interval, mean_of, scored
from outdomain.corpora.label_sets import class_sizes
from outdomain.files import OUTDATED
from outdomain.stats.metrics import METRICS, value
from outdomain.wording import counted, series

NOTICEABLE = 0.0005


def place(folder: Path) -> str:
    """As it is typed in the folder where the run was started."""
    whole, here = folder.resolve(), Path.cwd()
    path = str(whole.relative_to(here) if whole.is_relative_to(here) else whole)
    return "./" * path.startswith("-") + path


def shipped(board: Leaderboard) -> Path | None:
    """The folder of the model that is trained on every row, unless its job failed."""
    final = board.trained.files.final
    return final if final and (final / CARD).exists() and not (final / OUTDATED).exists() else None


def recommendation(board: Leaderboard, choice: Choice) -> Iterator[str]:
    entry, final, settings = choice.entry, shipped(board), board.trained.settings
    best = f"the best trained model {'over all folds' if choice.by_test else 'on development rows'}"
    best = best if choice.outright else f"within noise of {best}"
    yield f"Recommended: {flagged(entry)}" + f", {best}" * (len(board.learners) > 1) + "."
    new = board.tested.has_groups and not board.seen_groups
    rows = "later rows" if settings.kind == "temporal" else "held-out rows"
    where = ("later, " * (settings.kind == "temporal") + "unseen sources") if new else rows
    yield (
        f"Expect {scored(choice.expected.value, choice.metric)} on {where} ({interval(choice.expected)})"
        f"{mean_of(board, entry)}."
    )
    if choice.bias >= NOTICEABLE:
        own = entry.figures[choice.metric].value
        yield f"It scored {own:.1%}, of which {100 * choice.bias:.1f} points are the luck of being the best."
    if settings.kind == "temporal" and choice.by_test:  # earlier cut points leave less to learn from
        last = [run for run in entry.scored if run.fold == max(board.folds)] or entry.scored[-1:]
        yield f"After the latest cut it scored {fmean(value(run, choice.metric) for run in last):.1%}."
    if others := [m for m in board.metrics if METRICS[m].of_positive and m != choice.metric]:
        figures = series(
            f"{scored(entry.figures[m].value, m)} ({between(*entry.figures[m].interval())})" for m in others
        )
        yield f"For {board.objective.positive!r} it has {figures}."
    if final:
        yield f"`{place(final)}` was then trained on every row, so no row is left to test that copy on."
    elif saved := choice.run.files.folder:
        test, subject = choice.run.test, "It"
        if len(entry.runs) > 1:
            own_rows = f"{value(test, choice.metric):.1%} on its own {counted(len(test.rows), 'test row')}"
            subject = f"One of its {len(entry.runs)} runs, with {own_rows},"
        yield f"{subject} is saved in `{place(saved)}`."


def judged_by(board: Leaderboard) -> Iterator[str]:
    """Why this metric, unless the config names it."""
    goal, labels = board.objective, board.trained.documents["label"]
    name = METRICS[board.metric].name + f" for {goal.positive!r}" * METRICS[board.metric].of_positive
    if board.metric != goal.metric:
        yield f"No test row is {goal.positive!r}, so models are ranked by {name}."
    elif goal.chosen and not board.transfer:
        shares = {label: size / len(labels) for label, size in class_sizes(labels).items()}
        ends = dict.fromkeys(f"{end(shares.values()):.1%}" for end in (min, max))
        why = f"each class has {' to '.join(ends)} of the rows"
        if METRICS[board.metric].of_positive:
            why = f"it has {shares[str(goal.positive)]:.1%} of the rows"
        yield f"The metric is {name}, chosen from the class balance: {why}. `metric` sets another."
