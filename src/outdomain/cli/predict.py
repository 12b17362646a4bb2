"""`outdomain predict`: a file of any size through a saved model."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outdomain.classifiers.deployment.inputs import batches, surveyed, trees_column
from outdomain.classifiers.deployment.judging import Judge, Judged
from outdomain.classifiers.deployment.review import Step, step_for
from outdomain.classifiers.saved import Model
from outdomain.cli.options import existing, speaking_of_options, tell
from outdomain.cli.replacing import check_replaceable
from outdomain.cli.saved import opened
from outdomain.corpora.label_sets import as_text, named
from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.grid import LINE
from outdomain.tables.writer import write_table
from outdomain.wording import counted


def _is_labelled(rows: pl.DataFrame) -> bool:
    after = dict(pairwise(rows.columns))
    return after.get("predicted", "").startswith("score_")


def _columns(judged: Judged, model: Model, plain: bool, explain: bool) -> pl.DataFrame:
    """For the rows that have a text."""
    answers = as_text(named(judged.answers, model.classes), model.card.multi_label).alias("predicted")
    columns = pl.DataFrame(judged.scores, [f"score_{name}" for name in model.classes], orient="row")
    columns = columns.select(answers, pl.all())
    if not plain:
        trust = {"confidence": judged.confidence, "novelty": judged.novelty}
        columns = columns.hstack(pl.DataFrame(trust).cast(pl.Float32))
    if explain:
        words = map(str, model.explain(judged.texts, judged.trees))
        columns = columns.with_columns(pl.Series("explanation", words, pl.String))
    return columns


def _outcome(steps: list[Step], target: float, marked: int, rows: int) -> str:
    if step := step_for(steps, target):
        return (
            f"{counted(marked, 'row')} ({marked / max(rows, 1):.1%}) marked in the column 'review', to be "
            f"left to people. On held-out rows that confidence left {1 - step.share:.1%}, and the rest were "
            f"{step.accuracy:.1%} right."
        )
    best = max(steps, key=lambda step: step.least)
    return (
        f"An accuracy of {100 * target:g}% cannot be met, so every row is marked in the column 'review'. "
        f"Held-out rows vouch for {np.floor(100 * best.least):.0f}% at most, on {best.share:.0%} of them."
    )


def predict_file(
    folder: Path,
    file: Path,
    output: Path,
    text: list[str] | None,
    trees: str | None,
    options: dict[str, Any],
    *,
    trust_remote_code: bool = False,
    explain: bool = False,
    accuracy: float | None = None,
    plain: bool = False,
    force: bool = False,
) -> None:
    if accuracy is not None and not 0 < accuracy <= 1:
        hint = f" For {accuracy:g}%, write {accuracy / 100:g}." * (1 < accuracy <= 100)
        raise OutdomainError(f"--accuracy is a share between 0 and 1.{hint}")
    if accuracy and plain:
        raise OutdomainError("--accuracy needs the confidence that --plain leaves out. Give one of them.")
    file = existing(file)
    model = opened(folder, file, output, options, trust_remote_code)
    judge = Judge(model, plain)
    steps = judge.needed_for("--accuracy").figures.steps if accuracy else []
    if not force:
        check_replaceable(output, _is_labelled, "an earlier output of `outdomain predict`")
    with speaking_of_options():
        found = surveyed(file, model.card, text, options)
        trees = trees_column(found, model.card, trees)
    tell(found.findings.lines())
    if not plain and not judge.reference:
        plain = True
        tell([judge.lacks("`confidence` and `novelty`")])
    step, rows, marked = step_for(steps, accuracy or 0), sum(found.heights), 0
    empty = rows - found.with_text

    def labelled() -> Iterator[pl.DataFrame]:
        nonlocal marked
        for number, batch in enumerate(batches(found)):
            judged = judge(found.texts(batch), batch[trees] if trees else None)
            result = _columns(judged, model, plain, explain)
            if accuracy:
                doubtful = judged.untested | (judged.confidence < (step.confidence if step else np.inf))
                result.insert_column(result.get_column_index("novelty") + 1, pl.Series("review", doubtful))
            lines = pl.Series(np.cumsum(judged.usable) - 1).set(pl.Series(~judged.usable), None)
            result = result.select(pl.all().gather(lines))
            if accuracy:
                result = result.with_columns(pl.col("review").fill_null(True))
                marked += int(result["review"].sum())
            if empty:
                result = result.with_columns(skipped=pl.when(lines.is_null()).then(pl.lit("empty text")))
            renamed = found.renamed(result.columns)
            if renamed and not number:
                tell([f"The input already has {listed(renamed)}, kept as {listed(renamed.values())}."])
            yield batch.drop(LINE).rename(renamed).hstack(result)

    write_table(output, labelled())
    skipped = f" {empty:,} with no text are marked in the column 'skipped'." if empty else ""
    print(f"Wrote {counted(rows, 'row')} to {output}, labelled by the text in {listed(found.text)}.{skipped}")
    if accuracy:
        print(_outcome(steps, accuracy, marked, rows))
