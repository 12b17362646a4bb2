"""A task's verdict: five plain lines, for someone who has ten seconds."""

import shlex
from collections.abc import Sequence

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.sources import fails_to_carry_over, spread
from outdomain.classifiers.report import ageing
from outdomain.classifiers.report.advice import place, shipped
from outdomain.classifiers.report.doubts import doubts
from outdomain.classifiers.report.findings import findings
from outdomain.classifiers.report.phrases import rough, scored
from outdomain.classifiers.report.splits import groups_tested
from outdomain.classifiers.report.terms import TERMS
from outdomain.report.labels import clipped
from outdomain.report.parts import Note, Section
from outdomain.stats.metrics import METRICS
from outdomain.wording import counted, series

_LEAST_GAIN = 0.05  # over guessing, if no test shows it
_MOST_TASKS = 2  # that a verdict names beside its own
_ROWS = {
    "grouped": "{} set aside at random",
    "shuffled": "{} set aside at random",
    "given": "the given test set of {}",
    "ordered": "{} set aside in the data's order",
}


def judged(board: Leaderboard, choice: Choice | None, onward: Sequence[Leaderboard] = ()) -> Section:
    """Its verdict and findings. `onward` test the same models on other tasks, and have findings only."""
    title = f"Tested on {board.tested.name}" if board.transfer else board.title
    if not board.entries:
        broken = [task.name for task in (board.trained, board.tested) if not task.ready]
        cause = f"'{broken[0]}' could not be read or split" if broken else "no model finished"
        notes = [Note(f"Missing: there is no result, because {cause}.", "warning")]
        return (
            Section(title, findings=notes)
            if board.transfer
            else Section(title, verdicts=notes, gist="No result")
        )
    choice = None if board.transfer else choice
    found = doubts(board, choice)
    below = findings(board, choice, found)
    if board.transfer:
        return Section(title, findings=below)
    entry, doubt = choice.entry if choice else board.ranked[0], "None of the checks found a fault."
    lines = [
        Note(_use(board, choice, entry), label="Use"),
        Note(_score(board, choice, entry), label="Score"),
        Note(" ".join([_new_source(board, choice, entry), *_other_tasks(entry, onward)]), label="New source"),
        Note(found[0].plainly or found[0].text, "warning", label="Doubt")
        if found
        else Note(doubt, label="Doubt"),
    ]
    if folder := choice and (shipped(board) or choice.run.files.folder):
        command = shlex.join(["outdomain", "check", place(folder), "FILE"])
        lines.append(Note("Before you trust it on a new file:", label="Next", command=command))
    figure = choice.expected if choice else entry.figures[board.metric]
    gist = f"{entry.name}, {scored(figure.value, board.metric)}"
    gist += f"; {counted(len(found), 'warning')}" * bool(found)
    return Section(title, verdicts=lines, findings=below, terms=TERMS, gist=gist)


def _use(board: Leaderboard, choice: Choice | None, entry: Entry) -> str:
    if not choice or not choice.run.files.folder:
        return f"{entry.name} leads. Its answers were made elsewhere, so no model is saved here."
    if final := shipped(board):
        where = f"saved in `{place(final)}`"
    else:
        where = f"saved in `{place(choice.run.files.folder)}`, trained on part of the rows"
    unproven = entry.is_baseline or entry.name in (
        *board.no_better_than_baseline,
        *board.no_better_than_guessing,
    )
    if fails_to_carry_over(board, choice):
        return f"{entry.name}, but only on sources that it was trained on. It is {where}."
    if unproven and choice.expected.value < board.chance(entry) + _LEAST_GAIN:
        return f"None yet: no model is shown to beat guessing. The best, {entry.name}, is {where}."
    rivals = len(board.learners)
    return entry.name + f", chosen from {rivals} trained models" * (rivals > 1) + f", {where}."


def _unseen_text(board: Leaderboard) -> str:
    task, rows = board.tested, counted(len(board.test_documents), "row")
    is_dated = task.settings.kind == "temporal"
    if task.has_groups and not board.seen_groups:
        return "later rows of " * is_dated + f"unseen sources ({groups_tested(board)[1]})"
    rows = f"later rows, {ageing.span(board)}" if is_dated else _ROWS[task.settings.kind].format(rows)
    return rows + ", from sources that it had seen" * task.has_groups


def _score(board: Leaderboard, choice: Choice | None, entry: Entry) -> str:
    figure = choice.expected if choice else entry.figures[board.metric]
    said = scored(figure.value, board.metric)
    if METRICS[board.metric].of_positive:
        said += f" for {clipped(str(board.objective.positive), 40)!r}"
    # Beside the range for a new source, a second range would only confuse.
    if (board.seen_groups or not board.tested.has_groups) and not figure.has_one_unit:
        said += f" (likely {rough(*figure.interval())})"
    return f"{said} on {_unseen_text(board)}; guessing gets {board.chance(entry):.0%}."


def _new_source(board: Leaderboard, choice: Choice | None, entry: Entry) -> str:
    if not board.tested.has_groups:
        columns = board.tested.reading.likely_groups
        remedy = f"set `group: {columns[0]}`" if columns else "name a column of sources as `group`"
        return f"Not measured, and may be lower. To find out, {remedy}."
    found = spread(board, entry, choice.bias if choice else 0)
    if found.range:
        return f"Expect {rough(*found.range)} {METRICS[found.metric].name}, 9 times in 10."
    if board.seen_groups:
        return "Not measured, since the tested sources were also trained on. It may be lower."
    figure = choice.expected if choice else entry.figures[board.metric]
    mean = "" if figure.has_one_unit else f"On average, likely {rough(*figure.interval())}. "
    return f"{mean}A range for a single one takes two tested sources of {found.large}."


def _other_tasks(entry: Entry, onward: Sequence[Leaderboard]) -> list[str]:
    """The lowest figures of the model, where it is tested on other tasks."""
    tested = sorted(
        (board.entries[entry.name].figures[board.metric].value, board.tested.name, board.metric)
        for board in onward
        if entry.name in board.entries and board.leaked < board.test_rows
    )
    figures = series(f"{scored(value, metric)} on {name}" for value, name, metric in tested[:_MOST_TASKS])
    lowest = f", the lowest of {len(tested)} other tasks" * (len(tested) > _MOST_TASKS)
    return [f"It has {figures}{lowest}."] if tested else []
