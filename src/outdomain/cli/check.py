"""`outdomain check`: whether a saved model can be trusted on a file that has no labels."""

import shlex
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.classifiers.deployment.check import check
from outdomain.classifiers.deployment.sheet import STANDS_FOR
from outdomain.cli.options import existing, speaking_of_options, tell
from outdomain.cli.replacing import check_replaceable
from outdomain.cli.saved import opened, show
from outdomain.errors import OutdomainError
from outdomain.tables.findings import listed
from outdomain.tables.header import match_column
from outdomain.tables.writer import write_table
from outdomain.wording import counted


def check_file(
    folder: Path,
    file: Path,
    columns: dict[str, Any],
    options: dict[str, Any],
    *,
    as_json: bool = False,
    to_label: int | None = None,
    output: Path | None = None,
    force: bool = False,
    trust_remote_code: bool = False,
) -> None:
    if (to_label is None) != (output is None):
        raise OutdomainError("Give --to-label and -o together, as in `--to-label 100 -o to-label.xlsx`.")
    file = existing(file)
    model = opened(folder, file, output, options, trust_remote_code)
    labels = [columns["label"]] if "label" in columns else model.card.label_names

    def is_blank_sheet(rows: pl.DataFrame) -> bool:
        filled_in = [*labels, *match_column("label", rows.columns)]  # `evaluate` reads either
        return rows.columns[-1] == STANDS_FOR and all(
            name in rows and (rows[name] == "").all() for name in filled_in
        )

    if output and not force:
        check_replaceable(output, is_blank_sheet, "a sheet that is still blank", every_row=True)
    with speaking_of_options():
        result = check(model, file, **columns, to_label=to_label, options=options)
    show(result, as_json)
    if output and result.sheet is not None:
        several = model.card.multi_label
        write_table(output, [result.sheet], dict.fromkeys(labels, [] if several else model.classes))
        command = ["outdomain", "evaluate", str(folder), str(output)]
        command += [word for name in columns.get("text", ()) for word in ("--text", name)]
        command += ["--label", columns["label"]] if "label" in columns else []
        if len(labels) > 1:
            how = "1 or 0"
        elif several:
            how = f"any of {listed(model.classes, 12)}, with ; between them, or with [] for none"
        else:
            how = f"one of {listed(model.classes, 12)}"
        said = f"Fill in {listed(labels)} with {how}. Then run:"
        tell(
            ["", f"Wrote {counted(len(result.sheet), 'row')} to {output}. {said}", f"  {shlex.join(command)}"]
        )
