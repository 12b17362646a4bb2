"""A digest of a user's module, with the modules beside it that it imports."""

import ast
import hashlib
from contextlib import suppress
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path


def parsed(file: Path, package: str) -> tuple[ast.Module, set[str]]:
    """The code that runs, without comments, docstrings or layout; and what it may import."""
    try:
        tree, imported = ast.parse(file.read_bytes()), set()
    except SyntaxError:  # whoever imports it will say so
        return ast.parse(""), set()
    pending: list[ast.AST] = [tree]
    while pending:  # statements only: imports and docstrings are never inside an expression
        node = pending.pop()
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                imported |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            node.body = []
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
        pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return tree, imported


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
            tree, imported = parsed(file, places[file])
            code[module] = ast.unparse(tree).replace('"', "'")  # versions of Python write other quotes
            pending += imported
    return hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()
