"""The audit of every task, and the optimism gap."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import cast

import polars as pl

from outdomain.classifiers.evaluation.runs import TaskResults
from outdomain.classifiers.report import plots
from outdomain.classifiers.report.diagnostics import LONGEST_QUOTE
from outdomain.classifiers.report.splits import kind_name, split_name
from outdomain.corpora.audit_findings import Audit
from outdomain.corpora.label_sets import as_text
from outdomain.report.labels import clipped, shortened
from outdomain.report.parts import COUNT, Block, Figure, Note, Section, Table, percent, table_of
from outdomain.stats.metrics import METRICS, Metric
from outdomain.wording import series


def section(tasks: list[TaskResults], examples: int) -> Section:
    audits = {task: task.audit for task in tasks if task.audit}
    blocks: list[Block] = [*_optimism(tasks), *(_tables(audits) if audits else ())]
    blocks += [Section(task.name, list(_task(task, examples))) for task in tasks]
    return Section("Audit", blocks)


def _optimism(tasks: list[TaskResults]) -> Iterator[Block]:
    if missing := [task.name for task in tasks if not task.optimism]:
        yield Note(f"The optimism gap is missing for {series(missing, 50)}.", "warning")
    if alone := [task.name for task in tasks if task.optimism and not task.optimism.honest]:
        yield Note(f"There is no optimism gap for {series(alone, 50)}: no groups or twins could be held out.")
    found = {task: task.optimism for task in tasks if task.optimism and task.optimism.honest}
    if not found:
        return
    caption = (
        "One cheap model (TF-IDF with a linear SVM), under the honest split and with its rows shuffled "
        "within each class, so that both sides keep their size. The gap is what a careless split would add. "
        "Rows tied in ways that the data does not name, such as by a shared author, inflate both figures."
    )
    size = (7.5, 1.2 + 0.42 * len(found))
    names = shortened((task.name for task in found), 36)
    named = {
        f"{n} ({kind_name(t, str(o.honest))})": o for n, (t, o) in zip(names, found.items(), strict=True)
    }
    yield Figure("optimism", "The optimism gap", partial(plots.optimism, found=named), caption, size)
    rows = [
        {
            "Task": task.name,
            "Metric": METRICS[cast(Metric, metric)].name,
            "Honest split": kind_name(task, str(optimism.honest)),
            "Shuffled": percent(figures.shuffled.value),
            "Honest": percent(figures.honest.value),
            "Gap": percent(figures.gap.value),
            "Low": percent(figures.gap.low),
            "High": percent(figures.gap.high),
        }
        for task, optimism in found.items()
        for metric, figures in optimism.gaps[str(optimism.honest)].items()
    ]
    caption = "In per cent. Low and high bound the gap's 95% interval."
    yield Table("optimism", "The optimism gap in figures", table_of(rows), caption, digits=1)


def _tables(audits: dict[TaskResults, Audit]) -> Iterator[Table]:
    corpora = [
        {
            "Task": task.name,
            "Rows": audit.rows,
            "Classes": len(audit.classes),
            "Smallest class": min(audit.classes.values()),
            "Largest class": max(audit.classes.values()),
            "Groups": audit.groups or None,
            "Exact duplicates": audit.duplicates,
            "Near-duplicates": audit.near_duplicates,
            "Texts under several labels": audit.conflicts,
        }
        for task, audit in audits.items()
    ]
    yield Table(
        "audit-corpora", "Corpora", table_of(corpora), "A duplicate is a row that repeats an earlier one."
    )
    splits = [
        {
            "Task": task.name,
            "Split": split_name(task),
            "Train": fmean(fold.rows("train") for fold in audit.folds),
            "Dev": fmean(fold.rows("dev") for fold in audit.folds),
            "Test": fmean(fold.rows("test") for fold in audit.folds),
            "Test rows with a twin in training": fmean(fold.leaked for fold in audit.folds),
            "Test rows of a trained group": fmean(fold.test_in_trained_groups for fold in audit.folds),
        }
        for task, audit in audits.items()
    ]
    yield Table("audit-splits", "Splits", table_of(splits), "Rows, as a mean over folds.", digits=0)
    distances = [
        {
            "Task": task.name,
            "Unseen words, %": percent(fmean(fold.distance.unseen_words for fold in audit.folds)),
            "Unseen if shuffled": percent(
                fmean(fold.distance_if_shuffled.unseen_words for fold in audit.folds)
            ),
            "Divergence": fmean(fold.distance.divergence for fold in audit.folds),
            "Divergence if shuffled": fmean(fold.distance_if_shuffled.divergence for fold in audit.folds),
            "Words a text, train": fmean(fold.train_length for fold in audit.folds),
            "Words a text, test": fmean(fold.test_length for fold in audit.folds),
        }
        for task, audit in audits.items()
    ]
    yield Table(
        "audit-distance",
        "How far test is from train",
        table_of(distances),
        "Divergence is Jensen-Shannon's between word frequencies, from 0 to 1. Small samples differ by "
        "chance, so each figure stands beside that of the same rows dealt at random. Lengths are medians.",
        {"Divergence": ".3f", "Divergence if shuffled": ".3f"}
        | dict.fromkeys(("Words a text, train", "Words a text, test"), COUNT),
        digits=1,
    )


def _task(task: TaskResults, examples: int) -> Iterator[Block]:
    audit = task.audit
    if said := " ".join(filter(None, [task.reading.how, *(audit.facts() if audit else [])])):
        yield Note(said)
    yield from (
        Note(line, "warning" if line.startswith("Check:") else "plain") for line in task.reading.lines()
    )
    if not audit:
        yield Note("The audit is missing, because a job failed or has not run.", "warning")
        return
    yield from (Note(line, "warning") for line in audit.warnings())
    first = audit.folds[0]
    balance = [
        {"Class": label, "Rows": rows, "%": percent(rows / audit.rows)}
        | {
            name: side.get(label, 0)
            for name, side in (("Train", first.train), ("Dev", first.dev), ("Test", first.test))
        }
        for label, rows in audit.classes.items()
    ]
    caption = "The parts are those of the first fold." if len(audit.folds) > 1 else ""
    yield Table(
        f"{task.name}-balance",
        f"Class balance: {task.name}",
        table_of(balance),
        caption,
        digits=1,
        folded=True,
    )
    if audit.conflicts and examples and task.ready:
        copies = (task.documents.filter(pl.col("id").is_in(ids)) for ids in audit.conflicting_ids[:examples])
        copies = (rows.with_columns(as_text(rows["label"], task.reading.multi_label)) for rows in copies)
        conflicts = [
            {
                "Text": clipped(rows["text"][0], LONGEST_QUOTE),
                "Labels": rows["label"].unique(maintain_order=True).to_list(),
                "Places": rows.unique("label", keep="first", maintain_order=True)["place"].to_list(),
            }
            for rows in copies
        ]
        title, caption = (
            f"Texts under several labels: {task.name}",
            f"{len(conflicts):,} of {audit.conflicts:,}.",
        )
        yield Table(f"{task.name}-conflicts", title, table_of(conflicts), caption, quotes=True, folded=True)
