"""`outdomain predict`: a file of any size through a saved model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outdomain.classifiers.card import read_card
from outdomain.classifiers.decision import answers
from outdomain.classifiers.deployment.survey import survey
from outdomain.classifiers.saved import Model, load_model, paths_read
from outdomain.cli.options import existing, plain_warnings, speaking_of_options, tell, validated
from outdomain.runtime import progress
from outdomain.tables.findings import listed
from outdomain.tables.header import find_column
from outdomain.tables.settings import Reading
from outdomain.tables.writer import check_output, write_table

_ROWS = 2048  # scored and written at a time


def _labelled(
    frame: pl.DataFrame, texts: pl.Series, model: Model, trees: str | None, explain: bool
) -> pl.DataFrame:
    """`predicted` and a score for each class. They are empty where the text is."""
    usable = (texts != "").to_numpy()
    given = [tree or None for tree in frame[trees].str.strip_chars().filter(usable)] if trees else None
    scores = np.full((frame.height, len(model.classes)), np.nan, np.float32)
    scores[usable] = model.scores(texts.filter(usable).to_list(), given)
    best = pl.Series("predicted", model.classes).gather(answers(model.card.decision, np.nan_to_num(scores)))
    columns = pl.DataFrame(scores, [f"score_{name}" for name in model.classes], orient="row")
    predicted = pl.select(pl.when(pl.Series(usable)).then(best)).to_series()
    columns = columns.select(predicted, pl.all().fill_nan(None))
    if explain:
        words = map(str, model.explain(texts.filter(usable), given))
        cells = pl.Series("explanation", [next(words) if each else None for each in usable], pl.String)
        columns = columns.with_columns(cells)
    return columns


def predict_file(
    folder: Path,
    file: Path,
    output: Path,
    text: list[str] | None,
    trees: str | None,
    options: dict[str, Any],
    trust_remote_code: bool = False,
    explain: bool = False,
) -> None:
    folder, file = existing(folder), existing(file)
    check_output(output, [file, folder])
    card = read_card(folder)
    trees = (trees or card.trees_column) if card.trees_column else None
    with speaking_of_options():
        validated(Reading, options)
        found = survey(file, card, text, options)
        trees = trees and find_column(trees, found.columns, file.name, "trees")
    tell(found.findings.lines())
    with plain_warnings():
        model = load_model(folder, trust_remote_code=trust_remote_code)
    check_output(output, paths_read(folder))

    rows, count = sum(found.heights), sum(-(-height // _ROWS) for height in found.heights)
    empty = rows - found.with_text
    added = {"predicted", *(f"score_{name}" for name in model.classes), *(["skipped"] if empty else [])}
    added |= {"explanation"} if explain else set()
    renamed = {}
    for name in (name for name in found.columns if name in added):
        renamed[name] = f"{name} (input)"
        while renamed[name] in found.columns:
            renamed[name] += " (input)"
    if renamed:
        tell([f"The input already has {listed(renamed)}, kept as {listed(renamed.values())}."])

    def labelled() -> Iterator[pl.DataFrame]:
        nothing = pl.DataFrame(schema=dict.fromkeys(found.columns, pl.String))
        steps = (step for frame in found.start()[1] for step in frame.iter_slices(_ROWS))
        for step in progress(steps if rows else [nothing], f"Batches of {_ROWS} rows", count):
            frame = pl.concat([nothing, step], how="diagonal").select(pl.selectors.by_name(found.columns))
            result = _labelled(frame, found.texts(frame), model, trees, explain)
            if empty:
                result = result.with_columns(
                    skipped=pl.when(pl.col("predicted").is_null()).then(pl.lit("empty text"))
                )
            yield frame.rename(renamed).hstack(result)

    write_table(output, labelled())
    marked = f" {empty:,} with no text are marked in the column 'skipped'." if empty else ""
    print(f"Wrote {rows:,} rows to {output}, labelled by the text in {listed(found.text)}.{marked}")
