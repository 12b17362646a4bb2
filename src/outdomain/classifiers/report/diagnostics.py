"""A closer look at one model in a contest: its classes, its mistakes, and what the models go by."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from outdomain.classifiers.evaluation import mistakes
from outdomain.classifiers.evaluation.contests import Contest, Entry
from outdomain.classifiers.report import plots
from outdomain.classifiers.report.leaderboards import stem
from outdomain.classifiers.report.verdicts import flagged
from outdomain.report.parts import Block, Figure, Note, Table, table_of
from outdomain.wording import counted, series

LONGEST_QUOTE = 300


def confusion(contest: Contest, entry: Entry) -> Iterator[Block]:
    matrix = mistakes.confusion_matrix(contest, entry)
    present = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    matrix, classes = matrix[np.ix_(present, present)], [contest.classes[number] for number in present]
    name, counts = f"{stem(contest)}-confusion", "Test rows, as a mean over seeds and a sum over folds."
    if len(classes) <= plots.FEW_CLASSES:
        side, longest = 0.45 * len(classes) + 1.3, min(24, max(map(len, classes)))
        draw, caption, size = (
            plots.few_confusions,
            counts,
            (side + 0.3 + 0.085 * longest, side + 0.05 * longest),
        )
    else:
        side = 0.108 * min(len(classes), plots.MOST_CLASSES)
        draw, size = plots.many_confusions, (max(side, 2) + 3.2, max(side, 2) + 1.2)
        caption = "Errors only. Classes that are taken for each other stand side by side."
        if len(classes) > plots.MOST_CLASSES:
            caption += f" These are the {plots.MOST_CLASSES} most confused of {len(classes):,}."
    title = f"Confusions of {flagged(entry)}: {contest.title}"
    yield Figure(name, title, partial(draw, matrix=matrix, classes=classes), caption, size)

    truth, predicted = np.nonzero(matrix - np.diag(matrix.diagonal()))
    pairs = pl.DataFrame(
        {
            "True class": pl.Series(classes).gather(truth),
            "Predicted": pl.Series(classes).gather(predicted),
            "Rows": matrix[truth, predicted],
            "% of the class": 100 * matrix[truth, predicted] / matrix.sum(axis=1)[truth],
        }
    ).sort("Rows", descending=True, maintain_order=True)
    if len(classes) > 2 and len(pairs):
        title = f"The most frequent confusions of {entry.name}: {contest.title}"
        yield Table(name, title, pairs, counts, digits=1, shown=12, folded=len(classes) <= plots.FEW_CLASSES)


def classes(contest: Contest, featured: Entry) -> Iterator[Table]:
    headings = {"label": "Class", "rows": "Rows", "precision": "Precision", "recall": "Recall", "f1": "F1"}

    def figures(entry: Entry) -> pl.DataFrame:
        return mistakes.per_class(contest, entry).with_columns(pl.col(pl.Float64) * 100).rename(headings)

    caption = "In per cent, from the confusion matrix."
    yield Table(
        f"{stem(contest)}-classes",
        f"Each class under {flagged(featured)}, weakest first: {contest.title}",
        figures(featured).sort("F1", maintain_order=True),
        caption,
        digits=1,
        folded=len(contest.classes) > plots.FEW_CLASSES,
    )
    if len(contest.entries) > 1:
        rows = pl.concat(
            figures(e).select(pl.lit(flagged(e)).alias("Model"), pl.all()) for e in contest.ranked
        )
        title = f"Each class under each model: {contest.title}"
        yield Table(f"{stem(contest)}-classes-by-model", title, rows, caption, digits=1, folded=True)


def telling(contest: Contest) -> Iterator[Table]:
    entries = [entry for entry in contest.ranked if entry.runs[0].card.top_features]
    for entry in entries:
        yield Table(
            f"{stem(contest)}-telling-{entry.name}",
            f"The most telling features for {entry.name}: {contest.title}",
            table_of(
                {"Class": label, "Features": " · ".join(plots.clipped(name, 40) for name, _ in features[:12])}
                for label, features in entry.runs[0].card.top_features.items()
            ),
            "Strongest first, from the first run. A name or boilerplate here suggests a shortcut.",
            quotes=True,
            folded=entry is not entries[0] or len(contest.classes) > plots.FEW_CLASSES,
        )


def _quoted(rows: pl.DataFrame, answer: str) -> pl.DataFrame:
    texts = pl.Series("Text", [plots.clipped(text, LONGEST_QUOTE) for text in rows["text"]], pl.String)
    return rows.select(texts, Label="label", **{answer: "predicted"}, Confidence="confidence", Place="place")


def examples(contest: Contest, entry: Entry, most: int) -> Iterator[Block]:
    if not most:
        return
    errors = mistakes.confident_errors(contest, entry)
    if len(errors):
        yield Table(
            f"{stem(contest)}-errors",
            f"The most confident errors of {entry.name}: {contest.title}",
            _quoted(errors.head(most), "Predicted"),
            f"Of {counted(len(errors), 'test row')} that its runs' mean probabilities get wrong.",
            quotes=True,
            folded=contest.transfer,
        )
    jury, doubtful = ([], pl.DataFrame()) if contest.transfer else mistakes.doubtful_labels(contest)
    if len(doubtful):
        yield Table(
            f"{stem(contest)}-labels",
            f"Likely wrong labels: {contest.title}",
            _quoted(doubtful.head(most), "Suggested"),
            f"Of {counted(len(doubtful), 'held-out row')} confidently relabelled by {series(jury)}. "
            "These are the models' suggestions, for a person to check.",
            quotes=True,
        )
    elif jury:
        yield Note(f"No held-out row's label is confidently contradicted by {series(jury)}.")
    elif not contest.transfer:
        yield Note("No labels are questioned, since no model that beats the majority class can judge them.")


def shortfalls(contest: Contest) -> Iterator[Note]:
    """Where a model had less to go on than its figure suggests. Counts are those of its first run."""
    cut, unparsed, once = [], [], []
    for entry in contest.ranked:
        run = entry.runs[0]
        if (trained := run.card.notes.get("truncated", 0)) or run.truncated:
            tested = f"{run.truncated:,} of {len(run.test.truth):,}"
            cut.append(f"{entry.name} ({trained:,} in training, {tested} in the test set)")
        if failed := run.card.notes.get("failed_parses"):
            unparsed.append(f"{entry.name} ({failed:,})")
        if run.card.seeded and len({run.files.seed for run in entry.runs}) == 1:
            once.append(entry.name)
    for opening, names in (
        ("Texts longer than the model reads were cut short for", cut),
        ("Some training texts could not be parsed for", unparsed),
        ("One seed cannot show the luck of training, so the intervals leave it out for", once),
    ):
        if names:
            yield Note(f"{opening} {series(names, 50)}.", "warning")
