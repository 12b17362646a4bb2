"""YAML read as it was typed: `no`, `01` and `1.10` stay text, and a repeated key is an error."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from outdomain.errors import OutdomainError
from outdomain.tables.text import read_text

MOST_BYTES = 1_000_000
MOST_VALUES = 100_000  # once aliases are expanded
_MOST_DEPTH = 30
_MERGE = "tag:yaml.org,2002:merge"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9]\d{0,30}",
    "float": r"-?(0|[1-9]\d*)\.(0|\d*[1-9])|\d+(\.\d+)?e-\d+",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)


def _check(root: yaml.Node, path: Path) -> None:
    pending, seen = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        seen += 1
        if seen > MOST_VALUES or depth > _MOST_DEPTH:
            raise OutdomainError(
                f"{path} is past the limit of {MOST_VALUES:,} values, {_MOST_DEPTH} levels deep."
            )
        if isinstance(node, yaml.ScalarNode) and "\ufffd" in node.value:
            raise OutdomainError(
                f"{path}, line {node.start_mark.line + 1} is not UTF-8. Save it in that encoding."
            )
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
                    if key.value in keys:
                        line = key.start_mark.line + 1
                        raise OutdomainError(f"{path}, line {line}: '{key.value}' is given twice. Keep one.")
                    keys.add(key.value)
                    key.tag = "tag:yaml.org,2002:str"
                pending += [(key, depth + 1), (value, depth + 1)]


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise OutdomainError(f"There is no config file {path}. `outdomain init` writes one.")
    if path.stat().st_size > MOST_BYTES:
        raise OutdomainError(f"{path} is over 1 MB, the limit for a config. Is it a data file?")
    text = read_text(path, errors="replace").replace("\xa0", " ")  # a comment may be in any encoding
    # YAML forbids indenting by tabs, but where nothing else indents, what is meant is plain.
    if not re.search(r"^\t* +[^\s#]", text, re.MULTILINE):
        text = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text, flags=re.MULTILINE)
    try:
        loader = _Loader(re.sub(r"(?<![ \t])[ \t]+$", "", text, flags=re.MULTILINE))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise OutdomainError(
                f"{path} has no settings. It needs `tasks:` or `stories:`; see `outdomain init`."
            )
        _check(root, path)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise OutdomainError(
            f"{path}{line}: {error.problem}. Indent with spaces, and quote a value that holds ': '."
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise OutdomainError(f"{path} is not readable as YAML: {str(error).splitlines()[0]}") from None


def patched(base: Any, patch: Any) -> Any:
    """`base` with `patch` merged into it, mapping by mapping."""
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    return base | {key: patched(base.get(key), value) for key, value in patch.items()}
