"""spaCy pipelines: from a folder, an installed package, or conda-forge, since PyPI has none."""

import asyncio
import re
from functools import cache as memoise
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from outdomain.errors import OutdomainError
from outdomain.features.contents import folder_contents
from outdomain.files import atomic, files_under
from outdomain.home import cache

if TYPE_CHECKING:
    from spacy.language import Language

VERSION = "3.8.0"
# They change no parse, and conda-forge's copy of a pipeline differs from its makers' in them.
_DESCRIPTIONS = re.compile(r"meta\.json|accuracy\.json|LICENSE\w*|[^/]*\.(md|txt)")


async def _download(name: str, folder: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    gateway = Gateway(cache_dir=cache() / "conda")
    found = await gateway.query(["conda-forge"], ["noarch"], [f"spacy-model-{name}=={VERSION}"], False)
    records = [record for source in found for record in source]
    if not records:
        raise LookupError(f"conda-forge has no spacy-model-{name} {VERSION}")
    record = max(records, key=lambda record: record.build_number)
    await download_and_extract(Client(), record.url, folder, expected_sha=record.sha256)


def fetch_pipeline(name: str) -> Path:
    """The folder that holds the pipeline's config.cfg, downloaded if need be."""
    if Path(name).is_absolute():
        folder = Path(name)
    elif not re.fullmatch(r"\w+", name):
        raise OutdomainError(f"'{name}' is neither the name of a spaCy pipeline nor a folder that exists.")
    elif (installed := find_spec(name)) and installed.origin:
        folder = Path(installed.origin).parent
    elif not (folder := cache() / "spacy" / f"{name}-{VERSION}").exists():
        try:
            with atomic(folder, folder=True) as partial:
                asyncio.run(_download(name, partial))
        except Exception as error:  # rattler's errors share no base class
            raise OutdomainError(
                f"Cannot fetch the spaCy pipeline '{name}' ({error}). Install it with "
                f"`python -m spacy download {name}`, or unpack it into {folder}, and run again."
            ) from error
    for depth in range(5):
        for config in sorted(folder.glob("*/" * depth + "config.cfg")):
            return config.parent
    raise OutdomainError(f"{folder} holds no spaCy pipeline: there is no config.cfg in it.")


def pipeline_contents(folder: Path) -> str:
    names = (file.relative_to(folder).as_posix() for file in files_under(folder))
    return folder_contents(folder, (name for name in names if not _DESCRIPTIONS.fullmatch(name)))


@memoise
def _load(folder: Path, contents: str) -> "Language":
    import spacy

    return spacy.load(folder, exclude=("ner", "lemmatizer"))  # nothing here reads them


def load_pipeline(name: str) -> "Language":
    """Load a pipeline once a process, and again if its files change."""
    folder = fetch_pipeline(name)
    return _load(folder, pipeline_contents(folder))
