"""What stands below a verdict: what was held out, the choice, the tests between models, and each warning."""

from collections.abc import Iterator
from math import comb

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.classifiers.report import advice, ageing, sources
from outdomain.classifiers.report.doubts import Doubt, optimism
from outdomain.classifiers.report.phrases import flagged, interval, mean_of, scored
from outdomain.classifiers.report.splits import held_out
from outdomain.report.parts import Note
from outdomain.stats.comparisons import detectable, units_needed
from outdomain.wording import counted, series

_MANY_UNITS = 100


def findings(board: Leaderboard, choice: Choice | None, doubts: list[Doubt]) -> list[Note]:
    """`choice` is None across tasks. The warnings come first, gravest first."""

    def paragraph(label: str, *sentences: str) -> list[Note]:
        return [Note(" ".join(sentences), label=label)] if sentences else []

    notes = [Note(doubt.text, "warning") for doubt in doubts]
    notes += held_out(board)
    if choice:
        notes += paragraph("Choice", *advice.recommendation(board, choice))
        notes += sources.next_source(board, choice) if board.tested.has_groups else []
    if not board.transfer:
        if probe := board.trained.probe:
            notes += paragraph(
                "Trials", *sources.loss(probe), *ageing.ageing(probe), *sources.labelling(probe)
            )
        if board.trained.settings.kind != "shuffled":  # or else it is a doubt
            notes += paragraph("Split", *optimism(board))
    notes += paragraph("Rivals", *_standing(board, choice), *_against_baseline(board), *_resolution(board))
    return notes + paragraph("Metric", *advice.judged_by(board), *_small_classes(board))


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


def _small_classes(board: Leaderboard) -> Iterator[str]:
    leader = board.ranked[0].figures
    balanced = leader.get("balanced_accuracy", leader["accuracy"])
    if board.metric == "accuracy" and leader["accuracy"].value - balanced.value > 0.05:
        best = max(board.ranked, key=lambda entry: entry.figures["macro_f1"].value)
        score = best.figures["macro_f1"].value
        yield f"Accuracy hides weak small classes: the best macro-F1 is {score:.1%}, by {flagged(best)}."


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
