"""What a leaderboard shows, in sentences."""

from collections.abc import Iterator
from math import comb
from pathlib import Path

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.report import advice, ageing, sources
from outdomain.classifiers.report.phrases import flagged, interval, mean_of, scored
from outdomain.classifiers.report.splits import held_out, kind_name, split_name, unused_sources
from outdomain.report.parts import Note
from outdomain.stats.comparisons import detectable, units_needed
from outdomain.wording import counted, series

_FEW_UNITS, _MANY_UNITS = 10, 100
_FEW_KNOWN = 0.6
_SMALL_GAP = 0.01


def titled(board: Leaderboard) -> str:
    splits = dict.fromkeys(split_name(task) for task in (board.trained, board.tested))
    return f"{board.title} ({' → '.join(splits)})"


def verdicts(board: Leaderboard, choice: Choice | None, folder: Path) -> list[Note]:
    """What was held out, the model to use, how it carries over, its rivals, and whatever casts doubt."""
    if not board.entries:
        broken = [task.name for task in (board.trained, board.tested) if not task.ready]
        cause = f"'{broken[0]}' could not be read or split" if broken else "no model finished"
        return [Note(f"Missing: there is no result, because {cause}.", "warning")]
    notes = [*held_out(board), *unused_sources(board)]
    if choice and not board.transfer:
        notes += [
            *sources.failure(board, choice),
            Note(" ".join(advice.recommendation(board, choice, folder))),
        ]
        notes += sources.next_source(board, choice) if board.tested.has_groups else []
    if not board.transfer and (probe := board.trained.probe):
        said = [*sources.loss(probe), *ageing.ageing(probe), *sources.labelling(probe)]
        notes += [Note(" ".join(said))] if said else []
    standing = [
        *_standing(board, None if board.transfer else choice),
        *_against_baseline(board),
        *_resolution(board),
    ]
    doubts = [*_missing(board), *_leaks(board), *_optimism(board), *_doubts(board)]
    notes += map(Note, [" ".join(standing), *advice.judged_by(board)])
    return notes + [Note(doubt, "warning") for doubt in doubts]


def _standing(board: Leaderboard, choice: Choice | None) -> Iterator[str]:
    ranking, leader = board.ranking, board.ranked[0]
    own = leader.figures[board.metric]
    verb = "leads with" if len(ranking.order) > 1 else "has"
    figure = scored(own.value, board.metric)
    if not choice or choice.entry is not leader:
        figure += f" ({interval(own)}){mean_of(board, leader)}"
    yield f"{flagged(leader)} {verb} {figure}."
    if ranking.level:
        ahead = f", but is ahead of {series(ranking.behind)}" if ranking.behind else ""
        yield f"It cannot be told from {series(ranking.level, 20)}{ahead}."
    elif ranking.behind:
        yield "It is ahead of every other model by more than chance."
    if _unbalanced(board):
        best = max(board.ranked, key=lambda entry: entry.figures["macro_f1"].value)
        score = best.figures["macro_f1"].value
        yield f"Accuracy hides weak small classes: the best macro-F1 is {score:.1%}, by {flagged(best)}."


def _unbalanced(board: Leaderboard) -> bool:
    leader = board.ranked[0].figures
    return board.metric == "accuracy" and leader["accuracy"].value - leader["balanced_accuracy"].value > 0.05


def _against_baseline(board: Leaderboard) -> Iterator[str]:
    learners = sum(not entry.is_baseline for entry in board.entries.values())
    failing, baseline = board.no_better_than_baseline, f"the majority class ({board.baseline.value:.1%})"
    if failing and len(failing) == learners:
        yield f"No model is shown to beat {baseline}."
    elif failing:
        figures = {name: own.value for name, own in board.learners.items()}
        outranks = figures[failing[0]] > min(figures[name] for name in figures if name not in failing)
        over = "sources" if board.tested.has_groups else "test rows"
        why = f" The gain of {failing[0]} varies too much over {over} or seeds." * outranks
        yield f"Not shown to beat {baseline}: {series(failing, 20)}.{why}"
    elif learners and not board.no_better_than_guessing:
        yield f"{'Every trained model' if learners > 1 else 'It'} beats {baseline}."
    if guessing := board.no_better_than_guessing:
        yield f"Not shown to beat a guess that ignores the text: {series(guessing, 20)}."


def _resolution(board: Leaderboard) -> Iterator[str]:
    """What the test set can and cannot tell, and how to get one that tells more."""
    tested, settings = board.test_documents, board.tested.settings
    units, total = tested["unit"].n_unique(), board.documents["unit"].n_unique()
    size = counted(len(tested), "row")
    if board.tested.has_groups:
        size += f" in {counted(units, 'independent group')}"
    elif units < len(tested):
        size += f", {units:,} once twins count as one"
    rival = board.ranked[0].figures[board.metric] - board.baseline
    gap = board.ranking.detectable or (detectable(rival, 1) if rival.error > 1e-12 else 1)
    if units < 2 or gap >= 1:
        yield f"This test set ({size}) could detect no gap, however large."
    else:
        to = "from the leader to a typical rival" if board.ranking.detectable else "to the majority class"
        yield f"This test set ({size}) can detect a gap of about {100 * gap:.1f} points {to}."
    too_few = _too_few_sources(board, units) if board.tested.has_groups and units < _MANY_UNITS else None
    if too_few:
        yield too_few
    could_fold = settings.kind == "grouped" and settings.count == 1 and total > 2 and not board.transfer
    if could_fold and (too_few or gap > 0.1 or units < 2):
        yield f"With `folds: {min(total, 5)}`, every {'source' if too_few else 'row'} would be tested."


