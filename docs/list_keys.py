"""Prints reference/keys.md from the definitions of the settings. `make keys` runs it."""

import ast
import inspect
import json
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from outdomain.config import Config
from outdomain.corpora.settings import Classes, Parts
from outdomain.settings import Checkpoint, Download, Settings
from outdomain.stories.judge.settings import LocalJudge, ServerJudge
from outdomain.stories.settings import Collection, Generation
from outdomain.tables.settings import Reading

INTRO = """# The config's keys

<!-- `make keys` writes this page from the definitions of the settings. Edit those instead. -->

This page lists every key. [The config](config.md) explains how the file is read. In a heading,
`NAME` stands for a name that you choose. A model's [preset](models.md) may change its kind's defaults.
"""
HEADINGS = {
    Config: "The top level",
    Classes: "`tasks.NAME.data`, by class",
    Parts: "`tasks.NAME.data`, already split",
    Collection: "A collection: `stories.authored` or `stories.collections.NAME`",
    Generation: "A collection's `generate`",
    LocalJudge: "`stories.judge`, on this machine",
    ServerJudge: "`stories.judge`, behind a server",
    Checkpoint: "A checkpoint",
    Download: "A download",
}


def parts(annotation: Any, place: str) -> Iterator[tuple[Any, str]]:
    """Every type within an annotation, with its place in a config."""
    yield annotation, place
    for part in get_args(annotation):
        yield from parts(part, f"{place}.NAME" if get_origin(annotation) is dict else place)


def sections(settings: type[Settings], place: str, found: dict[type[Settings], str]) -> None:
    found[settings] = place
    for key, field in settings.model_fields.items():
        for part, inner in parts(field.annotation, f"{place}.{key}".lstrip(".")):
            if isinstance(part, type) and issubclass(part, Settings) and part not in found:
                sections(part, inner, found)


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default.name if isinstance(field.default, Checkpoint) else field.default
    if field.default_factory or isinstance(value, Settings) or value in (None, ()):
        return ""
    value = to_jsonable_python(value)
    return f"`{value if isinstance(value, str) else json.dumps(value).replace(chr(34), '')}`"


@cache
def docstrings(settings: type[Settings]) -> dict[str, str]:
    """pydantic can read them too, but that would slow the start of every job."""
    found = {}
    for owner in (owner for owner in reversed(settings.__mro__) if issubclass(owner, Settings)):
        for pair in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[key] = text
    return found


def meaning(settings: type[Settings], key: str) -> str:
    if key not in docstrings(settings):
        raise SystemExit(f"{settings.__name__}.{key} needs a docstring.")
    annotation = settings.model_fields[key].annotation
    literals = (get_args(part) for part, _ in parts(annotation, "") if get_origin(part) is Literal)
    choices = [f"`{choice}`" for each in literals for choice in each if isinstance(choice, str)]
    listed = f" The choices are {', '.join(choices[:-1])} and {choices[-1]}." if len(choices) > 1 else ""
    return " ".join(docstrings(settings)[key].split()).replace("|", r"\|") + listed


def heading(settings: type[Settings], place: str) -> str:
    if settings in HEADINGS:
        return HEADINGS[settings]
    kind = settings.model_fields.get("kind") if place.endswith(("NAME", "parser")) else None
    return f"`{place}`" + (f", of the kind `{kind.default}`" if kind else "")


def page() -> Iterator[str]:
    found: dict[type[Settings], str] = {}
    sections(Config, "", found)
    yield INTRO
    for settings in sorted(found, key=lambda each: each in (Checkpoint, Download)):
        # How a file is read matters least, but is inherited and so comes first.
        keys = sorted(settings.model_fields, key=lambda key: key in Reading.model_fields)
        if fields := {key: settings.model_fields[key] for key in keys if key != "kind"}:
            yield f"## {heading(settings, found[settings])}\n\n| Key | Default | Meaning |\n|---|---|---|"
            yield from (
                f"| `{key}` | {default(each)} | {meaning(settings, key)} |" for key, each in fields.items()
            )
            yield ""


if __name__ == "__main__":
    print("\n".join(page()).rstrip())
