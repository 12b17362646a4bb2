"""What the commands that use a saved model share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outdomain.classifiers.saved import Model, load_model, paths_read
from outdomain.cli.options import existing, plain_warnings, tell, validated
from outdomain.tables.settings import Reading
from outdomain.tables.writer import check_output

if TYPE_CHECKING:
    from outdomain.classifiers.deployment.results import Check, Evaluation


def opened(
    folder: Path, file: Path, output: Path | None, options: dict[str, Any], trust_remote_code: bool
) -> Model:
    """The model, once the options are known to be sound and the output to replace no input."""
    folder = existing(folder)
    validated(Reading, options)
    if output:
        check_output(output, [file, folder])
    with plain_warnings():
        model = load_model(folder, trust_remote_code=trust_remote_code)
    if output:
        check_output(output, paths_read(folder))
    return model


def show(result: "Check | Evaluation", as_json: bool) -> None:
    tell(result.notes)
    print(json.dumps(result.as_dict(), indent=2) if as_json else result)
