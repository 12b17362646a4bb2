"""A fingerprint of the code that a job runs. Snakemake sees a rule's script, but not what that imports."""

import ast
import hashlib
import re
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from outdomain import home
from outdomain.features import modules
from outdomain.features.modules import module_file, parsed, reachable
from outdomain.files import write_text

_PACKAGE = Path(__file__).resolve().parents[1]
_READER = sys.version.encode() + Path(modules.__file__).read_bytes()  # what else `parsed` depends on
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


def _syntax(source: Path, module: str) -> tuple[str, list[str]]:
    """A hash of the code that runs, and what it may import. It is kept, as parsing all takes a second."""
    key = hashlib.sha256(b"\0".join([_READER, f"{module} {source.name}".encode(), source.read_bytes()]))
    kept = home.cache() / "code" / key.hexdigest()
    try:
        code, *imported = kept.read_text(encoding="utf-8").split()
    except (OSError, ValueError):
        tree, names = parsed(source, module)
        code, imported = hashlib.sha256(ast.dump(tree).encode()).hexdigest(), sorted(names)
        with suppress(OSError):
            write_text(kept, "\n".join([code, *imported]))
    return code, imported


@cache
def _inspect(module: str) -> tuple[str, frozenset[str]] | None:
    """A hash of the module, and the modules that it runs by importing them."""
    if (source := _source(module)) is None:
        return None
    parent = module.rpartition(".")[0]
    code, imported = _syntax(source, module)
    # Templates and fitted weights are code too: page.html belongs to page.py.
    templates = [file for file in sorted(source.parent.glob(f"{source.stem}.*")) if file.suffix in _TEMPLATES]
    content = code.encode() + b"".join(file.read_bytes() for file in templates)
    followed = frozenset(name for name in {*imported, parent} if name and _is_followed(name, module))
    return hashlib.sha256(content).hexdigest(), followed


@cache
def fingerprint(script: Path, *further: str) -> str:
    """Of a rule's script, the library function that it names, further modules, and all that these import."""
    syntax = ast.dump(parsed(script)[0])
    used = reachable([*further, *re.findall(r"'(outdomain\.[\w.]+):\w+'", syntax)], _inspect)
    return hashlib.sha256("".join([syntax, *used.values()]).encode()).hexdigest()
