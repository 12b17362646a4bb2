"""Finding a dataset's parts by the names in its folder. The Snakefile loads this, so it reads no table."""

import re
from pathlib import Path

from outdomain.files import is_ours
from outdomain.tables.names import (
    OTHER_SUFFIXES,
    companions,
    is_about,
    is_hidden,
    is_saved_split,
    is_table,
    suffix,
)

_PLAIN = {"train": "train", "test": "test"} | dict.fromkeys(("dev", "val", "valid", "validation"), "dev")
PART_NAMES = _PLAIN | {"training": "train", "testing": "test", "eval": "eval", "evaluation": "eval"}
_PART = re.compile(rf"(?<![a-z])(?:{'|'.join(PART_NAMES)})(?![a-z])")
_SHARD = re.compile(r"[-_.]\d+-of-\d+(?:-[0-9a-f]{8,})?")
_NUMBER = re.compile(r"(?<=\*)[-_. ]?\d+")

Found = dict[str, list[Path]]  # the files of each part


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts page-2 before page-10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def part_of(name: str) -> tuple[str, str] | None:
    """The part that a name says, and the rest of the name, which all files of one dataset share."""
    name = name.lower().removesuffix(".zip").removesuffix(".gz")
    if not (found := list(_PART.finditer(name))):
        return None
    start, end = found[-1].span()
    return PART_NAMES[found[-1][0]], f"{name[:start]}*{_SHARD.sub('', name[end:])}"


def _data_entries(folder: Path) -> list[Path]:
    held = sorted(folder.iterdir(), key=lambda path: natural(path.name))
    held = [
        path for path in held if not (is_hidden(path.name) or path.name.startswith("__") or is_ours(path))
    ]
    beside = {other for path in held if part_of(path.name) for other in companions(path)}

    def is_data(path: Path) -> bool:
        if suffix(path) == ".zip":  # unless it has been unpacked where it lies
            return bool(part_of(path.name)) and not any(
                p != path and path.stem in (p.stem, p.name) for p in held
            )
        return path.is_dir() or not (is_about(path) or suffix(path) in {*OTHER_SUFFIXES, ".py"})

    return [path for path in held if path not in beside and is_data(path)]


def _by_pattern(entries: list[Path], numbered: bool = False) -> list[Found]:
    """Each set of parts whose names differ only in the part and the shard, or any number if `numbered`."""
    sets: dict[str, Found] = {}
    for entry in entries:
        if found := part_of(entry.name):
            pattern = _NUMBER.sub("", found[1]) if numbered else found[1]
            sets.setdefault(pattern, {}).setdefault(found[0], []).append(entry)
    return [parts for parts in sets.values() if "train" in parts and len(parts) > 1]


def _in_order(parts: Found) -> dict[str, Path | list[Path]]:
    """Without a test part, the development part is the one to test on."""
    *tuning, test = (parts[name] for name in ("dev", "eval", "test") if name in parts)
    named = {"train": parts["train"], **({"dev": tuning[0]} if tuning else {}), "test": test}
    return {name: paths if len(paths) > 1 else paths[0] for name, paths in named.items()}


def parts_beside(file: Path) -> dict[str, Path | list[Path]] | None:
    """A training file stands for its split, if the other parts are beside it."""
    sets = _by_pattern(_data_entries(file.parent)) if part_of(file.name) else []
    return next((_in_order(parts) for parts in sets if file in parts["train"]), None)


def parts_in(folder: Path, depth: int = 0) -> dict[str, Path | list[Path]] | None:
    """The parts in a folder, or in its only subfolder. Names that could as well be classes are left alone."""
    entries = _data_entries(folder)
    plain = [entry for entry in entries if Path(entry.name.lower().removesuffix(".gz")).stem in _PLAIN]
    parts = {_PLAIN[entry.name.lower().partition(".")[0]]: [entry] for entry in plain}
    if {"train", "test"} <= parts.keys():
        others = [entry for entry in entries if entry.is_dir() and entry not in plain]
        if len(parts) < len(plain) or not all(map(is_saved_split, others)):
            raise ValueError(
                f"{folder} holds parts beside other data. Name them, as {{train: ..., test: ...}}, "
                "or, if they are classes, as {classes: {name: ...}}."
            )
        return _in_order(parts)
    if len(entries) == 1 and entries[0].is_dir() and depth < 2:
        return parts_in(entries[0], depth + 1)
    # Where train_1 and train_2 each have their own test file, they are folds, which share their rows.
    if len(_by_pattern(entries)) > 1 or len(sets := _by_pattern(entries, numbered=True)) != 1:
        return None
    used = [path for paths in sets[0].values() for path in paths]
    # `training.txt` and `testing.txt` beside `billing.txt` are classes.
    surely = all(is_table(path) or companions(path) or suffix(path) == ".zip" for path in used)
    surely &= "training" not in sets[0]["train"][0].name.lower()
    return _in_order(sets[0]) if surely or len(used) == len(entries) else None
