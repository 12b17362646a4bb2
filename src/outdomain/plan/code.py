"""A fingerprint of the code that a job runs: its modules and all that they import from this package."""

import ast
import hashlib
import sys
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_TEMPLATES = (".html", ".css", ".js")


@cache
def _source(module: str) -> Path | None:
    """The module's file, found without running it or its packages."""
    top, *below = module.split(".")
    if top == "outdomain":
        stem = _PACKAGE.joinpath(*below)
    else:
        spec = PathFinder.find_spec(top, [*sys.path, str(Path.cwd())])
        if spec is None:
            return None
        stem = Path(next(iter(spec.submodule_search_locations or []), spec.origin or "")).joinpath(*below)
    return next((file for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()), None)


@cache
def _inspect(module: str) -> tuple[str, frozenset[str]]:
    """A hash of the module's syntax tree, which ignores comments, docstrings and layout; and its imports."""
    source = _source(module)
    if source is None:
        return "", frozenset()
    try:
        tree = ast.parse(source.read_bytes())
    except SyntaxError:  # in a user's learner: its job will say so
        return "", frozenset()
    package = module.split(".") if source.name == "__init__.py" else module.split(".")[:-1]
    imported: set[str] = set()
    pending: list[ast.AST] = [tree]
    while pending:  # statements only: imports and docstrings are never inside an expression
        node = pending.pop()
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            origin = ".".join([*base, *filter(None, [node.module])])
            imported |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
        pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    # The package's own __init__ holds only the version, which changes no result.
    own = {name for name in imported if name.startswith(f"{module.split('.')[0]}.") and _source(name)}
    # Templates are code too: page.html belongs to page.py.
    templates = [file for file in sorted(source.parent.glob(f"{source.stem}.*")) if file.suffix in _TEMPLATES]
    content = ast.dump(tree).encode() + b"".join(file.read_bytes() for file in templates)
    return hashlib.sha256(content).hexdigest(), frozenset(own)


def modules_used(*entries: str) -> set[str]:
    used: set[str] = set()
    pending = list(entries)
    while pending:
        if (module := pending.pop()) not in used:
            used.add(module)
            pending += _inspect(module)[1]
    return used


@cache
def fingerprint(*entries: str) -> str:
    hashes = "".join(_inspect(module)[0] for module in sorted(modules_used(*entries)))
    return hashlib.sha256(hashes.encode()).hexdigest()
