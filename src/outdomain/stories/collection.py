"""Reading a collection of stories: a table, a Story Cloze file, a folder, an anthology or one story."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.corpora.folders import text_files
from outdomain.corpora.labels import merge_spellings
from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.stories import anthology
from outdomain.stories.schemas import STORIES, text_id
from outdomain.stories.settings import Collection
from outdomain.stories.text import story_text, tidy
from outdomain.tables import limits, parquet
from outdomain.tables.names import OTHER_SUFFIXES, is_table, suffix
from outdomain.tables.reader import Table, read_table
from outdomain.tables.settings import each
from outdomain.tables.text import read_text
from outdomain.tables.where import filtered

USUAL_NAMES = {
    "text": ("story", "text", "body", "content", "output", "response", "completion"),
    "id": ("id", "InputStoryid"),
    "prompt": ("prompt",),
    "group": ("genre", "group"),
    "system": ("system", "generator"),
}
MOST_SYSTEMS = 100
_LONGEST_NAME = 100  # of a system. A chat log's `system` column holds instructions instead
# The context of a Story Cloze example (Sharma et al. 2018). Its two endings are not part of the story.
_CLOZE = tuple(f"InputSentence{number}" for number in range(1, 5))
_PARAGRAPHS = re.compile(r"\n[ \t]*\n|[a-z,] *\n *[a-z]")  # a blank line, or a break within a sentence
_UNRATED = frozenset({"", "na", "n/a", "nan", "null", "none", "-"})

Columns = dict[str, Sequence[Any]]


def prepare(columns: Columns) -> pl.DataFrame:
    """Stories as typed (`text`, and any other of their columns) to schemas.STORIES."""
    count = len(columns["text"])
    given: Columns = {
        "id": [str(row + 1) for row in range(count)],
        **dict.fromkeys(("prompt", "group", "system"), [None] * count),
        **dict.fromkeys(("ratings", "scores"), [[]] * count),
        **columns,
    }
    for name, *typed in zip(given["id"], given["text"], given["prompt"], strict=True):
        if any(len(text or "") > limits.TEXT for text in typed):
            raise limits.too_long(f"Story {name}")
    texts = [
        story_text(text or "", prompt) for text, prompt in zip(given["text"], given["prompt"], strict=True)
    ]
    given |= {
        "text": texts,
        "text_id": [text_id(text) for text in texts],
        "prompt": [tidy(prompt or "") or None for prompt in given["prompt"]],
        **{name: _spelt_alike(given[name]) for name in ("group", "system")},
    }
    return pl.DataFrame({name: given[name] for name in STORIES}, STORIES)


def _spelt_alike(names: Sequence[str | None]) -> list[str | None]:
    merged, _ = merge_spellings(pl.Series([name or "" for name in names], dtype=pl.String))
    return [name or None for name in merged]


def read_collection(collection: Collection) -> Columns:
    """The collection's stories as they were typed, a list a column, in the file's order."""
    assert collection.data is not None
    path = locate(collection.data)
    named = [name for name in (*USUAL_NAMES, "ratings", "scores", "where") if getattr(collection, name)]
    if path.is_dir():
        if named:
            raise OutdomainError(
                f"{path} is a folder, so it has no column for `{named[0]}`. Remove that key."
            )
        return _from_folder(path, collection)
    tabular = is_table(path) or suffix(path) in OTHER_SUFFIXES or named or collection.separator
    if collection.format == "table" or (collection.format is None and tabular):
        return _from_table(path, collection)
    book = read_text(path, collection.encoding)
    if collection.format == "story":
        return {"id": [shown(path.stem)], "text": [book]}
    stories = anthology.cut(book)
    if len(stories) > (collection.format is None):
        titles, texts = zip(*stories, strict=True)
        return {"id": titles, "text": texts} if len(set(titles)) == len(titles) else {"text": texts}
    if collection.format == "anthology":
        raise OutdomainError(f"No story in {path.name} starts with a Roman numeral alone on a line.")
    if _PARAGRAPHS.search(book.strip()) and "\t" not in book.strip().partition("\n")[0]:
        raise OutdomainError(
            f"{path.name} has blank or wrapped lines, so it could be one story or many. "
            "Put each story in a file of its own and name their folder, "
            "or set `format` to story (one story) or table (a story a line)."
        )
    return _from_table(path, collection)


def read_prompts(collection: Collection) -> Columns:
    """The `prompt` and `group` of each story that a collection with `generate` is to hold."""
    assert collection.generate is not None
    if collection.data is None:
        return {"prompt": collection.generate.prompts, "group": [""] * len(collection.generate.prompts)}
    table = _filtered(locate(collection.data), collection)
    prompts = table.texts(_required(table, collection, "prompt"))
    group = _column(table, collection, "group")
    if "" in prompts:
        raise OutdomainError(f"The prompt at {table.places[prompts.index('')]} is empty. Fill or remove it.")
    return {"prompt": prompts, "group": table.column(group) if group else [""] * len(prompts)}


def _from_folder(folder: Path, collection: Collection) -> Columns:
    """A story a file. Its subfolder, if it is in one, is its group."""
    files = text_files(folder)
    if not files:
        raise OutdomainError(f"{folder} holds no text files. Put a story in each, or name a table instead.")
    places = [path.relative_to(folder) for path in files]
    return {
        "id": [shown(place.as_posix()) for place in places],
        "text": [read_text(path, collection.encoding) for path in files],
        "group": [shown(place.parts[0]) if len(place.parts) > 1 else None for place in places],
    }


def _filtered(path: Path, collection: Collection) -> Table:
    named = (*each(collection.text), *each(collection.system or None))
    named += tuple(filter(None, (collection.id, collection.prompt, collection.group)))
    expected = [*named, *(collection.ratings or ()), *collection.scores, *collection.where]
    if expected and is_table(path) and all(map(str.isdecimal, expected)):
        # Numbers alone would not tell a header from a story.
        expected += ["story", "prompt"]
    (table,) = filtered([read_table(path, collection, expected or ["story"])], collection.where)
    if not len(table):
        raise OutdomainError(f"{path.name} has no rows under its header.")
    return table


def _column(table: Table, collection: Collection, setting: str) -> str | None:
    if chosen := getattr(collection, setting):
        return table.series(chosen, setting).name
    return next((table.series(name).name for name in USUAL_NAMES[setting] if table.has(name)), None)


def _required(table: Table, collection: Collection, setting: str) -> str:
    only = table.columns[0] if len(table.columns) == 1 else None
    try:
        return _column(table, collection, setting) or only or table.series(setting, setting).name
    except OutdomainError as error:
        if setting != "text" or collection.text or collection.system:
            raise
        raise OutdomainError(f"{error} If each generator has a column, name them all as `system`.") from error


def _from_table(path: Path, collection: Collection) -> Columns:
    table = _filtered(path, collection)
    if isinstance(collection.system, tuple):
        return _side_by_side(table, collection, collection.system)
    return _from_rows(table, collection)


def _side_by_side(table: Table, collection: Collection, systems: tuple[str, ...]) -> Columns:
    """A row a prompt, with a column of stories for each system, and as many of ratings or of scores."""
    parts = []
    for number, column in enumerate(systems):
        own = {"text": column, "system": False, "ratings": (), "scores": ()}
        name = table.series(column, "system").name
        part = _from_rows(table, collection.model_copy(update=own))
        part = {"id": list(map(str, table.numbers)), **part, "system": [name] * len(table)}
        for setting, called in (("ratings", "rating"), ("scores", "given")):
            if named := getattr(collection, setting):
                part[setting] = [
                    [cell | {"name": called}] for cell in _numbers(table, named[number], setting)
                ]
        parts.append(part)
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: [part[name][row] for row in range(len(table)) for part in parts] for name in shared}


def _from_rows(table: Table, collection: Collection) -> Columns:
    columns: Columns = {}
    if collection.text is None and all(map(table.has, _CLOZE)):
        columns["text"] = [" ".join(context) for context in zip(*map(table.texts, _CLOZE), strict=True)]
        text = None
    elif isinstance(collection.text, tuple):
        columns["text"], text = table.texts(collection.text), None
    else:
        columns["text"] = table.texts(text := _required(table, collection, "text"))
    for setting in ("prompt", "group"):
        if (column := _column(table, collection, setting)) and column != text:
            columns[setting] = table.column(column)
    if systems := _systems(table, collection, text):
        columns["system"] = systems
    if column := _column(table, collection, "id"):
        ids = [cell.strip() for cell in table.column(column)]
        keys = list(zip(ids, systems or ids, strict=True))  # systems may number their stories alike
        counts = Counter(keys)
        faulty = next((row for row, key in enumerate(keys) if not key[0] or counts[key] > 1), None)
        if faulty is None:
            columns["id"] = ids
        elif collection.id:
            raise OutdomainError(
                f"The id '{ids[faulty]}' at {table.places[faulty]} is empty or used twice. "
                "Give each story its own, or remove `id` to number them."
            )
    ratings = _usual_ratings(table) if collection.ratings is None else collection.ratings
    for setting, names in (("ratings", ratings), ("scores", collection.scores)):
        if numbers := [_numbers(table, column, setting) for column in names]:
            columns[setting] = list(map(list, zip(*numbers, strict=True)))
    return columns


def _systems(table: Table, collection: Collection, text: str | None) -> list[str | None] | None:
    column = None if collection.system is False else _column(table, collection, "system")
    if not column or (not collection.system and column in (text, _column(table, collection, "group"))):
        return None
    systems = _spelt_alike(table.column(column))
    if names_systems(systems):
        return systems
    if collection.system:
        raise OutdomainError(
            f"The column '{column}' does not seem to name systems: there may be {MOST_SYSTEMS} of them, with "
            f"up to {_LONGEST_NAME} characters each. Name another as `system`."
        )
    return None


def names_systems(cells: Sequence[str | None]) -> bool:
    names = set(filter(None, cells))
    return len(names) <= MOST_SYSTEMS and all(len(name) <= _LONGEST_NAME for name in names)


def holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip().lower() not in _UNRATED]
    return 2 * sum(bool(re.fullmatch(r"-?[\d.,]+", cell)) for cell in filled) > len(filled)


def _usual_ratings(table: Table) -> list[str]:
    """The column `rating`, unless it holds words, as a rating by age does."""
    return ["rating"] * (table.has("rating") and holds_numbers(table.column("rating")))


def _numbers(table: Table, column: str, setting: str) -> list[dict[str, Any]]:
    numbers, cells = [], table.series(column, setting)
    name = cells.name if column.isdecimal() else column
    for row, cell in enumerate(cells):
        try:
            value = None if cell.strip().lower() in _UNRATED else float(cell.replace(",", "."))
        except ValueError:
            value = math.inf
        if value is not None and not math.isfinite(value):
            raise OutdomainError(
                f"The {setting[:-1]} '{cell[:40]}' under '{name}' at {table.places[row]} is not a number. "
                "Correct it, or leave the cell empty."
            )
        numbers.append({"name": name, "value": value})
    return numbers


def write_collection(output: Path, collection: Collection) -> None:
    parquet.write(prepare(read_collection(collection)), output, STORIES)
