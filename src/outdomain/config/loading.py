"""From a file to a validated config, or to a short list of what is wrong with it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from outdomain.config.settings import Config
from outdomain.config.syntax import patched, read_yaml
from outdomain.errors import OutdomainError, suggest
from outdomain.home import study_file

_MOST_FAULTS = 8
_FOLDERS = ("local_copy", "results")


def _on_study(given: dict[str, Any], path: Path) -> dict[str, Any]:
    try:
        file = study_file(str(given["study"]))
    except OutdomainError as error:
        raise OutdomainError(f"{path}: study: {error}") from None
    study = read_yaml(file)
    study = _on_study(study, file) if study.get("study") else study
    if "models" in given or given.get("effort"):
        study.pop("models", None)  # a choice of models replaces the study's; all else amends it
    return patched(study, given)


def _describe(fault: Any) -> str:
    place = [str(part) for part in fault["loc"] if not str(part).startswith(("<", "["))]
    if place[:1] == ["models"]:
        del place[2:3]  # the learner's kind, which the user did not write
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "literal_error":
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        message = f"unknown value '{fault['input']}'. {suggest(str(fault['input']), choices)}"
    elif fault["type"] == "missing":
        message = "this key is required"
    elif fault["type"] in ("model_type", "dict_type"):
        message = "expected keys and values, indented below it"
    elif "[key]" in fault["loc"]:
        message = "a name has up to 80 letters, digits, spaces and _ . + -, and starts with a letter or digit"
    return f"{'.'.join(place)}: {message}" if place else message


def _without_blanks(given: dict[str, Any]) -> dict[str, Any]:
    """A section whose lines are all commented out is an absent section."""
    return {key: value for key, value in given.items() if value is not None}


def amended(written: dict[str, Any], path: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A config's own settings, on those of its study and under the overrides, whose `local_copy` and
    `results` are relative to the working directory."""
    overrides = {
        key: str(Path(str(value)).expanduser().absolute()) if key in _FOLDERS else value
        for key, value in overrides.items()
    }
    given = patched(written, overrides)
    return _without_blanks(_on_study(given, path) if given.get("study") else given)


def validate_config(given: dict[str, Any], path: Path) -> Config:
    located = {key: path.parent / Path(str(given[key])).expanduser() for key in _FOLDERS if key in given}
    try:
        return Config.model_validate(
            given | located, context={"folder": path.parent, "local_copy": located.get("local_copy")}
        )
    except ValidationError as error:
        faults = list(dict.fromkeys(map(_describe, error.errors())))
        faults = [fault for fault in faults if fault.startswith("local_copy")] or faults
        more = [f"and {len(faults) - _MOST_FAULTS} more"] if len(faults) > _MOST_FAULTS else []
        separator = "\n  " if len(faults) > 1 else " "
        raise OutdomainError(separator.join([f"{path}:", *faults[:_MOST_FAULTS], *more])) from None


def load_config(path: Path | str, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a config. Its paths are relative to it."""
    path = Path(path).absolute()
    return validate_config(amended(read_yaml(path), path, overrides or {}), path)