def _too_few_sources(board: Leaderboard, count: int) -> str | None:
    """For gaps that would be clear if rows were independent, but that so few sources cannot vouch for."""
    leader = board.ranked[0]
    figure = leader.figures[board.metric]
    if figure.has_one_unit:
        return (
            "With 1 tested, there are too few sources to tell how a model does on another. An interval "
            "takes 2, and is seldom narrow with fewer than 5."
        )
    if leader.is_baseline:
        return None
    pairs, learners = comb(len(board.entries), 2), board.learners
    gaps = {name: (figure - learners[name], pairs) for name in board.ranking.level if name in learners}
    if leader.name in board.no_better_than_baseline and figure.value > board.baseline.value:
        gaps["the majority class"] = figure - board.baseline, len(learners)
    needed = sorted((units, name) for name, gap in gaps.items() if (units := units_needed(*gap)))
    # The count is of sources of equal weight, and these may be worth fewer than they are.
    worth = count / figure.effective_units
    rivals = series(f"{name} (about {round(units * worth):,} would do)" for units, name in needed)
    return rivals and f"With {count:,} tested, there are too few sources to tell {leader.name} from {rivals}."


def _missing(board: Leaderboard) -> Iterator[str]:
    partly = [f"{e.name} ({e.missing} of {board.expected[e.name]} runs)" for e in board.ranked if e.missing]
    if board.missing or partly:
        yield f"Missing, because a job failed or has not run: {series([*board.missing, *partly], 20)}."
    if collapsed := [
        f"{e.name} ({e.collapsed} of {counted(len(e.runs), 'run')})" for e in board.ranked if e.collapsed
    ]:
        yield f"Collapsed, giving one answer to all or nearly all rows: {series(collapsed, 20)}."


def _leaks(board: Leaderboard) -> Iterator[str]:
    verb = "has" if board.leaked == 1 else "have"
    over = f" (over {len(board.folds)} folds)" if len(board.folds) > 1 else ""
    if board.leaked == board.test_rows:
        yield "Every test row has a twin in training, so these figures say nothing about unseen text."
    elif board.leaked and board.transfer:
        leader = board.ranked[0]
        yield (
            f"{board.leaked:,} of {board.test_rows:,} test rows{over} {verb} a twin in training. Such rows "
            f"are not scored; with them, {flagged(leader)} has {leader.with_leaks[board.metric].value:.1%}."
        )
    elif board.leaked and (leader := board.ranked[0]).without_leaks:
        clean = {e.name: e.without_leaks[board.metric].value for e in board.ranked if e.without_leaks}
        best = board.entries[max(clean, key=clean.__getitem__)]
        other = "" if best is leader else f", and {flagged(best)} is first with {clean[best.name]:.1%}"
        yield (
            f"{board.leaked:,} of {board.test_rows:,} test rows{over} {verb} a twin in training. "
            f"Without them {flagged(leader)} has {clean[leader.name]:.1%}{other}."
        )


def _optimism(board: Leaderboard) -> Iterator[str]:
    task = board.trained
    if board.transfer or not (found := task.optimism):
        return

    def beside_shuffled(kind: str) -> str:
        figures = found.gaps[kind]["accuracy"]
        return (
            f"a cheap model has {figures.honest.value:.1%} accuracy under the {kind_name(task, kind)} "
            f"split, and {figures.shuffled.value:.1%} with as many rows shuffled."
        )

    gap = found.gaps[found.honest]["accuracy"].gap if found.honest else None
    # A few groups seldom make a gap clear, so there a large one that is nearly clear is mentioned too.
    nearly = gap and task.has_groups and gap.value > max(0.05, -2 * gap.low)
    is_said = task.probe and task.probe.loss  # as the loss on unseen sources
    if gap and not is_said and gap.value > _SMALL_GAP and (gap.low > 0 or nearly):
        is_shuffled = task.settings.kind == "shuffled"
        verb = "may look" if gap.low <= 0 else "looks" if is_shuffled else "would look"
        opening = f"{'This' if is_shuffled else 'A'} shuffled split {verb}"
        yield (
            f"{opening} optimistic by {100 * gap.value:.1f} points (95% interval {100 * gap.low:.1f} to "
            f"{100 * gap.high:.1f}): {beside_shuffled(str(found.honest))}"
        )
    if found.stricter:
        yield (
            "Rows seem to be tied in a way that the split ignores, such as by page, author or time: "
            f"{beside_shuffled(found.stricter)} Name a `group`, or set `split: {found.stricter}`."
        )


def _doubts(board: Leaderboard) -> Iterator[str]:
    if unknown := board.unknown_labels:
        yield (
            f"{sum(unknown.values()):,} of {len(board.test_documents):,} test rows are of a class that "
            f"training lacks, and count as errors: {series(f'{label!r}' for label in unknown)}."
        )
    units, count = (
        board.ranked[0].figures["accuracy"].effective_units,
        board.test_documents["unit"].n_unique(),
    )
    if units < min(_FEW_UNITS, 0.8 * count):
        yield f"The test set is so uneven that it is worth only about {counted(round(units), 'equal part')}."
    if not board.transfer:
        known = {entry.name: entry.runs[0].card.notes.get("known_words", 1) for entry in board.ranked}
        if blind := [f"{name} ({share:.0%})" for name, share in known.items() if share < _FEW_KNOWN]:
            yield (
                f"Word vectors cover little of the text for {series(blind, 20)}. If it is not in English, "
                "set `spacy` and `vectors` for its language."
            )
        yield from board.trained.reading.flags
        if audit := board.trained.audit:
            yield from [*audit.corpus_warnings(board.metric == "accuracy"), *audit.split_warnings()]
