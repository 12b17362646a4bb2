"""The files of a corpus and their classes, in the order that a person would list them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.settings import PART_NAMES, Classes, Parts
from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import is_ours, shown
from outdomain.settings import Download
from outdomain.tables.findings import Findings
from outdomain.tables.reader import OTHER_SUFFIXES, is_table
from outdomain.tables.text import suffix

HTML_SUFFIXES = (".html", ".htm")
_ABOUT = re.compile(r"(?:readme|licen[cs]e)(?:\.(?:md|txt|rst))?", re.IGNORECASE)


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts page-2 before page-10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def entries(folder: Path, findings: Findings, prefix: str = "") -> list[Path]:
    """What a folder holds, but for hidden files and our own. Files that are no data are counted."""
    try:
        names = sorted(os.listdir(folder), key=lambda name: natural(shown(name)))  # noqa: PTH208
    except OSError as error:
        raise OutdomainError(f"Cannot read {folder}: {error.strerror}.") from error
    kept = []
    for name in names:
        path = folder / name
        if name.startswith((".", "~$")) or name == "__MACOSX" or is_ours(path):
            continue
        if not path.is_dir() and (suffix(path) in OTHER_SUFFIXES or not path.is_file()):
            findings.skip("not a text file", [prefix + shown(name)])
        elif _ABOUT.fullmatch(name) and not path.is_dir():
            findings.skip("describes the data", [prefix + shown(name)])
        else:
            kept.append(path)
    return kept


def data_files(folder: Path, findings: Findings, prefix: str = "") -> list[Path]:
    """The data files at any depth. A link back to a folder above is not followed."""
    files = []
    for path in entries(folder, findings, prefix):
        if not path.is_dir():
            files.append(path)
        elif not (path.is_symlink() and any(path.samefile(parent) for parent in path.parents)):
            files += data_files(path, findings, f"{prefix}{shown(path.name)}/")
    return files


def text_files(folder: Path, findings: Findings | None = None) -> list[Path]:
    """The files at any depth that hold one text each."""
    return [path for path in data_files(folder, findings or Findings()) if not is_table(path)]


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # from the corpus's folder down, so that ids do not depend on where it is
    part: str | None
    label: str | None  # None where a column holds the labels
    whole: bool = False  # it is one text or one page, not rows


def class_files(source: Path, name: str, part: str | None, label: str, findings: Findings) -> list[File]:
    if not source.is_dir():
        return [File(source, name, part, label, suffix(source) in HTML_SUFFIXES)]
    paths = data_files(source, findings, f"{name}/")
    if not paths:
        findings.skip("folder with no text file", [name])
    return [
        File(path, f"{name}/{shown(path.relative_to(source).as_posix())}", part, label, not is_table(path))
        for path in paths
    ]


def tables_beside(parts: Parts) -> list[str]:
    """The tables that are left out when a folder's `train` and `test` are taken as its parts."""
    paths = [path for _, path in parts if path]
    named = [path for path in paths if isinstance(path, Path) and path.stem.lower() in PART_NAMES]
    if len(named) < len(paths) or len({path.parent for path in named}) > 1:
        return []
    beside = entries(named[0].parent, Findings())
    return [shown(path.name) for path in beside if is_table(path) and path not in named]


def list_files(data: Path | Download | Classes, part: str | None, findings: CorpusFindings) -> list[File]:
    """The files of one part of a corpus, each with its class unless a column holds the classes."""
    prefix = f"{part}/" if part else ""
    if isinstance(data, Classes):
        classes = [(locate(data.classes[label]), label, label) for label in sorted(data.classes, key=natural)]
    elif not (path := locate(data)).is_dir():
        name = shown(path.name)
        return [File(path, name if (part or "") in name.lower() else f"{name} ({part})", part, None)]
    else:
        found = entries(path, findings, prefix)
        if folders := [entry for entry in found if entry.is_dir()]:
            loose = [prefix + shown(entry.name) for entry in found if entry not in folders]
            findings.skip("file outside the class folders", loose, len(loose))
            classes = [(folder, shown(folder.name), shown(folder.name)) for folder in folders]
        else:
            stems = [Path(shown(entry.name).removesuffix(".gz")).stem for entry in found]
            classes = [(entry, shown(entry.name), stem) for entry, stem in zip(found, stems, strict=True)]
    files = []
    for source, name, label in classes:
        if not (held := class_files(source, prefix + name, part, label, findings)):
            findings.flags.append(f"the folder of class '{label}' ({prefix + name}) has no text file.")
        files += held
    return files
