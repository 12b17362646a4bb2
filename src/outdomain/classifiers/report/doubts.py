"""Whatever casts doubt on a leaderboard's figures, gravest first. The verdict gives the first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from outdomain.classifiers.evaluation import mistakes
from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.sources import fails_to_carry_over
from outdomain.classifiers.report import ageing
from outdomain.classifiers.report.phrases import flagged, scored
from outdomain.classifiers.report.splits import kind_name
from outdomain.corpora.label_sets import flat
from outdomain.report.labels import clipped
from outdomain.stats.intervals import Estimate
from outdomain.wording import counted, rough, series

_FEW_UNITS = 10
_FEW_KNOWN = 0.6
_SMALL_GAP = 0.01
_WIDE = 0.2  # an interval
_WEAK, _LEAST_OF_A_CLASS = 0.5, 10  # the share of a class's rows that are found, and how many can show it
_MUCH = 0.05  # of the rows, or of a score


class Doubt(NamedTuple):
    text: str
    plainly: str = ""  # for the verdict, where the text is long or needs terms explained
    is_minor: bool = False  # it yields to every other


@dataclass(frozen=True)
class Case:
    """What a verdict is about: the recommended model, or else the leader."""

    board: Leaderboard
    choice: Choice | None

    @property
    def entry(self) -> Entry:
        return self.choice.entry if self.choice else self.board.ranked[0]

    @property
    def figure(self) -> Estimate:
        return self.choice.expected if self.choice else self.entry.figures[self.board.metric]

    @cached_property
    def chance(self) -> float:
        return self.board.chance(self.entry)

    @property
    def is_unproven(self) -> bool:
        return self.entry.name in (*self.board.no_better_than_baseline, *self.board.no_better_than_guessing)


def _all_leaked(case: Case) -> Iterator[Doubt]:
    if case.board.leaked == case.board.test_rows:
        yield Doubt(
            "Every test row has a twin in training, so these figures say nothing about unseen text.",
            "Every test row has a copy or near-copy in training, so the score says nothing about new text.",
        )


def _no_carry_over(case: Case) -> Iterator[Doubt]:
    board, choice = case.board, case.choice
    if choice and fails_to_carry_over(board, choice):
        opening = "The models do not carry over to unseen sources."
        ending = "Label rows of a new source before you use a model on it."
        yield Doubt(
            f"{opening} There the best has {scored(choice.expected.value, board.metric)}, and a guess that "
            f"ignores the text has {case.chance:.1%}. {ending}",
            f"{opening} {ending}",
        )


def _no_better_than_guessing(case: Case) -> Iterator[Doubt]:
    if case.is_unproven and not case.figure.has_one_unit:  # then nothing could be shown, as `_wide` says
        tested = "sources" if case.board.tested.has_groups else "rows"
        yield Doubt(
            f"{case.entry.name} is not shown to beat guessing: on these {tested}, a lead may be luck."
        )


def _collapsed(case: Case) -> Iterator[Doubt]:
    stuck = (entry for entry in case.board.ranked if entry.collapsed)
    if names := series((f"{e.name} ({e.collapsed} of {counted(len(e.runs), 'run')})" for e in stuck), 20):
        text = f"Collapsed, giving one answer to all or nearly all rows: {names}."
        yield Doubt(text, is_minor=not case.entry.collapsed)


def _leaks(case: Case) -> Iterator[Doubt]:
    board, entry = case.board, case.entry
    if not 0 < board.leaked < board.test_rows:
        return
    over = f" (over {len(board.folds)} folds)" if len(board.folds) > 1 else ""
    rows = f"{board.leaked:,} of {board.test_rows:,} test rows{over} {'has' if board.leaked == 1 else 'have'}"
    leader = board.ranked[0]
    clean = {e.name: e.without_leaks[board.metric].value for e in board.ranked if e.without_leaks}
    if board.transfer:
        yield Doubt(
            f"{rows} a twin in training. Such rows are not scored; with them, {flagged(leader)} has "
            f"{leader.with_leaks[board.metric].value:.1%}."
        )
    elif leader.name in clean and entry.name in clean:
        best = board.entries[max(clean, key=clean.__getitem__)]
        other = "" if best is leader else f", and {flagged(best)} is first with {clean[best.name]:.1%}"
        yield Doubt(
            f"{rows} a twin in training. Without them {flagged(leader)} has {clean[leader.name]:.1%}{other}.",
            f"{rows} a near-copy in training; without them it scores {clean[entry.name]:.1%}.",
            entry.figures[board.metric].value - clean[entry.name] < _SMALL_GAP,
        )


def _beside_shuffled(board: Leaderboard, kind: str) -> str:
    assert board.trained.optimism
    metric = board.trained.optimism.metric
    figures = board.trained.optimism.gaps[kind][metric]
    return (
        f"a cheap model has {scored(figures.honest.value, metric)} under the "
        f"{kind_name(board.trained, kind)} split, and {figures.shuffled.value:.1%} with as many rows "
        "shuffled."
    )


def optimism(board: Leaderboard) -> Iterator[str]:
    """What a shuffled split adds. It casts doubt only on a task that is split so."""
    task, found = board.trained, board.trained.optimism
    if (
        not found or not found.honest or (task.probe and task.probe.loss)
    ):  # said as the loss on unseen sources
        return
    gap = found.gaps[found.honest][found.metric].gap
    # A few groups seldom make a gap clear, so there a large one that is nearly clear is mentioned too.
    nearly = task.has_groups and gap.value > max(0.05, -2 * gap.low)
    if gap.value > _SMALL_GAP and (gap.low > 0 or nearly):
        is_shuffled = task.settings.kind == "shuffled"
        verb = "may look" if gap.low <= 0 else "looks" if is_shuffled else "would look"
        yield (
            f"{'This' if is_shuffled else 'A'} shuffled split {verb} optimistic by {100 * gap.value:.1f} "
            f"points (95% interval {100 * gap.low:.1f} to {100 * gap.high:.1f}): "
            + _beside_shuffled(board, found.honest)
        )


def _flattering_split(case: Case) -> Iterator[Doubt]:
    board, found = case.board, case.board.trained.optimism
    if not found:
        return

    def too_high(kind: str) -> str:
        return f"The score may be about {100 * found.gaps[kind][found.metric].gap.value:.0f} points too high"

    for text in optimism(board) if board.trained.settings.kind == "shuffled" else ():
        remedy = f"since related rows were both trained and tested on. Set `split: {found.honest}`."
        yield Doubt(text, f"{too_high(str(found.honest))}, {remedy}")
    if found.stricter:
        remedy = f"Name a `group`, or set `split: {found.stricter}`."
        yield Doubt(
            "Rows seem to be tied in a way that the split ignores, such as by page, author or time: "
            f"{_beside_shuffled(board, found.stricter)} {remedy}",
            f"{too_high(found.stricter)}: rows seem to be related, as by page, author or time. {remedy}",
        )


def _unused_sources(case: Case) -> Iterator[Doubt]:
    if columns := case.board.tested.reading.likely_groups:
        named, verb = series(f"`{column}`" for column in columns), "seem" + "s" * (len(columns) == 1)
        opening = f"The column{'s' * (len(columns) > 1)} {named} {verb} to name sources"
        yield Doubt(
            f"{opening}, which the config does not hold out. Set `group: {columns[0]}` to learn how a model "
            "does on a new one.",
            f"{opening}, and it was tested on those it learned from.",
        )


def _missing(case: Case) -> Iterator[Doubt]:
    board = case.board
    partly = [f"{e.name} ({e.missing} of {board.expected[e.name]} runs)" for e in board.ranked if e.missing]
    if board.missing or partly:
        yield Doubt(f"Missing, because a job failed or has not run: {series([*board.missing, *partly], 20)}.")


def _wide(case: Case) -> Iterator[Doubt]:
    board, figure = case.board, case.figure
    (low, high), count = figure.interval(), board.test_documents["unit"].n_unique()
    if figure.has_one_unit:
        only = "one source was tested" if board.tested.has_groups else "one distinct text was tested"
        yield Doubt(f"Only {only}, which cannot tell how the model does on another.")
    elif high - low > _WIDE:
        size = counted(count, "tested source" if board.tested.has_groups else "distinct test row")
        yield Doubt(f"With only {size}, the true score could be {rough(low, high)}.")
    if (units := board.ranked[0].figures["accuracy"].effective_units) < min(_FEW_UNITS, 0.8 * count):
        worth = counted(round(units), "equal part")
        yield Doubt(f"The test set is so uneven that it is worth only about {worth}.", is_minor=True)


def _unknown_labels(case: Case) -> Iterator[Doubt]:
    if unknown := case.board.unknown_labels:
        tested = flat(case.board.test_documents["label"])
        what = "labels of test rows" if case.board.multi_label else "test rows"
        yield Doubt(
            f"{sum(unknown.values()):,} of {len(tested):,} {what} are of a class that "
            f"training lacks, and count as errors: {series(f'{label!r}' for label in unknown)}."
        )


def _reading(case: Case) -> Iterator[Doubt]:
    return (Doubt(flag[0].upper() + flag[1:]) for flag in case.board.trained.reading.flags)


def _split_faults(case: Case) -> Iterator[Doubt]:
    audit = case.board.trained.audit
    for text in audit.split_warnings() if audit else ():
        yield Doubt(text, is_minor=text.startswith("Development rows"))  # the test figures stand


def _shortfalls(case: Case) -> Iterator[Doubt]:
    """Where a model had less to go on than its figure suggests. Counts are those of its first run."""
    cut, unparsed, blind, once = {}, {}, {}, {}
    for entry in case.board.ranked:
        run, notes = entry.runs[0], entry.runs[0].card.notes
        if notes.get("truncated") or run.truncated:
            tested = f"{run.truncated:,} of {len(run.test.truth):,}"
            cut[entry.name] = f" ({notes.get('truncated', 0):,} in training, {tested} in the test set)"
        if failed := notes.get("failed_parses"):
            unparsed[entry.name] = f" ({failed:,})"
        if notes.get("known_words", 1) < _FEW_KNOWN and not case.board.transfer:
            blind[entry.name] = f" ({notes['known_words']:.0%})"
        if run.card.seeded and len({run.files.seed for run in entry.runs}) == 1:
            once[entry.name] = ""
    own, language = case.entry.runs[0], "If it is not in English, set `spacy` and `vectors` for its language."
    is_cut = own.truncated > _MUCH * len(own.test.truth)
    for sentence, models, is_grave in (
        ("Texts longer than the model reads were cut short for {}.", cut, is_cut),
        (f"Word vectors cover little of the text for {{}}. {language}", blind, case.entry.name in blind),
        ("Some training texts could not be parsed for {}.", unparsed, False),
        ("One seed cannot show the luck of training, so the intervals leave it out for {}.", once, False),
    ):
        if models:
            yield Doubt(sentence.format(series(map("".join, models.items()), 50)), is_minor=not is_grave)


def _sources_differ(case: Case) -> Iterator[Doubt]:
    probe = case.board.trained.probe
    if probe and (loss := probe.loss) and loss.gap.low > 0 and loss.gap.value > _SMALL_GAP:
        said = (
            f"Sources differ: a simple model gets {loss.seen.value:.0%} on ones it has seen, but "
            f"{loss.unseen.value:.0%} on new ones."
        )
        allowed = "" if case.board.seen_groups else " The score is of new ones, so it allows for this."
        yield Doubt(said + allowed, said, is_minor=loss.gap.value < _MUCH)


def _ageing(case: Case) -> Iterator[Doubt]:
    probe = case.board.trained.probe
    if probe and (found := probe.ageing) and found.change.high < 0 and found.change.value < -_SMALL_GAP:
        (young, _), (old, _) = found.figures[0], found.figures[-1]
        lost = f"{-100 * found.change.value:.0f} points in {ageing.lasting(old - young)}"
        yield Doubt(f"Models age here: a simple one lost {lost}. Retrain as new labels come.")


def _weak_class(case: Case) -> Iterator[Doubt]:
    classes = mistakes.per_class(case.board, case.entry).filter(pl.col("rows") >= _LEAST_OF_A_CLASS)
    weak = classes.filter(pl.col("recall") < _WEAK).sort("recall", "label")
    if len(weak) and not case.entry.is_baseline:
        label, recall = clipped(weak["label"][0], 60), weak["recall"][0]
        others = counted(len(weak) - 1, "other class", "other classes")
        rest = f", and under half in {others}" * (len(weak) > 1)
        finds = f"finds {f'only {recall:.0%}' if recall else 'none'} of the rows of {label!r}"
        yield Doubt(f"{case.entry.name} {finds}{rest}.", f"It {finds}.")


def _corpus_faults(case: Case) -> Iterator[Doubt]:
    audit = case.board.trained.audit
    return map(Doubt, audit.corpus_warnings(case.board.metric == "accuracy") if audit else ())


# Each check, gravest first, and whether it is also made of a task that the models were not trained on.
_CHECKS: dict[Callable[[Case], Iterator[Doubt]], bool] = {
    _all_leaked: True,
    _no_carry_over: False,
    _collapsed: True,
    _no_better_than_guessing: False,
    _leaks: True,
    _flattering_split: False,
    _unused_sources: False,
    _missing: True,
    _wide: True,
    _unknown_labels: True,
    _reading: False,
    _split_faults: False,
    _shortfalls: True,
    _sources_differ: False,
    _ageing: False,
    _weak_class: False,
    _corpus_faults: False,
}


def doubts(case: Case) -> list[Doubt]:
    checks = (check for check, across in _CHECKS.items() if across or not case.board.transfer)
    return sorted((doubt for check in checks for doubt in check(case)), key=lambda doubt: doubt.is_minor)
