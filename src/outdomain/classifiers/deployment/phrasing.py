"""The results of `check` and `evaluate`, in sentences and tables."""

from collections.abc import Iterable, Iterator, Mapping

from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment.novelty import UNFAMILIAR
from outdomain.classifiers.deployment.results import Check, Evaluation, Part
from outdomain.classifiers.deployment.shift import ENOUGH_ROWS, Word
from outdomain.report.inline import one_line
from outdomain.report.labels import clipped
from outdomain.report.parts import Note, Section, Table, table_of
from outdomain.stats.metrics import METRICS
from outdomain.tables.findings import listed
from outdomain.wording import counted, rough, series

_SHOWN = 20
_MUCH = 0.05  # of a score
_FEW_ROWS, _RANKED_ROWS = 30, 10
_NAMES = {str(metric): defined.name for metric, defined in METRICS.items()}


def _stated(figure: HeldOutFigure) -> str:
    return f"{figure.value:.1%} ({100 * figure.low:.1f} to {100 * figure.high:.1f})"


def _cell(figure: HeldOutFigure | None) -> dict[str, float] | None:
    return {end: 100 * share for end, share in figure.model_dump().items()} if figure else None


def _heading(metric: str) -> str:
    return _NAMES[metric][0].upper() + _NAMES[metric][1:]


def _table(title: str, rows: Iterable[Mapping[str, object]], caption: str = "") -> Table:
    return Table("", title, table_of(rows), caption, digits=1, shown=_SHOWN)


def _title(result: Check | Evaluation, columns: list[str]) -> str:
    return f"{result.name}: {counted(result.rows, 'row')}" + f", by {listed(columns)}" * bool(columns)


def _trained_on(share: float) -> str:
    return "Nearly all of the rows" if share > 0.98 else f"About {share:.0%} of the rows"


def _words(words: list[Word]) -> str:
    return series((f"'{clipped(word.word, 30)}' ({word.share:.0%} of rows)" for word in words[:5]), 5)


def _shift(result: Check) -> Note:
    if not result.shifted:
        if result.rows < _FEW_ROWS:
            return Note(f"Too few rows to tell. It takes about {ENOUGH_ROWS}.", "warning", label="Shift")
        return Note("None found: the text could have come from the training sources.", label="Shift")
    said = ["The text is unlike that of any training source."]
    if result.words and result.words.commoner:
        said.append(f"Far commoner here: {_words(result.words.commoner)}.")
    if result.words and result.words.rarer:
        said.append(f"Far rarer: {_words(result.words.rarer)}.")
    return Note(" ".join(said), "warning", label="Shifted")


def _basis(result: Check) -> tuple[str, bool]:
    """What the guess rests on, and whether that is weak."""
    if result.basis == "familiar":
        return "It is calibrated on fresh rows from the training sources.", False
    if result.basis == "row":
        return (
            "This guess is weaker, since the model was trained without groups and never tested on a new "
            "source. If your rows have sources, set `group` and train again.",
            result.shifted,
        )
    kind = {"source": "held-out source", "period": "later period", "fold": "fold"}[result.basis]
    kind = counted(result.sources, kind) + " of held-out groups" * (result.basis == "fold")
    if not result.sources:
        return "This guess is weaker, since too few rows were held out to show how wrong it can be.", True
    return f"The interval comes from how wrong the same guess was on {kind}.", False


def _by_move(result: Check) -> list[str]:
    """The classes, those whose shares have moved most first."""

    def rank(name: str) -> tuple[bool, float]:
        return name not in result.moved, -abs(result.classes[name].value - result.training_shares[name])

    return sorted(result.classes, key=rank)


def _moves(result: Check) -> Note:
    moves = (
        f"{listed([name])} from {result.training_shares[name]:.1%} to about {result.classes[name].value:.0%}"
        for name in _by_move(result)[: len(result.moved)]
    )
    return Note(
        f"Shares of the rows have moved since training: {series(moves, 5)}.", "warning", label="Classes"
    )


def _check_notes(result: Check) -> Iterator[Note]:
    yield _shift(result)
    yield Note(
        f"{result.unfamiliar:.1%} of the rows, where up to {1 - UNFAMILIAR:.0%} is usual.", label="Unfamiliar"
    )
    basis, is_weak = _basis(result)
    if result.untested > 0.5:
        yield Note(
            f"The model cannot be trusted here: {result.untested:.0%} of the rows are like none that it "
            "was tested on, as text in another language or on another subject would be. "
            f"Expect {_stated(result.accuracy)}." + f" {basis}" * is_weak,
            "warning",
            label="Accuracy",
        )
    else:
        yield Note(
            f"Expect {_stated(result.accuracy)}. {basis}", "warning" if is_weak else "plain", label="Accuracy"
        )
    if result.moved:
        yield _moves(result)
    if result.trained_on:
        text = (
            f"{_trained_on(result.trained_on)} were in training, so it will do better on them than this says."
        )
        yield Note(text, "warning", label="Not new")
    if result.empty:
        yield Note(f"{counted(result.empty, 'more row')} with no text.", label="Left out")
    if result.sheet is None:
        text = "No guess without labels is always right. To be sure, label what `--to-label 100` picks."
        yield Note(text, label="Next")


def of_check(result: Check) -> Section:
    shares = (
        {"Class": one_line(name), "Likely share": _cell(result.classes[name])}
        | {"In training": 100 * result.training_shares[name]}
        for name in _by_move(result)
    )
    tables = [_table("Each class's share, in per cent, those that moved most first", shares)]
    if result.examples:
        examples = (
            {"Row": each.row, "Novelty, %": 100 * each.novelty, "Text": each.text and clipped(each.text, 80)}
            for each in result.examples
        )
        tables.append(_table("The least familiar rows", examples))
    return Section(_title(result, result.text_columns), tables, list(_check_notes(result)))


