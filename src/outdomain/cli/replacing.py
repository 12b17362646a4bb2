"""A command replaces its own earlier output, and no other file."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.tables.grid import LINE, Scan
from outdomain.tables.reader import batches
from outdomain.tables.settings import Reading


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
