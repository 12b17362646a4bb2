"""What the name of a file says of it. The Snakefile loads this, so it reads no table."""

import re
from contextlib import suppress
from pathlib import Path

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
COLUMNAR_SUFFIXES = (".parquet", ".pq", ".arrow")
# Files that are never a corpus's text. A zip is read only when it is named, or is a part.
OTHER_SUFFIXES = frozenset(
    {".pdf", ".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".numbers", ".msg"}
    | {".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"}
    | {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".mp3", ".mp4", ".wav"}
    | {".css", ".js", ".db", ".sqlite", ".pkl", ".npy", ".bin", ".exe", ".ini"}
)
_ABOUT = re.compile(
    r"(?:readme|licen[cs]e)(?:\.(?:md|txt|rst))?|dataset_(?:infos?|dict)\.json", re.IGNORECASE
)
_TEXTS = re.compile(
    r"(?<![a-z])(?:texts?|sentences|data|x(?=[-_][a-z])|(?<=[a-z][-_])x|(?:seq\.)?in)(?![a-z])", re.IGNORECASE
)


def suffix(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `Mail.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return suffix(path) in (*DELIMITED_SUFFIXES, *JSON_SUFFIXES, *SHEET_SUFFIXES, *COLUMNAR_SUFFIXES)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_about(path: Path) -> bool:
    """Whether a file describes a dataset, and holds none of it."""
    saved = path.name == "state.json" and path.with_name("dataset_info.json").exists()
    return saved or bool(_ABOUT.fullmatch(path.name))


def is_saved_split(path: Path) -> bool:
    """Whether it is the folder of one split of a Hugging Face dataset."""
    return path.is_dir() and (path.parent / "dataset_dict.json").exists() and (path / "state.json").exists()


def is_cache(path: Path) -> bool:
    """Whether it is what `map` or `shuffle` left beside a Hugging Face dataset: copies, or row numbers."""
    return path.match("cache-*.arrow") and path.with_name("dataset_info.json").exists()


def labels_beside(path: Path) -> Path | None:
    """The file with a label for each line of this one: `train_labels.txt` for `train_text.txt`."""
    if is_table(path) or not path.is_file():
        return None
    for word in ("labels", "label", "Labels", "y"):
        added = (f"{path.stem}_{word}{path.suffix}", f"{path.stem}.{word}")
        for name in (_TEXTS.sub(word, path.name), *(added if word != "y" else ())):
            if name != path.name and (other := path.parent / name).is_file():
                return other
    return None


def _is_card(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(3) == b"---" and b"\ndataset_info:" in file.read(2**22)
    return False


def descriptions(path: Path) -> list[Path]:
    """The files that may name the classes of this one, the nearest first."""
    near = [path.with_name("dataset_info.json")] if is_table(path) else []
    near += [folder / "mapping.txt" for folder in path.parents[:2]] if labels_beside(path) else []
    cards = [folder / "README.md" for folder in path.parents[:3] if is_table(path)]
    return [*filter(Path.is_file, near), *filter(_is_card, cards)]


def companions(path: Path) -> list[Path]:
    """The other files that decide what is read from this one."""
    return [*filter(None, [labels_beside(path)]), *descriptions(path)]
