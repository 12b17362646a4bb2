"""The strict base of every settings class, and the kinds of value that they share."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    ValidationInfo,
    model_validator,
)

from outdomain.errors import suggest


class Settings(BaseModel):
    """Immutable settings that refuse an unknown key, naming the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
        return given


def _context(info: ValidationInfo, name: str) -> Path | None:
    return (info.context or {}).get(name)


def _absolute(path: Path, info: ValidationInfo) -> Path:
    base = _context(info, "folder") or Path.cwd()
    return Path(os.path.normpath(base / path.expanduser()))


def _existing(path: Path, info: ValidationInfo) -> Path:
    # Only a config is checked: a saved model's settings may name training files that are long gone.
    if _context(info, "folder") and not path.exists():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggest(path.name, siblings) if siblings else ""
        hint = hint if hint.startswith("Did") else "Paths are relative to the config file."
        raise ValueError(f"{path} does not exist. {hint}")
    return path


class PathName(str):
    """A name that turned out to be a path, whose contents a result then depends on."""


def _name_or_path(value: str, info: ValidationInfo) -> str:
    if value.startswith((".", "/", "~")):
        return PathName(_existing(_absolute(Path(value), info), info))
    # Outside a config, a name is already settled: a folder that happens to share it must not replace it.
    if _context(info, "folder") and (path := _absolute(Path(value), info)).exists():
        return PathName(path)
    return value


LocalPath = Annotated[Path, AfterValidator(_absolute), AfterValidator(_existing)]
"""A file or folder that exists, given relative to the config file and held as an absolute path."""

NameOrPath = Annotated[str, Field(min_length=1), AfterValidator(_name_or_path)]
"""A published name, or else (if it exists beside the config file) an absolute path."""

Name = Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=80)]
"""A user's name for a task, model or collection. It becomes a folder name."""


Precision = Literal["auto", "float32"]
"""`auto` lets a transformer compute in bfloat16 where that is faster and gives the same answers."""

MAX_WINDOWS = 16  # of a long text, that an encoder reads


class Download(Settings):
    """A file on the web, pinned by its checksum."""

    url: str = Field(pattern=r"^https?://")
    """The file's address."""
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    """The checksum that the file must have."""
    local: str | None = None
    """The file's place under the config's `local_copy` folder."""


def _from_local_copy(source: Path | Download, info: ValidationInfo) -> Path | Download:
    copy = _context(info, "local_copy")
    if copy and isinstance(source, Download) and source.local:
        return _existing(copy / source.local, info)
    return source


# Tags of union members are in angle brackets, which keeps them out of the places named in errors.
Source = Annotated[
    Annotated[LocalPath, Tag("<path>")] | Annotated[Download, Tag("<download>")],
    Discriminator(lambda given: "<download>" if isinstance(given, dict | Download) else "<path>"),
    AfterValidator(_from_local_copy),
]


class Checkpoint(Settings):
    """A Hugging Face model. A bare string stands for its name."""

    name: NameOrPath
    """A model's name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    """A commit, branch or tag. By default, a checkpoint stays at the commit that was first fetched."""
    trust_remote_code: bool = False
    """Whether the checkpoint may run code of its own."""
    _pin: str | None = PrivateAttr(None)

    def model_post_init(self, context: Any) -> None:
        self._pin = (context or {}).get("pins", {}).get(self.name)

    @property
    def pin(self) -> str | None:
        """In a saved model: the commit that it was trained on, or the digest of a folder.

        It is no field, so a feature keeps its identity. But it counts in equality, so that an encoder kept
        in memory never stands in for another of the same name.
        """
        return self._pin

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_absolute()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given
