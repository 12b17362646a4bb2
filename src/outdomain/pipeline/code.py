"""A fingerprint of the code that a job runs. Snakemake sees a rule's script, but not what that imports."""

import ast
import hashlib
import re
import sys
import sysconfig
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from outdomain.features.modules import module_file, parsed, reachable

_PACKAGE = Path(__file__).resolve().parents[1]
_TEMPLATES = (".html", ".css", ".js", ".json")
# Messages, progress, paths and the version change no result.
_INERT = {"outdomain", *(f"outdomain.{name}" for name in ("errors", "runtime", "home", "files", "downloads"))}
_INSTALLED = {sysconfig.get_path(kind) for kind in ("purelib", "platlib")}


@cache
def _source(module: str) -> Path | None:
    """The module's file, found without running it or its packages."""
    top, *below = module.split(".")
    if top == "outdomain":
        stem = _PACKAGE.joinpath(*below)
    elif top not in sys.stdlib_module_names and (
        spec := PathFinder.find_spec(top, [*sys.path, str(Path.cwd())])
    ):
        stem = Path(next(iter(spec.submodule_search_locations or []), spec.origin or "")).joinpath(*below)
    else:
        return None
    return module_file(stem)


def _is_followed(name: str, importer: str) -> bool:
    """A module's own package is, and so is the user's own code. Other installed libraries are not."""
    source = None if name in _INERT else _source(name)
    ours = name.partition(".")[0] in (importer.partition(".")[0], "outdomain")
    return source is not None and (ours or not any(map(source.is_relative_to, _INSTALLED)))


@cache
def _inspect(module: str) -> tuple[str, frozenset[str]] | None:
    """A hash of the module, and the modules that it runs by importing them."""
    if (source := _source(module)) is None:
        return None
    parent = module.rpartition(".")[0]
    tree, imported = parsed(source, module)
    # Templates and fitted weights are code too: page.html belongs to page.py.
    templates = [file for file in sorted(source.parent.glob(f"{source.stem}.*")) if file.suffix in _TEMPLATES]
    content = ast.dump(tree).encode() + b"".join(file.read_bytes() for file in templates)
    followed = frozenset(name for name in {*imported, parent} if name and _is_followed(name, module))
    return hashlib.sha256(content).hexdigest(), followed


@cache
def fingerprint(script: Path, *modules: str) -> str:
    """Of a rule's script, the library function that it names, further modules, and all that these import."""
    syntax = ast.dump(parsed(script)[0])
    used = reachable([*modules, *re.findall(r"'(outdomain\.[\w.]+):\w+'", syntax)], _inspect)
    return hashlib.sha256("".join([syntax, *used.values()]).encode()).hexdigest()
