"""How a file is read for a saved model: as the model's own file was read, where that fits."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.classifiers.card import Card
from outdomain.corpora.unlabelled import read_folder
from outdomain.errors import OutdomainError
from outdomain.files import files_under, shown
from outdomain.tables.findings import Findings, listed
from outdomain.tables.grid import LINE, Scan
from outdomain.tables.header import TEXT_NAMES, find_column, match_column, text_column, unnamed
from outdomain.tables.reader import batches, blank_columns, tidy_texts
from outdomain.tables.settings import Reading
from outdomain.tables.text import fold, open_bytes, open_text

Pass = Callable[[], tuple[Scan, Iterator[pl.DataFrame]]]


@dataclass
class Survey:
    """What a first pass finds. It is quick, and a fault on the last line then costs no hours of scoring."""

    start: Pass
    findings: Findings
    columns: list[str] = field(default_factory=list)
    text: str = ""
    heights: list[int] = field(default_factory=list)  # of its frames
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


def _as_in_training(trained: str, columns: list[str]) -> str | None:
    """The model's own column. Its number counts only where the file does not name that column."""
    if not trained.isdecimal():
        return trained if match_column(trained, columns) else None
    there = next(iter(match_column(trained, columns)), "")
    nameless = there == unnamed(int(trained) - 1) or there.isdecimal()
    return trained if nameless and not match_column("text", columns) else None


def _likeliest(trained: str, columns: list[str]) -> str:
    usual = [name for name in columns if fold(name) in TEXT_NAMES] if trained.isdecimal() else []
    if found := _as_in_training(trained, columns):
        return found
    if match_column("text", columns):
        return "text"
    return usual[0] if len(usual) == 1 else text_column("text" if trained.isdecimal() else trained, columns)


def _survey(start: Pass, choose: Callable[[list[str]], str | None]) -> Survey:
    scan, frames = start()
    survey, names, used = Survey(start, scan.findings), dict[str, None](), set[str]()
    with_text = Counter[str]()
    for frame in frames:
        names |= dict.fromkeys(name for name in frame.columns if name != LINE)
        used |= set(frame.columns) - blank_columns(frame)
        survey.heights.append(frame.height)
        for name in set(match_column(choose(list(names)) or "", list(names))) & set(frame.columns):
            texts = tidy_texts(frame[name], lambda index, lines=frame[LINE]: scan.place(lines[index]))  # type: ignore[misc]
            with_text[name] += int((texts != "").sum())
    survey.text = find_column(choose(list(names)) or "text", list(names), scan.name, "text")
    survey.with_text = with_text[survey.text]
    survey.columns = [name for name in names if name in used or name == survey.text]
    return survey


def _is_unicode(file: Path) -> bool:
    """Whether the bytes themselves say so. Next to no other text is valid UTF-8, beyond plain ASCII."""
    with suppress(OutdomainError), open_text(file) as stream, open_bytes(file) as raw:
        blocks = iter(partial(raw.read, 2**20), b"")
        return stream.encoding.startswith("utf") and not all(map(bytes.isascii, blocks))
    return False


def survey(file: Path, card: Card, text: str | None, options: dict[str, Any]) -> Survey:
    """`text` and `options` are the user's, and come before all that the model remembers."""
    remembered = {key: value for key, value in card.reading.items() if key not in options}
    if remembered.get("header") is False:
        del remembered["header"]  # it would hide the header of a file that has one
    if "encoding" in remembered and any(map(_is_unicode, files_under(file))):
        del remembered["encoding"]
    expect = [text or ("text" if card.text_column.isdecimal() else card.text_column)]

    def read(settings: dict[str, Any], choose: Callable[[str, list[str]], str | None]) -> Survey:
        start = _passes(file, Reading.model_validate(settings | options), expect)
        found = _survey(start, lambda columns: text or choose(card.text_column, columns))
        if settings:
            used = (f"{key}: {value}" for key, value in settings.items())
            found.findings.note(f"Read as the model's own file was, with {listed(used)}.")
        return found

    # A layout that does not fit shows, in that the column is not found. A wrong encoding would not.
    encoding = {key: value for key, value in remembered.items() if key == "encoding"}
    if remembered != encoding:
        with suppress(OutdomainError):
            return read(remembered, _as_in_training)
    return read(encoding, _likeliest)
