"""`outdomain predict`: a file of any size through a saved model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outdomain.classifiers.card import read_card
from outdomain.classifiers.saved import Model, load_model
from outdomain.cli.options import existing, speaking_of_options, tell, validated
from outdomain.corpora.documents import read_folder
from outdomain.runtime import progress
from outdomain.tables.findings import Findings, listed
from outdomain.tables.grid import LINE, Scan
from outdomain.tables.header import find_column, match_column, text_column
from outdomain.tables.reader import batches, blank_columns, tidy_texts
from outdomain.tables.settings import Reading
from outdomain.tables.text import shown
from outdomain.tables.writer import check_output, write_table

_ROWS = 2048  # scored and written at a time

Pass = Callable[[], tuple[Scan, Iterator[pl.DataFrame]]]


@dataclass
class _Survey:
    """What a first pass finds. It is quick, and a fault on the last line then costs no hours of scoring."""

    findings: Findings
    columns: list[str] = field(default_factory=list)
    text: str = ""
    rows: int = 0
    steps: int = 0
    with_text: int = 0


def _passes(file: Path, reading: Reading, expect: list[str]) -> Pass:
    if file.is_dir():
        texts, findings = read_folder(file, reading.encoding)
        texts = texts.with_row_index(LINE, 1)
        return lambda: (Scan(shown(file.name), findings=findings, unit="text"), iter([texts]))

    def start() -> tuple[Scan, Iterator[pl.DataFrame]]:
        scan = Scan(shown(file.name), reading, expect, every_line=True)
        return scan, batches(file, scan)

    return start


def _survey(start: Pass, text: str, given: bool) -> _Survey:
    scan, frames = start()
    survey, names, used = _Survey(scan.findings), dict[str, None](), set[str]()

    def chosen() -> str:
        if given or match_column(text, list(names)):
            return text
        return "text" if match_column("text", list(names)) else text_column(text, list(names))

    for frame in frames:
        names |= dict.fromkeys(name for name in frame.columns if name != LINE)
        used |= set(frame.columns) - blank_columns(frame)
        survey.rows += frame.height
        survey.steps += -(-frame.height // _ROWS)
        for name in set(match_column(chosen(), list(names))) & set(frame.columns):
            texts = tidy_texts(frame[name], lambda index, lines=frame[LINE]: scan.place(lines[index]))  # type: ignore[misc]
            survey.with_text += int((texts != "").sum())
    survey.text = find_column(chosen(), list(names), scan.name, "text")
    survey.columns = [name for name in names if name in used or name == survey.text]
    return survey


def _labelled(frame: pl.DataFrame, model: Model, text: str, trees: str | None) -> pl.DataFrame:
    """`predicted` and a score for each class. They are empty where the text is."""
    texts = tidy_texts(frame[text], str)
    usable = (texts != "").to_numpy()
    given = [tree or None for tree in frame[trees].str.strip_chars().filter(usable)] if trees else None
    scores = np.full((frame.height, len(model.classes)), np.nan, np.float32)
    scores[usable] = model.scores(texts.filter(usable).to_list(), given)
    best = pl.Series("predicted", model.classes).gather(np.nan_to_num(scores).argmax(axis=1))
    columns = pl.DataFrame(scores, [f"score_{name}" for name in model.classes], orient="row")
    predicted = pl.select(pl.when(pl.Series(usable)).then(best)).to_series()
    return columns.select(predicted, pl.all().fill_nan(None))


def predict_file(
    folder: Path,
    file: Path,
    output: Path,
    text: str | None,
    trees: str | None,
    options: dict[str, Any],
    trust_remote_code: bool = False,
) -> None:
    folder, file = existing(folder), existing(file)
    check_output(output, [file, folder])
    card = read_card(folder)
    trees = (trees or card.trees_column) if card.trees_column else None
    start = _passes(file, validated(Reading, options), [text or card.text_column])
    with speaking_of_options():
        survey = _survey(start, text or card.text_column, text is not None)
        trees = trees and find_column(trees, survey.columns, file.name, "trees")
    tell(survey.findings.lines())
    model = load_model(folder, trust_remote_code=trust_remote_code)

    empty = survey.rows - survey.with_text
    added = {"predicted", *(f"score_{name}" for name in model.classes), *(["skipped"] if empty else [])}
    renamed = {}
    for name in (name for name in survey.columns if name in added):
        renamed[name] = f"{name} (input)"
        while renamed[name] in survey.columns:
            renamed[name] += " (input)"
    if renamed:
        tell([f"The input already has {listed(renamed)}, kept as {listed(renamed.values())}."])

    def labelled() -> Iterator[pl.DataFrame]:
        nothing = pl.DataFrame(schema=dict.fromkeys(survey.columns, pl.String))
        steps = (step for frame in start()[1] for step in frame.iter_slices(_ROWS))
        for step in progress(steps if survey.rows else [nothing], f"Batches of {_ROWS} rows", survey.steps):
            frame = pl.concat([nothing, step], how="diagonal").select(pl.selectors.by_name(survey.columns))
            result = _labelled(frame, model, survey.text, trees)
            if empty:
                result = result.with_columns(
                    skipped=pl.when(pl.col("predicted").is_null()).then(pl.lit("empty text"))
                )
            yield frame.rename(renamed).hstack(result)

    write_table(output, labelled())
    marked = f" {empty:,} with no text are marked in the column 'skipped'." if empty else ""
    print(f"Wrote {survey.rows:,} rows to {output}.{marked}")
