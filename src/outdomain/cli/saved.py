"""What the commands that use a saved model share."""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from outdomain.classifiers.saved import Model, load_model, paths_read
from outdomain.cli.options import existing, plain_warnings, tell, validated
from outdomain.errors import OutdomainError
from outdomain.tables.grid import LINE, Scan
from outdomain.tables.reader import batches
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
        check_output(output, [file.expanduser(), folder])
    with plain_warnings():
        model = load_model(folder, trust_remote_code=trust_remote_code)
    if output:
        check_output(output, paths_read(folder))
    return model


def check_replaceable(
    output: Path, is_ours: Callable[[pl.DataFrame], bool], what: str, every_row: bool = False
) -> None:
    """Refuse to write over a file, unless it is empty or its first rows show it to be `what`."""
    if not output.exists() or not output.stat().st_size:
        return
    with suppress(OutdomainError):
        frames = batches(output, Scan(output.name, Reading(header=True)))
        if all(is_ours(frame.drop(LINE).fill_null("")) for frame in islice(frames, None if every_row else 1)):
            return
    raise OutdomainError(
        f"{output} exists, and is not {what}. Choose another name, or pass --force to replace it."
    )


def show(result: "Check | Evaluation", as_json: bool) -> None:
    tell(result.notes)
    print(json.dumps(result.as_dict(), indent=2) if as_json else result)
