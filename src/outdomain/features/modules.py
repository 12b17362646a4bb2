"""A digest of a user's module, with the modules beside it that it imports."""

import ast
import hashlib
from contextlib import suppress
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path


def _read(file: Path, package: str) -> tuple[str, set[str]]:
    """The code without its comments, docstrings and layout; and what it may import."""
    tree, imported = ast.parse(file.read_bytes()), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                imported |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    # Versions of Python write strings with different quotes.
    return ast.unparse(tree).replace('"', "'"), imported


def module_contents(name: str) -> str:
    origin = Path(import_module(name).__file__ or "")
    root = origin.parents[name.count(".") + (origin.name == "__init__.py")]
    # An installed module's neighbours are other people's libraries.
    within = f"{name.partition('.')[0]}." if root.name.endswith("-packages") else ""
    code, pending = dict[str, str](), [name]
    while pending:
        module = pending.pop()
        if module in code or not f"{module}.".startswith(within) or module.partition(".")[0] == "outdomain":
            continue
        stem = root.joinpath(*module.split("."))
        places = {stem / "__init__.py": module, stem.with_suffix(".py"): module.rpartition(".")[0]}
        if file := next(filter(Path.is_file, places), None):
            try:
                code[module], imported = _read(file, places[file])
            except SyntaxError:
                code[module], imported = "", set()
            pending += imported
    return hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()
