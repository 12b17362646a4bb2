"""The files of a corpus and their classes, in the order that a person would list them."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.parts import natural, part_of
from outdomain.corpora.settings import Classes, Corpus, Part, Parts
from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.files import is_ours, shown
from outdomain.tables.findings import Findings, listed
from outdomain.tables.lines import are_tagged, first_lines
from outdomain.tables.names import (
    OTHER_SUFFIXES,
    companions,
    is_about,
    is_cache,
    is_hidden,
    is_saved_split,
    is_table,
    labels_beside,
    suffix,
)

HTML_SUFFIXES = (".html", ".htm")
# Such a name says which piece of a dataset a file is, or what it holds, and never a class.
_NO_CLASS = re.compile(
    r"\d+-of-\d+|\A(?:part|shard|chunk)[-_]?\d+|(?:\A|(?:train|test|dev|val)[a-z]*.)labels\Z", re.I
)


def entries(folder: Path, findings: Findings, prefix: str = "") -> list[Path]:
    """What a folder holds, but for hidden files and our own. Files that are no data are counted."""
    try:
        names = sorted(os.listdir(folder), key=lambda name: natural(shown(name)))  # noqa: PTH208
    except OSError as error:
        raise OutdomainError(f"Cannot read {folder}: {error.strerror}.") from error
    kept = []
    for name in names:
        path = folder / name
        if is_hidden(name) or is_ours(path):
            continue
        if not path.is_dir() and (suffix(path) in OTHER_SUFFIXES or not path.is_file()):
            findings.skip("not a text file", [prefix + shown(name)])
        elif is_about(path) and not path.is_dir():
            findings.skip("describes the data", [prefix + shown(name)])
        elif is_cache(path):
            findings.skip("cache of a saved dataset", [prefix + shown(name)])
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
    shard: bool = False  # it is one of several tables, so its rows' ids need its name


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


def _tables_beside(paths: list[Path]) -> list[str]:
    """The tables that are left out when a folder's `train` and `test` are taken as its parts."""
    if not paths or not all(part_of(path.name) and path.parent == paths[0].parent for path in paths):
        return []
    others = (path for path in entries(paths[0].parent, Findings()) if path not in paths)
    return [shown(path.name) for path in others if is_table(path) or is_saved_split(path)]


def _in_folder(folder: Path, part: str | None, findings: CorpusFindings, encoding: str | None) -> list[File]:
    prefix = f"{part}/" if part else ""
    found = entries(folder, findings, prefix)
    if folders := [entry for entry in found if entry.is_dir()]:
        loose = [prefix + shown(entry.name) for entry in found if entry not in folders]
        findings.skip("file outside the class folders", loose, len(loose))
        return _of_classes([(each, shown(each.name), shown(each.name)) for each in folders], part, findings)
    paired = {entry: companions(entry) for entry in found if not is_table(entry)}
    files, beside = [], {other for others in paired.values() for other in others}
    for entry in (entry for entry in found if entry not in beside):
        name = shown(entry.name)
        if entry in paired and (paired[entry] or are_tagged(first_lines(entry, encoding))):
            files.append(File(entry, prefix + name, part, None, shard=len(found) > 1 + len(paired[entry])))
        else:
            files += _of_classes([(entry, name, Path(name.removesuffix(".gz")).stem)], part, findings)
    return files


def _check_unpaired(files: list[File]) -> None:
    """A folder with its own labels is a dataset. As a class, each of its files would be one text."""
    labels = {file.path: file.name for file in files if file.whole and "label" in file.path.name.lower()}
    for file in files if labels else ():
        if (other := labels_beside(file.path)) in labels:
            raise OutdomainError(
                f"{labels[other]} holds the labels of {shown(file.path.name)}, so its folder is no class. "
                f"Name that folder alone: {file.path.parent}"
            )


def _of_classes(
    classes: list[tuple[Path, str, str]], part: str | None, findings: CorpusFindings
) -> list[File]:
    """`classes` has each one's source, the name of that source, and its label."""
    files = []
    for source, name, label in classes:
        name = f"{part}/{name}" if part else name
        if not (held := class_files(source, name, part, label, findings)):
            findings.flags.append(f"the folder of class '{label}' ({name}) has no text file.")
        _check_unpaired(held)
        files += held
    return files


def _of_part(data: Part, part: str | None, findings: CorpusFindings, encoding: str | None) -> list[File]:
    if isinstance(data, Classes):
        labels = sorted(data.classes, key=natural)
        return _of_classes([(locate(data.classes[label]), label, label) for label in labels], part, findings)
    if isinstance(data, tuple):
        paths = list(dict.fromkeys(map(locate, data)))
        alike = len({path.name for path in paths}) < len(paths)
        names = (f"{n}/{path.name}" if alike else path.name for n, path in enumerate(paths, 1))
        prefix = f"{part}/" if part else ""
        return [
            File(p, prefix + shown(name), part, None, shard=True)
            for p, name in zip(paths, names, strict=True)
        ]
    if (path := locate(data)).is_dir():
        return _in_folder(path, part, findings, encoding)
    name = shown(path.name)
    return [File(path, name if (part or "") in name.lower() else f"{name} ({part})", part, None)]


def list_files(corpus: Corpus, findings: CorpusFindings) -> list[File]:
    """The files of a corpus, each with its class unless a column holds the classes."""
    files = [
        file
        for part, data in corpus.parts.items()
        for file in _of_part(data, part, findings, corpus.encoding)
    ]
    if isinstance(corpus.data, Parts):
        beside = _tables_beside([source for source in corpus.sources() if isinstance(source, Path)])
        findings.skip("table beside the parts", beside, len(beside))
    elif isinstance(corpus.data, Path):
        named = {
            found[0]: file.name for file in files if not file.whole and (found := part_of(file.path.name))
        }
        if "train" in named and len(named) > 1 and any(is_table(file.path) for file in files):
            findings.flags.append(
                f"{listed(named.values())} may be parts, but were pooled. To keep a split, name its parts in "
                "`data`, as {train: ..., test: ...}."
            )
    return files


def are_no_classes(names: Collection[str]) -> bool:
    return len(names) > 1 and (all(map(part_of, names)) or any(map(_NO_CLASS.search, names)))


def check_class_names(classes: Collection[str], where: str) -> None:
    """Refuse classes that are named after files, where those names are plainly something else."""
    if are_no_classes(classes):
        raise OutdomainError(
            f"{where}: the file names {listed(classes)} would become the classes. If a column holds the "
            "labels, set `label` to it. Texts are paired with a file of labels if they are named like "
            "train_text.txt and train_labels.txt. If these are classes, name them in `data`, as "
            "{classes: {name: file}}."
        )
