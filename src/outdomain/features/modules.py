"""A digest of a user's module, with the modules beside it that it imports."""

import ast
import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path


def parsed(file: Path, module: str = "") -> tuple[ast.Module, set[str]]:
    """The code that runs, without comments, docstrings or layout; and what it may import."""
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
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


def module_file(stem: Path) -> Path | None:
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


def reachable(
    names: Iterable[str], inspect: Callable[[str], tuple[str, Iterable[str]] | None]
) -> dict[str, str]:
    """The code of some modules and of all that they import, in the order of their names.

    `inspect` gives a module's code and imports, or None for one that does not count.
    """
    code, pending = dict[str, str](), list(names)
    while pending:
        if (module := pending.pop()) not in code and (found := inspect(module)):
            code[module] = found[0]
            pending += found[1]
    return dict(sorted(code.items()))


def module_contents(name: str) -> str:
    origin = Path(import_module(name).__file__ or "")
    root = origin.parents[name.count(".") + (origin.name == "__init__.py")]
    # An installed module's neighbours are other people's libraries.
    within = f"{name.partition('.')[0]}." if root.name.endswith("-packages") else ""

    def inspect(module: str) -> tuple[str, set[str]] | None:
        counts = f"{module}.".startswith(within) and module.partition(".")[0] != "outdomain"
        if not (file := counts and module_file(root.joinpath(*module.split(".")))):
            return None
        tree, imported = parsed(file, module)
        return ast.unparse(tree).replace('"', "'"), imported  # versions of Python write other quotes

    return hashlib.sha256(repr(list(reachable([name], inspect).items())).encode()).hexdigest()
