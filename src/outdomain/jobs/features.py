"""Compute a shard of a feature."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from outdomain.features.settings import Feature
from outdomain.features.store import write_shard


def compute(
    output: Path,
    feature: Annotated[Feature, Field(discriminator="kind")],
    documents: Path,
    shard: tuple[int, int],
    stored: dict[str, list[Path]],
    donors: list[Path],
) -> None:
    write_shard(feature, documents, output, shard, stored, donors)
