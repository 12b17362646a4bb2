"""Checking a command's options with the settings classes that check a config."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from outdomain.errors import OutdatedWarning, OutdomainError, suggest
from outdomain.settings import Settings

S = TypeVar("S", bound=Settings)

_SETTING = re.compile(
    r"`(text|label|multi_label|group|trees|prompt|id|system|ratings|scores|format|pages"
    r"|server|key_variable|sheet|separator|quoting|encoding|header)(?::( \w+| \"[^\"\\]\"))?`"
)


def existing(path: Path) -> Path:
    path = path.expanduser()
    if not path.exists():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggest(path.name, siblings)
        raise OutdomainError(f"{path} does not exist.{f' {hint}' if hint.startswith('Did') else ''}")
    if not path.is_dir() and not path.is_file():
        raise OutdomainError(f"{path} is a pipe or a device, which cannot be read twice. Save it as a file.")
    return path


def validated(kind: type[S], options: Mapping[str, object]) -> S:
    try:
        return kind.model_validate(dict(options))
    except ValidationError as error:
        first = error.errors()[0]
        option = "" if first["loc"][:1] in ((), ("data",)) else f"--{first['loc'][0]}: "
        raise OutdomainError(option.replace("_", "-") + first["msg"].removeprefix("Value error, ")) from error


def as_options(message: str) -> str:
    """Turn the settings that a message names into the options of the same names."""
    return _SETTING.sub(lambda found: f"`--{found[1].replace('_', '-')}{found[2] or ''}`", message)


@contextmanager
def speaking_of_options() -> Iterator[None]:
    try:
        yield
    except OutdomainError as error:
        raise OutdomainError(as_options(str(error))) from error


def printable(text: str) -> str:
    """Users' text with no control character left to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def tell(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(as_options(line)), file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show a warning as a sentence, without the line of code that gave it."""
    with warnings.catch_warnings(action="always", category=OutdatedWarning):
        warnings.showwarning = lambda message, *_, **__: tell([f"Warning: {message}"])
        yield
