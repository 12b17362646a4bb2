"""What a leaderboard shows, in sentences."""

from collections.abc import Iterator
from pathlib import Path

from outdomain.classifiers.evaluation.choice import Choice
from outdomain.classifiers.evaluation.leaderboard import Entry, Leaderboard
from outdomain.classifiers.evaluation.runs import TaskResults
from outdomain.corpora.settings import Split
from outdomain.report.parts import Note
from outdomain.stats.comparisons import detectable
from outdomain.wording import counted, series

_FEW_UNITS = 10
_FEW_KNOWN = 0.6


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


def split_name(task: TaskResults) -> str:
    settings = task.settings
    several = f", {settings.count} {'folds' if settings.folds else 'draws'}" if settings.count > 1 else ""
    return f"{settings.kind} split{several}"


def titled(board: Leaderboard) -> str:
    splits = dict.fromkeys(split_name(task) for task in (board.trained, board.tested))
    return f"{board.title} ({' → '.join(splits)})"


def verdicts(board: Leaderboard, choice: Choice | None, folder: Path) -> list[Note]:
    """The verdict, the model to use, and then whatever casts doubt on them."""
    if not board.entries:
        broken = [task.name for task in (board.trained, board.tested) if not task.ready]
        cause = f"'{broken[0]}' could not be read or split" if broken else "no model finished"
        return [Note(f"Missing: there is no result, because {cause}.", "warning")]
    notes = [Note(" ".join([*_standing(board), *_against_baseline(board), _resolution(board)]))]
    if choice and choice.run.files.folder and not board.transfer:
        saved = choice.run.files.folder
        place = saved.relative_to(folder.parent) if saved.is_relative_to(folder.parent) else saved
        notes.append(
            Note(
                f"Recommended, on development data alone: {flagged(choice.entry)}, with "
                f"{choice.entry.dev_accuracy:.1%} there and {choice.entry.figures['accuracy'].value:.1%} on "
                f"the test set. It is saved in {place}."
            )
        )
    doubts = [*_missing(board), *_leaks(board), *_optimism(board), *_doubts(board)]
    return notes + [Note(doubt, "warning") for doubt in doubts]


def _standing(board: Leaderboard) -> Iterator[str]:
    ranking, leader = board.ranking, board.ranked[0]
    accuracy = leader.figures["accuracy"]
    low, high = accuracy.interval()
    verb = "leads with" if len(ranking.order) > 1 else "has"
    interval = f"95% interval {100 * low:.1f} to {100 * high:.1f}"
    yield f"{flagged(leader)} {verb} {accuracy.value:.1%} accuracy ({interval})."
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
    return leader["accuracy"].value - leader["balanced_accuracy"].value > 0.05


def _against_baseline(board: Leaderboard) -> Iterator[str]:
    learners = sum(not entry.is_baseline for entry in board.entries.values())
    failing, baseline = board.no_better_than_baseline, f"the majority class ({board.baseline.value:.1%})"
    if failing and len(failing) == learners:
        yield f"No model is shown to beat {baseline}."
    elif failing:
        accuracy = {e.name: e.figures["accuracy"].value for e in board.ranked if not e.is_baseline}
        outranks = accuracy[failing[0]] > min(accuracy[name] for name in accuracy if name not in failing)
        why = f" The gain of {failing[0]} varies too much over test rows or seeds." * outranks
        yield f"Not shown to beat {baseline}: {series(failing, 20)}.{why}"
    elif learners:
        yield f"{'Every trained model' if learners > 1 else 'It'} beats {baseline}."


def _resolution(board: Leaderboard) -> str:
    tested, accuracy = board.test_documents, board.ranked[0].figures["accuracy"]
    units = tested["unit"].n_unique()
    size = counted(len(tested), "row") + (
        f" in {counted(units, 'independent group')}" if units < len(tested) else ""
    )
    rival = accuracy - board.baseline
    gap = board.ranking.detectable or (detectable(rival, 1) if rival.error > 1e-12 else None)
    if units < 2 or gap is None or gap >= 1:
        return f"This test set ({size}) could detect no gap, however large."
    is_default = board.tested.settings == Split() and not board.transfer
    advice = " With `folds: 5`, every row would be tested." if gap > 0.1 and is_default else ""
    between = "from the leader to a typical rival" if board.ranking.detectable else "to the majority class"
    return f"This test set ({size}) can detect a gap of about {100 * gap:.1f} points {between}.{advice}"


