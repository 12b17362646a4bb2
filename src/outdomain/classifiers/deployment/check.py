"""What can be said of a file that has no labels."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import polars as pl

from outdomain.classifiers.deployment import sheet
from outdomain.classifiers.deployment.inputs import batches, surveyed, trees_column
from outdomain.classifiers.deployment.judging import Judge
from outdomain.classifiers.deployment.results import Check
from outdomain.classifiers.deployment.survey import Survey
from outdomain.classifiers.deployment.tally import Tally
from outdomain.classifiers.saved import Model
from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.grid import LINE
from outdomain.tables.header import match_column, unnamed


def _sheet(found: Survey, chosen: pl.DataFrame, labels: list[str]) -> pl.DataFrame:
    """The file's own columns, and those to fill in. The model's answers would sway whoever labels it."""
    parts, start = [], 1
    for batch in batches(found):
        own = batch.with_columns(pl.int_range(start, start := start + len(batch)).alias(LINE))
        parts.append(own.filter(pl.col(LINE).is_in(chosen[sheet.ROW].implode())).rows())
    rows = pl.DataFrame([row for part in parts for row in part], own.schema, orient="row")
    rows = rows.rename(found.renamed(chosen.columns))
    if len(found.text) == 1 and found.text[0] == unnamed(found.columns.index(found.text[0])):
        rows = rows.rename({found.text[0]: "text"})  # the sheet has a header, though the file had none
    blank = [pl.lit(None, pl.String).alias(name) for name in labels if not match_column(name, found.columns)]
    rows = chosen.join(rows, left_on=sheet.ROW, right_on=LINE, maintain_order="left").with_columns(blank)
    return rows.select(pl.exclude(chosen.columns), *chosen.columns)


def check(
    model: Model,
    data: Any,
    text: Any = None,
    label: str | None = None,
    trees: str | None = None,
    to_label: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Check:
    reference = (judge := Judge(model)).needed_for("`check`")
    if to_label is not None and not (isinstance(to_label, Integral) and to_label > 0):
        raise OutdomainError("The number of rows to label must be a whole number, such as 100.")
    found = surveyed(data, model.card, text, options or {})
    if not found.with_text:
        raise OutdomainError(
            f"{found.name} has no text in {listed(found.text)}, so there is nothing to check."
        )
    tally, trees = Tally(reference, to_label or 0), trees_column(found, model.card, trees)
    for batch in batches(found):
        tally.add(judge(found.texts(batch), batch[trees] if trees else None))
    result = tally.result(model.classes, found.name)
    result.text_columns, result.notes = found.text, found.findings.lines()
    if to_label:
        result.label_columns = [label] if label else model.card.label_names
        result.sheet = _sheet(found, tally.to_label(to_label), result.label_columns)
    return result
