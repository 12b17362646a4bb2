"""The tables that programs read: the figures of each run, model and source, and every prediction."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from outdomain.classifiers import schemas
from outdomain.classifiers.evaluation.choice import Choice, recommendations
from outdomain.classifiers.evaluation.held_out import HeldOut
from outdomain.classifiers.evaluation.leaderboard import Leaderboard, read_study
from outdomain.classifiers.evaluation.runs import Run, TaskRows, read_runs
from outdomain.classifiers.evaluation.sources import groups_table
from outdomain.classifiers.evaluation.study import RunFiles, Study
from outdomain.classifiers.objective import MetricName
from outdomain.corpora.label_sets import as_text
from outdomain.files import atomic
from outdomain.stats.metrics import metrics_for, value
from outdomain.tables import parquet

_RUN = ["task", "test", "model", "seed", "fold"]


def _metrics(held_out: HeldOut, run: Run) -> Iterator[tuple[Any, ...]]:
    key = [getattr(run.files, name) for name in _RUN]
    for ending, answers in held_out.views(run.test).items():
        for metric in metrics_for(answers.has_positive, answers.multi_label):
            yield *key, metric + ending, value(answers, metric), len(answers.rows)
    yield *key, "collapsed", float(run.collapsed), len(run.test.rows)


def metrics_table(boards: list[Leaderboard]) -> pl.DataFrame:
    runs = [(board, run) for board in boards for entry in board.entries.values() for run in entry.runs]
    return pl.DataFrame([row for pair in runs for row in _metrics(*pair)], schemas.METRICS, orient="row")


def write_run_metrics(
    path: Path,
    predictions: Path,
    documents: Path,
    split: Path,
    trained_on: tuple[Path, Path] | None = None,
    metric: MetricName | None = None,
    positive: str | None = None,
) -> None:
    """One run's rows of `metrics_table`.

    `documents` and `split` are the tested task's. Across tasks, `trained_on` is the same pair for the other.
    `metric` and `positive` are the training task's.
    """
    run = parquet.read(predictions, _RUN).row(0, named=True)
    tested = trained = TaskRows(documents, split, metric, positive)
    if run["task"] != run["test"]:
        assert trained_on, "the training task's files are needed to find leaked rows"
        trained = TaskRows(*trained_on, metric, positive)
    held_out = HeldOut(trained, tested)
    listed = [RunFiles(**run, folder=None, predictions=predictions)]
    _, [found] = read_runs(listed, held_out.documents, trained.objective.positive)
    rows = pl.DataFrame(list(_metrics(held_out, found)), schemas.METRICS, orient="row")
    parquet.write(rows, path, schemas.METRICS)


def leaderboard_table(boards: list[Leaderboard], choices: Mapping[str, Choice | None]) -> pl.DataFrame:
    """Best first. `choices` has each training task's recommendation."""
    rows = []
    for board in (board for board in boards if board.entries):
        choice = choices.get(board.trained.name)
        for entry in board.ranked:
            key = board.trained.name, board.tested.name, entry.name
            recommended = choice is not None and choice.entry.name == entry.name
            for ending, figures in entry.views.items():
                for metric, found in figures.items():
                    p = board.ranking.p_values.get(entry.name) if metric + ending == board.metric else None
                    rows.append((*key, metric + ending, found.value, *found.interval(), p, recommended))
    return pl.DataFrame(rows, schemas.LEADERBOARD, orient="row")


def _predictions(board: Leaderboard, run: Run) -> Iterator[pl.DataFrame]:
    leaked = run.is_test & ~np.isin(run.rows, board.unleaked(run.test).rows)
    known = board.documents.select("group", "label")[run.rows]
    known = known.with_columns(as_text(known["label"], run.card.multi_label), leaked=leaked)
    start, classes = 0, pl.lit(pl.Series([run.card.classes]))
    for lines in run.batches(list(schemas.PREDICTIONS)):
        yield lines.hstack(known.slice(start, len(lines))).with_columns(classes=classes.first())
        start += len(lines)


def write_all_predictions(boards: list[Leaderboard], path: Path) -> None:
    """Every development and test row of every run, written a piece at a time."""
    schema = schemas.ALL_PREDICTIONS
    with (
        atomic(path) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, pl.DataFrame(schema=schema).to_arrow().schema, compression="zstd") as writer,
    ):
        for board in boards:
            for run in (run for entry in board.entries.values() for run in entry.runs):
                for lines in _predictions(board, run):
                    writer.write_table(lines.select(schema.names()).cast(schema).to_arrow())


def write_tables(output: Path, study: Study) -> None:
    """`output` is metrics.parquet, and the others lie beside it."""
    boards = read_study(study)[1]
    choices = recommendations(boards)
    parquet.write(metrics_table(boards), output, schemas.METRICS)
    parquet.write(
        leaderboard_table(boards, choices), output.with_name("leaderboard.parquet"), schemas.LEADERBOARD
    )
    parquet.write(groups_table(boards), output.with_name("groups.parquet"), schemas.GROUPS)
    write_all_predictions(boards, output.with_name("predictions.parquet"))