def _missing(board: Leaderboard) -> Iterator[str]:
    partly = [f"{e.name} ({e.missing} of {board.expected[e.name]} runs)" for e in board.ranked if e.missing]
    if board.missing or partly:
        yield f"Missing, because a job failed or has not run: {series([*board.missing, *partly], 20)}."
    if collapsed := [
        f"{e.name} ({e.collapsed} of {counted(len(e.runs), 'run')})" for e in board.ranked if e.collapsed
    ]:
        yield f"Collapsed, giving one answer to all or nearly all rows: {series(collapsed, 20)}."


def _leaks(board: Leaderboard) -> Iterator[str]:
    if board.leaked == board.scored:
        yield "Every test row has a twin in training, so these figures say nothing about unseen text."
    elif board.leaked and (leader := board.ranked[0]).without_leaks:
        clean = {e.name: e.without_leaks["accuracy"].value for e in board.ranked if e.without_leaks}
        best = board.entries[max(clean, key=clean.__getitem__)]
        other = "" if best is leader else f", and {flagged(best)} is first with {clean[best.name]:.1%}"
        verb = "has" if board.leaked == 1 else "have"
        over = f" (over {len(board.folds)} folds)" if len(board.folds) > 1 else ""
        yield (
            f"{board.leaked:,} of {board.scored:,} test rows{over} {verb} a twin in training. "
            f"Without them {flagged(leader)} has {clean[leader.name]:.1%}{other}."
        )


def _optimism(board: Leaderboard) -> Iterator[str]:
    found = None if board.transfer else board.trained.optimism
    if not found or not found.honest:
        return
    scores = {kind: figures["accuracy"].value for kind, figures in found.scores.items()}
    honest = f"{scores[found.honest]:.1%} under the {found.honest} split"
    gap = found.gap["accuracy"]
    if gap.low > 0 or gap.value > max(0.05, -2 * gap.low):  # or nearly clear
        is_shuffled = board.trained.settings.kind == "shuffled"
        verb = "may look" if gap.low <= 0 else "looks" if is_shuffled else "would look"
        opening = f"{'This' if is_shuffled else 'A'} shuffled split {verb}"
        yield (
            f"{opening} optimistic by {100 * gap.value:.1f} points (95% interval {100 * gap.low:.1f} to "
            f"{100 * gap.high:.1f}): a cheap model has "
            f"{scores['shuffled']:.1%} under it and {honest}."
        )
    if found.stricter:
        yield (
            f"Rows seem to be tied in a way that the data does not name, such as by page, author or time: a "
            f"cheap model has {honest}, but {scores[found.stricter]:.1%} under the {found.stricter} one. "
            f"Name a `group`, or set `split: {found.stricter}`."
        )


def _doubts(board: Leaderboard) -> Iterator[str]:
    if unknown := board.unknown_labels:
        yield (
            f"{sum(unknown.values()):,} of {len(board.test_documents):,} test rows are of a class that "
            f"training lacks, and count as errors: {series(f'{label!r}' for label in unknown)}."
        )
    units = board.ranked[0].figures["accuracy"].effective_units
    if units < min(_FEW_UNITS, len(board.test_documents) - 0.5):
        yield f"The test set is worth only about {counted(round(units), 'independent group')} of equal size."
    if not board.transfer:
        known = {entry.name: entry.runs[0].card.notes.get("known_words", 1) for entry in board.ranked}
        if blind := [f"{name} ({share:.0%})" for name, share in known.items() if share < _FEW_KNOWN]:
            yield (
                f"Word vectors cover little of the text for {series(blind, 20)}. If it is not in English, "
                "set `spacy` and `vectors` for its language."
            )
        yield from board.trained.reading.flags
        if audit := board.trained.audit:
            yield from [*audit.corpus_warnings(), *audit.split_warnings()]