def _beside_the_run(result: Evaluation) -> Note:
    if not result.expected or not (expected := result.expected.figures.get(result.metric)):
        return Note("This model carries no figures from its run. A task's final model does.", label="Its run")
    own, ends = result.figures[result.metric], result.expected.new_source.get(result.metric)
    text = f"It predicted {_stated(expected)}"
    if ends:
        text += f", and {rough(*ends)} for any one new source"
    if own.high < expected.low or own.low > expected.high:
        is_below = own.high < expected.low
        within = ", but within that range" if ends and ends[0] <= own.value <= ends[1] else ""
        text += f". This file is clearly {'below' if is_below else 'above'} the prediction{within}."
    elif is_below := own.value < expected.low - _MUCH:
        text += ". This file is well below the prediction, but its interval is too wide to be sure."
        text += " `--group false` gives one over its rows." * (result.units == "groups")
    else:
        text += ". This file agrees with that."
    return Note(text, "warning" if is_below else "plain", label="Its run")


def _unknown(result: Evaluation) -> Note:
    names = (f"{listed([name])} ({counted(rows, 'row')})" for name, rows in result.unknown_labels.items())
    # In a mean over classes, one slip of the keyboard weighs as much as a whole class.
    as_classes = ", and each such label as a class that scores 0"
    as_classes *= result.metric in ("macro_f1", "balanced_accuracy")
    said = [f"The model has no class {series(names)}. Those rows count as wrong{as_classes}."]
    known = {result.metric: result.known_score, "accuracy": result.known_accuracy}
    if rest := series(f"{_NAMES[metric]} is {_stated(own)}" for metric, own in known.items() if own):
        said.append(f"Without them, {rest}.")
    if slips := series(f"{listed([meant])} for {listed([name])}" for name, meant in result.misspelt.items()):
        said.append(f"Did you mean {slips}?")
    return Note(" ".join(said), "warning", label="Unknown")


def _evaluation_notes(result: Evaluation) -> Iterator[Note]:
    of = f" for {listed([result.positive])}" if result.positive and METRICS[result.metric].of_positive else ""  # type: ignore[index]
    text = f"{_heading(result.metric)}{of} is {_stated(result.figures[result.metric])}"
    if result.sample:
        text += (
            f" on the whole file of {counted(result.sample.file_rows, 'row')}, judged by this sample of it"
        )
    over = f" The interval is for new values of `{result.group_column or 'group'}`, like these."
    yield Note(f"{text}.{over * (result.units == 'groups')}", label="Result")
    if result.unknown_labels:
        yield _unknown(result)
    yield _beside_the_run(result)
    if result.rows < _FEW_ROWS:
        yield Note(f"So few rows say little. Label {ENOUGH_ROWS} or more.", "warning", label="Few rows")
    if result.sample and result.sample.covered < 1:
        yield Note(
            f"{1 - result.sample.covered:.0%} of the file lies in bands with no labelled row, which the "
            "figures leave out. Label a few rows of each band that `stands_for` names.",
            "warning",
            label="Partial",
        )
    if result.trained_on:
        own = result.untrained_accuracy
        rest = (
            f" Without them, accuracy is {_stated(own)}."
            if own
            else " Use rows that are newer than the model."
        )
        text = f"{_trained_on(result.trained_on)} were in training, which flatters these figures.{rest}"
        yield Note(text, "warning", label="Not new")
    lacking = {"label": result.unlabelled, "text": result.empty}
    if left := series(f"{counted(rows, 'row')} with no {what}" for what, rows in lacking.items() if rows):
        said = [f"{left}."]
        if result.unlabelled and result.sample:
            said.append("If they were skipped for being hard, these figures are too high.")
            said += ["Write [] where a row truly has none."] * ("micro_f1" in result.figures)
        yield Note(" ".join(said), label="Left out")


def _parts(kind: str, parts: Mapping[str, Part], worst_by: str) -> list[Table]:
    """A part of a few rows is the worst or the best by luck, so such parts come last, the largest first."""
    parts = {name: part for name, part in parts.items() if part.figures}
    if not parts:
        return []

    def rank(name: str) -> tuple[int, float]:
        figure = parts[name].figures.get(worst_by)
        return -min(parts[name].rows, _RANKED_ROWS), figure.value if figure else 2

    metrics = max((part.figures for part in parts.values()), key=len)
    rows = (
        {kind: one_line(name), "Rows": parts[name].rows}
        | {_heading(metric): _cell(parts[name].figures.get(metric)) for metric in metrics}
        for name in sorted(parts, key=rank)
    )
    small = [part.rows < _RANKED_ROWS for part in parts.values()]
    order = "the worst first" + f", and those under {_RANKED_ROWS} rows last" * any(small)
    return [_table(f"By {kind.lower()}, {'the largest first' if all(small) else order}", rows)]


def of_evaluation(result: Evaluation) -> Section:
    expected = result.expected.figures if result.expected else {}
    rows = (
        {
            "Metric": _heading(metric),
            "This file": _cell(figure),
            "Its run predicted": _cell(expected.get(metric)),
        }
        for metric, figure in result.figures.items()
    )
    tables = [
        _table("In per cent, with 95% intervals", rows),
        *_parts("Class", result.classes, "f1"),
        *_parts("Group", result.groups, result.metric),
    ]
    columns = [*result.text_columns, *result.label_columns]
    return Section(_title(result, columns), tables, list(_evaluation_notes(result)))
