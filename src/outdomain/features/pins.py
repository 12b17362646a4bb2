"""What a saved model records of the dependencies that it does not carry, so that it never runs on others."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from outdomain.errors import OutdatedWarning, OutdomainError
from outdomain.features.contents import file_contents, folder_contents
from outdomain.features.modules import module_contents
from outdomain.features.pipelines import fetch_pipeline, pipeline_contents
from outdomain.features.settings import Dependency
from outdomain.files import OUTDATED, files_under
from outdomain.neural.checkpoints import fetch, needed_files
from outdomain.settings import Checkpoint


def _checkpoint_contents(name: str) -> str:
    files = [file.relative_to(name).as_posix() for file in files_under(Path(name))]
    return folder_contents(Path(name), needed_files(files, code=True))


_CONTENTS = {
    "checkpoint": _checkpoint_contents,
    "spaCy pipeline": lambda name: pipeline_contents(fetch_pipeline(name)),
    "vector file": lambda name: file_contents(Path(name)),
    "learner": module_contents,
}


def contents(dependency: Dependency) -> str:
    """A digest of all in the dependency that can change an answer."""
    if Path(dependency.name).is_absolute() and not Path(dependency.name).exists():
        raise OutdomainError(f"The {dependency.kind} {dependency.name} is missing. Put it back there.")
    return _CONTENTS[dependency.kind](dependency.name)


def digests(dependencies: Iterable[Dependency]) -> dict[str, str]:
    return {dependency.name: contents(dependency) for dependency in dependencies}


def commits(checkpoints: Iterable[Checkpoint]) -> dict[str, str]:
    """Of those that come from the hub, which can be asked for the same commit again."""
    return {checkpoint.name: fetch(checkpoint).name for checkpoint in checkpoints if not checkpoint.is_local}


def verify(dependencies: Iterable[Dependency], recorded: Mapping[str, str]) -> None:
    """Refuse a dependency that has changed. Format 1 recorded no digests, so a change there goes unseen."""
    for dependency in dependencies:
        if dependency.name in recorded and contents(dependency) != recorded[dependency.name]:
            raise OutdomainError(
                f"The {dependency.kind} {dependency.name} is not as it was when the model was trained, so "
                "the answers would be wrong. Put it back as it was, or train the model again."
            )


def warn_if_outdated(folder: Path) -> str | None:
    """Why a later run left this saved model behind, if one did."""
    if not (folder / OUTDATED).is_file():
        return None
    why = (folder / OUTDATED).read_text(encoding="utf-8", errors="replace").strip()
    warnings.warn(f"{folder} is out of date. {why}", OutdatedWarning, stacklevel=3)
    return why
