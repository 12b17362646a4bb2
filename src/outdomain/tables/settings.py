"""How a table is read."""

import codecs
from typing import Any

from pydantic import field_validator

from outdomain.settings import Settings


class Reading(Settings):
    """How a file is read. Whatever is left out is judged from the file."""

    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1. By default, it is the one that has your columns."""
    separator: str | None = None
    """The character between cells, or the word `tab`. By default, it is the one that reveals your columns."""
    quoting: bool | None = None
    """Whether quotes enclose cells. Write `false` where they are ordinary characters."""
    encoding: str | None = None
    """The name of the file's encoding, such as `cp1251` or `shift_jis`."""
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
