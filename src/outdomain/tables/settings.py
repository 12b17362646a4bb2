"""How a table is read."""

import codecs
from typing import Any

from pydantic import field_validator

from outdomain.settings import Settings


class Reading(Settings):
    """How a file is read. Whatever is left out is judged from the file."""

    sheet: str | None = None  # a workbook's sheet: its name, or its number from 1
    separator: str | None = None  # one character, or "tab"
    quoting: bool | None = None  # false where quotes are ordinary characters
    encoding: str | None = None
    header: bool | int | None = None  # its line; true for the first, false for none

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
