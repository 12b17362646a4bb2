"""How a file is read for a saved model: as the model's own file was read, where that fits."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.classifiers.card import Card
from outdomain.corpora.unlabelled import read_folder
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables.findings import Findings, listed
from outdomain.tables.grid import BATCH_ROWS, LINE, Scan
from outdomain.tables.header import TEXT_NAMES, find_column, match_column, text_column, unnamed
from outdomain.tables.nested import frame_of
from outdomain.tables.reader import batches, blank_columns, joined_texts
from outdomain.tables.settings import Reading, each
from outdomain.tables.text import fold

Pass = Callable[[], tuple[Scan, Iterator[pl.DataFrame]]]


@dataclass
class Survey:
    """What a first pass finds. It is quick, and a fault on the last line then costs no hours of scoring."""

    start: Pass
    name: str
    findings: Findings
    columns: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)  # the columns that are joined into each text
    heights: list[int] = field(default_factory=list)  # of its frames
    with_text: int = 0

    def texts(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's tidy text, in a frame that has all of `columns`."""
        return joined_texts([frame[name] for name in self.text], str)

    def renamed(self, added: Sequence[str]) -> dict[str, str]:
        """New names for the columns that are called like those to be added."""
        names = {}
        for name in (name for name in self.columns if name in added):
            names[name] = f"{name} (input)"
            while names[name] in self.columns:
                names[name] += " (input)"
        return names


def _passes(file: Path, reading: Reading, expect: list[str]) -> Pass:
    if file.is_dir():
        texts, findings = read_folder(file, reading.encoding)
        texts = texts.with_row_index(LINE, 1)
        return lambda: (Scan(shown(file.name), findings=findings, unit="text"), iter([texts]))

    def start() -> tuple[Scan, Iterator[pl.DataFrame]]:
        scan = Scan(shown(file.name), reading, expect, every_line=True)
        return scan, batches(file, scan)

    return start


def as_in_training(trained: str, columns: list[str]) -> str | None:
    """The model's own column. Its number counts only where the file does not name that column."""
    if not trained.isdecimal():
        return trained if match_column(trained, columns) else None
    there = next(iter(match_column(trained, columns)), "")
    nameless = there == unnamed(int(trained) - 1) or there.isdecimal()
    return trained if nameless and not match_column("text", columns) else None


def _likeliest(trained: str, columns: list[str]) -> str:
    usual = [name for name in columns if fold(name) in TEXT_NAMES] if trained.isdecimal() else []
    if found := as_in_training(trained, columns):
        return found
    # A model that learned from `data.body` may be given a flat table.
    for name in (trained.rpartition(".")[2], "text"):
        if not name.isdecimal() and match_column(name, columns):
            return name
    return usual[0] if len(usual) == 1 else text_column("text" if trained.isdecimal() else trained, columns)


def _own_columns(trained: list[str], columns: list[str]) -> list[str]:
    found = [as_in_training(name, columns) for name in trained]
    return trained if all(found) else []


def _likeliest_columns(trained: list[str], columns: list[str]) -> list[str]:
    """One column stands for several only in a file that has none of them, or nothing else."""
    if len(trained) == 1:
        return [_likeliest(trained[0], columns)]
    flat = [name.rpartition(".")[2] for name in trained]
    if found := _own_columns(trained, columns) or _own_columns(flat, columns):
        return found
    some = any(match_column(name, columns) for name in trained if not name.isdecimal())
    if len(columns) == 1 or (not some and match_column("text", columns)):
        return [text_column("text", columns)]
    return [name for name in trained if not name.isdecimal()]


def _survey(start: Pass, choose: Callable[[list[str]], list[str]]) -> Survey:
    scan, frames = start()
    survey, names, used = Survey(start, scan.name, scan.findings), dict[str, None](), set[str]()
    with_text = Counter[tuple[str, ...]]()
    for frame in frames:
        names |= dict.fromkeys(name for name in frame.columns if name != LINE)
        used |= set(frame.columns) - blank_columns(frame)
        survey.heights.append(frame.height)
        chosen = [found for name in choose(list(names)) for found in match_column(name, list(names))]
        if held := tuple(name for name in chosen if name in frame.columns):
            place = lambda index, lines=frame[LINE]: scan.place(lines[index])  # noqa: E731
            with_text[held] += int((joined_texts([frame[name] for name in held], place) != "").sum())
    if not (chosen := choose(list(names))):
        raise OutdomainError(
            f"{scan.name} lacks the model's columns. Set `text` to those that hold the texts."
        )
    survey.text = [find_column(name, list(names), scan.name, "text", scan.paths) for name in chosen]
    survey.with_text = sum(count for held, count in with_text.items() if set(held) <= set(survey.text))
    survey.columns = [name for name in names if name in used or name in survey.text]
    return survey


def _expected(card: Card, text: Sequence[str] | None) -> list[str]:
    return each(text) or [name for name in each(card.text_column) if not name.isdecimal()] or ["text"]


def survey_frame(frame: pl.DataFrame, card: Card, text: Sequence[str] | None, also: Sequence[str]) -> Survey:
    """Its cells are read as those of a parquet file are."""

    def start() -> tuple[Scan, Iterator[pl.DataFrame]]:
        scan = Scan("The data", expect=[*_expected(card, text), *also], unit="record")
        starts = range(0, max(len(frame), 1), BATCH_ROWS)
        return scan, (frame_of(frame.slice(at, BATCH_ROWS).to_struct(), at + 1, scan) for at in starts)

    return _survey(start, lambda columns: each(text) or _likeliest_columns(each(card.text_column), columns))


def survey(
    file: Path, card: Card, text: Sequence[str] | None, options: dict[str, Any], also: Sequence[str] = ()
) -> Survey:
    """`text` and `options` are the user's, and come before all that the model remembers.

    `also` names further columns that the file is expected to have.
    """
    remembered = {key: value for key, value in card.reading.items() if key not in options}
    if remembered.get("header") is False:
        del remembered["header"]  # it would hide the header of a file that has one
    given, trained, expect = each(text), each(card.text_column), [*_expected(card, text), *also]

    def read(settings: dict[str, Any], choose: Callable[[list[str], list[str]], list[str]]) -> Survey:
        start = _passes(file, Reading.model_validate(settings | options), expect)
        found = _survey(start, lambda columns: given or choose(trained, columns))
        if settings:
            used = (f"{key}: {value}" for key, value in settings.items())
            found.findings.note(f"Read as the model's own file was, with {listed(used)}.")
        return found

    # A layout that does not fit shows, in that the column is not found. A wrong encoding would not.
    encoding = {key: value for key, value in remembered.items() if key == "encoding"}
    if remembered != encoding:
        with suppress(OutdomainError):
            return read(remembered, _own_columns)
    return read(encoding, _likeliest_columns)
