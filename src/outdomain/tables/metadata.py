"""The names of a dataset's classes, where its labels are numbers and its own metadata names them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables.grid import Scan
from outdomain.tables.names import descriptions, suffix
from outdomain.tables.text import read_text

Names = dict[str, dict[str, str]]  # a column -> each of its numbers -> a name

_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---", re.DOTALL)
_NUMBERED = re.compile(r"^(\d+)[ \t]+([^\t\n]*\S)", re.MULTILINE)


def _classes(feature: Any) -> dict[str, str]:
    """Of a Hugging Face feature that is a class label, or a list of them."""
    for _ in range(4):
        feature = feature[0] if isinstance(feature, list) and feature else feature
        if not isinstance(feature, dict):
            break
        if names := feature.get("names"):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {str(number): str(name) for number, name in pairs}
        inner = ("class_label", "dtype", "feature", "sequence", "list")
        feature = next((feature[key] for key in inner if key in feature), None)
    return {}


def _of_dataset(info: Any, path: Path) -> Names:
    """`info` describes one dataset, or lists several, of which a folder above the file names one."""
    if isinstance(info, list):
        named = [each for each in info if len(info) == 1 or each.get("config_name") in path.parts[-4:-1]]
        info = named[-1] if named else {}
    features = info.get("features", {})
    pairs = features.items() if isinstance(features, dict) else ((each["name"], each) for each in features)
    return {column: names for column, feature in pairs if (names := _classes(feature))}


def _described(file: Path, path: Path) -> Names:
    if file == path:
        with path.open("rb") as opened:
            return _of_dataset(json.loads(pl.read_parquet_metadata(opened)["huggingface"])["info"], path)
    text = read_text(file)
    if file.suffix == ".txt":
        return {"label": dict(_NUMBERED.findall(text))}
    if file.suffix == ".md":
        front = _FRONT_MATTER.match(text)
        return _of_dataset(yaml.load(front[1], yaml.BaseLoader)["dataset_info"], path) if front else {}
    return _of_dataset(json.loads(text), path)


def _class_names(path: Path) -> tuple[Names, str]:
    for file in [path] * (suffix(path) in (".parquet", ".pq")) + descriptions(path):
        # These files may say anything else. What is wrong with the table itself is for its reader to report.
        with suppress(
            LookupError, TypeError, AttributeError, ValueError, OSError, RecursionError,
            OutdomainError, yaml.YAMLError, pl.exceptions.PolarsError,
        ):  # fmt: skip
            if names := _described(file, path):
                return names, "the file's own metadata" if file == path else shown(file.name)
    return {}, ""


def _named(cell: str, names: dict[str, str]) -> str:
    if re.fullmatch(r"\[\d+(, ?\d+)*\]", cell):
        return json.dumps([names.get(str(each), each) for each in json.loads(cell)], ensure_ascii=False)
    return "" if cell == "-1" else names.get(cell, cell)  # -1 is what such datasets write for no label


def with_class_names(frames: Iterator[pl.DataFrame], path: Path, scan: Scan) -> Iterator[pl.DataFrame]:
    columns, source = _class_names(path)
    for frame in frames:
        for column in columns.keys() & set(frame.columns):
            names = columns[column]
            # Where the names are themselves numbers, as with stars, a cell of text may already be one.
            if scan.unit != "record" and any(map(str.isdecimal, names.values())):
                continue
            cells = {cell: name for cell in frame[column].unique() if (name := _named(cell, names)) != cell}
            if cells:
                scan.findings.note(f"The numbers in '{column}' were given their names from {source}.")
                frame = frame.with_columns(frame[column].replace(cells))
        yield frame
