"""`outdomain evaluate`: a saved model's figures on a labelled file."""

from pathlib import Path
from typing import Any

from outdomain.classifiers.deployment.evaluate import evaluate
from outdomain.cli.options import existing, speaking_of_options
from outdomain.cli.saved import opened, show


def evaluate_file(
    folder: Path,
    file: Path,
    columns: dict[str, Any],
    options: dict[str, Any],
    as_json: bool = False,
    trust_remote_code: bool = False,
) -> None:
    file = existing(file)
    model = opened(folder, file, None, options, trust_remote_code)
    if columns.get("group", "").lower() == "false":
        columns = columns | {"group": False}
    with speaking_of_options():
        show(evaluate(model, file, **columns, options=options), as_json)
