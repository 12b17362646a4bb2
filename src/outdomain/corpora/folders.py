"""The files of a folder, in the order that a person would list them."""

import os
import re
from pathlib import Path

from outdomain.corpora.findings import Findings
from outdomain.corpora.reader import OTHER_SUFFIXES, is_table
from outdomain.corpora.text import shown, suffix
from outdomain.errors import OutdomainError

_ABOUT = re.compile(r"(?:readme|licen[cs]e)(?:\.(?:md|txt|rst))?", re.IGNORECASE)


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts page-2 before page-10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def entries(folder: Path, findings: Findings, prefix: str = "") -> list[Path]:
    """What a folder holds, but for hidden files, and for files that are no data, which are counted."""
    try:
        names = sorted(os.listdir(folder), key=lambda name: natural(shown(name)))  # noqa: PTH208
    except OSError as error:
        raise OutdomainError(f"Cannot read {folder}: {error.strerror}.") from error
    kept = []
    for name in names:
        path = folder / name
        if name.startswith((".", "~$")) or name == "__MACOSX":
            continue
        if not path.is_dir() and (suffix(path) in OTHER_SUFFIXES or not path.is_file()):
            findings.skip("not a text file", [prefix + shown(name)])
        elif _ABOUT.fullmatch(name) and not path.is_dir():
            findings.skip("describes the data", [prefix + shown(name)])
        else:
            kept.append(path)
    return kept


def files_under(folder: Path, findings: Findings, prefix: str = "") -> list[Path]:
    """The data files at any depth. A link back to a folder above is not followed."""
    files = []
    for path in entries(folder, findings, prefix):
        if not path.is_dir():
            files.append(path)
        elif not (path.is_symlink() and any(path.samefile(parent) for parent in path.parents)):
            files += files_under(path, findings, f"{prefix}{shown(path.name)}/")
    return files


def text_files(folder: Path, findings: Findings | None = None) -> list[Path]:
    """The files at any depth that hold one text each."""
    return [path for path in files_under(folder, findings or Findings()) if not is_table(path)]
