"""How a table is read."""

import codecs
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from outdomain.settings import Settings


def _columns(given: Any) -> Any:
    names = given if isinstance(given, list | tuple) else [given]
    if not names or not all(isinstance(name, str | int | float) and name != "" for name in names):
        raise ValueError("name a column, or list several")
    names = tuple(dict.fromkeys(map(str, names)))
    return names if len(names) > 1 else names[0]


def _values(given: Any) -> Any:
    values = given if isinstance(given, list | tuple) else [given]
    if not values or any(isinstance(value, list | dict) for value in values):
        raise ValueError("give a value, or list several")
    return tuple("" if v is None else str(v).lower() if isinstance(v, bool) else str(v) for v in values)


Columns = Annotated[str | tuple[str, ...], BeforeValidator(_columns)]
"""One column or several. Each is a name, a number from 1 or a dotted path."""

Where = dict[str, Annotated[tuple[str, ...], BeforeValidator(_values)]]
"""The values that a row may hold, under each of some columns."""


def each(columns: str | Sequence[str] | None) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


class Reading(Settings):
    """How a file is read. Whatever is left out is judged from the file."""

    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1. By default, it is the one that has your columns."""
    separator: str | None = None
    """The character between cells, or the word `tab`. By default, it is the one that reveals your columns."""
    quoting: bool | None = None
    """Whether quotes enclose cells. Write `false` where they are ordinary characters."""
    encoding: str | None = None
    """The encoding of files that are neither UTF-8 nor UTF-16 with its byte-order mark. Excel's plain CSV is
    `cp1252` in Western Europe and the Americas."""
    header: bool | int | None = None
    """The header's line, `true` for the first line, or `false` if there is none. By default, it is the row
    that has your columns' names."""

    @field_validator("separator", mode="before")
    @classmethod
    def _tab(cls, given: Any) -> Any:
        given = "\t" if given in ("tab", "\\t") else given
        if given is not None and (len(str(given)) != 1 or given in ('"', "\r", "\n")):
            raise ValueError("give one character, such as ';', or the word tab")
        return given

    @field_validator("header", mode="before")
    @classmethod
    def _line_or_switch(cls, given: Any) -> Any:
        if str(given).lower() in ("0", "none", "no", "false"):
            return None if given is None else False
        if str(given).lower() in ("yes", "true"):
            return True
        if not str(given).isdecimal():
            raise ValueError("give the header's line, or true for the first, or false if there is none")
        return int(given)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            "a".encode(given)
        except LookupError:
            raise ValueError(f"unknown encoding '{given}'. Examples: utf-8, cp1251, shift_jis.") from None
        return codecs.lookup(given).name
