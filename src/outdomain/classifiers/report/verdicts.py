"""A task's verdict: five plain lines, for someone who has ten seconds."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.sources import Spread, fails_to_carry_over, spread
from outdomain.classifiers.report import ageing
from outdomain.classifiers.report.advice import place, shipped
from outdomain.classifiers.report.doubts import Case, Doubt, doubts
from outdomain.classifiers.report.findings import findings
from outdomain.classifiers.report.phrases import scored
from outdomain.classifiers.report.splits import groups_tested
from outdomain.classifiers.report.terms import GUESSING, MULTI_LABEL_TERMS, TERMS
from outdomain.report.labels import clipped
from outdomain.report.parts import Note, Section
from outdomain.stats.metrics import METRICS
from outdomain.wording import rough

_LEAST_GAIN = 0.05  # over guessing, if no test shows it
_FEW_SOURCES = 10
_VAGUE = 0.5  # a range as wide as this says little
_ROWS = {
    "grouped": "{} random test rows",
    "shuffled": "{} random test rows",
    "given": "the data's own {} test rows",
    "ordered": "{} test rows in the data's order",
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
    case = Case(board, None if board.transfer else choice)
    found = doubts(case)
    below = findings(board, case.choice, found)
    if board.transfer:
        return Section(title, findings=below)
    sources = spread(board, case.entry, choice.bias if choice else 0) if board.tested.has_groups else None
    lines = [
        Note(_use(case), label="Use"),
        Note(_score(case, has_range=bool(sources and sources.range)), label="Score"),
        Note(_new_source(board, sources, _other_task(case.entry, onward)), label="New source"),
        _doubt(found, sources),
    ]
    if choice and choice.run.files.folder:
        lines.append(_next(shipped(board), choice.run.files.folder))
    gist = f"{case.entry.name}, {scored(case.figure.value, board.metric)}"
    terms = MULTI_LABEL_TERMS if board.multi_label else TERMS
    if round(case.chance, 2) > round(board.baseline.value, 2):  # or else it is the majority class's figure
        terms = terms | GUESSING
    return Section(title, verdicts=lines, findings=below, terms=terms, gist=gist)


def _use(case: Case) -> str:
    board, choice, name = case.board, case.choice, case.entry.name
    if not choice or not choice.run.files.folder:
        return f"{name} leads. Its answers were made elsewhere, so no model is saved here."
    if final := shipped(board):
        where = f"saved in `{place(final)}`"
    else:
        where = f"saved in `{place(choice.run.files.folder)}`, trained on part of the rows"
    if fails_to_carry_over(board, choice):
        return f"{name}, but only on sources that it was trained on. It is {where}."
    if (case.entry.is_baseline or case.is_unproven) and case.figure.value < case.chance + _LEAST_GAIN:
        return f"None yet: no model is shown to beat guessing. The best, {name}, is {where}."
    rivals = len(board.learners)
    return name + f", chosen from {rivals} trained models" * (rivals > 1) + f", {where}."


def _unseen_text(board: Leaderboard) -> str:
    task, rows = board.tested, f"{len(board.test_documents):,}"
    is_dated = task.settings.kind == "temporal"
    if task.has_groups and not board.seen_groups:
        return "later rows of " * is_dated + f"unseen sources ({groups_tested(board)[1]})"
    rows = f"later rows, {ageing.span(board)}" if is_dated else _ROWS[task.settings.kind].format(rows)
    return rows + ", from sources that it had seen" * task.has_groups


def _score(case: Case, has_range: bool) -> str:
    """Beside the range for a new source, an interval would only confuse."""
    board, said = case.board, scored(case.figure.value, case.board.metric)
    if METRICS[board.metric].of_positive:
        said += f" for {clipped(str(board.objective.positive), 40)!r}"
    if not has_range and not case.figure.has_one_unit:
        said += f" (likely {rough(*case.figure.interval())})"
    return f"{said} on {_unseen_text(board)}; guessing gets {case.chance:.0%}."


def _new_source(board: Leaderboard, sources: Spread | None, elsewhere: str) -> str:
    if sources:
        return f"{_range(board, sources)} {elsewhere}".strip()
    columns = board.tested.reading.likely_groups
    remedy = f"set `group: {columns[0]}`" if columns else "name a column of sources as `group`"
    return elsewhere or f"Not measured, and may be lower. To find out, {remedy}."


def _range(board: Leaderboard, sources: Spread) -> str:
    if sources.range:
        low, high = sources.range
        figures = f"{rough(low, high)} {METRICS[sources.metric].name}"
        if high - low > _VAGUE:
            return f"Hard to tell from these {sources.unseen:,} sources: anywhere from {figures}."
        return f"Expect {figures}, 9 times in 10."
    if board.seen_groups:
        return "Not measured, since it had seen the tested sources. It may be lower."
    return f"Not known: a range takes two tested sources of {sources.large}."


def _other_task(entry: Entry, onward: Sequence[Leaderboard]) -> str:
    """The model's lowest figure on the other tasks that it is tested on, if there are any."""
    tested = [
        (board.entries[entry.name].figures[board.metric].value, board.tested.name, board.metric)
        for board in onward
        if entry.name in board.entries and board.leaked < board.test_rows
    ]
    if not tested:
        return ""
    value, name, metric = min(tested)
    lowest = f", the worst of {len(tested)} other tasks," * (len(tested) > 1)
    return f"On {name}{lowest} it has {scored(value, metric)}."


def _doubt(found: list[Doubt], sources: Spread | None) -> Note:
    if found:
        return Note(found[0].plainly or found[0].text, "warning", label="Doubt")
    caveat = ""
    if sources and sources.range and sources.unseen < _FEW_SOURCES:
        caveat = f", but {sources.unseen} sources are few: a very different one may score lower"
    return Note(f"No check found a fault{caveat}.", label="Doubt")


def _next(final: Path | None, of_a_fold: Path) -> Note:
    """Only a final model can `check` a file."""
    verb, file = ("check", "a new file") if final else ("evaluate", "a new file, label some rows")
    command = shlex.join(["outdomain", verb, place(final or of_a_fold), "FILE"])
    return Note(f"Before you trust it on {file}:", label="Next", command=command)
