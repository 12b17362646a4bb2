"""Pinned files from the web, kept in the cache."""

import sys
from pathlib import Path
from urllib.parse import urlsplit

from outdomain.errors import OutdomainError
from outdomain.home import cache
from outdomain.settings import Download


def cached_path(download: Download) -> Path:
    name = Path(urlsplit(download.url).path).name or "download"
    return cache() / "files" / download.sha256[:16] / name


def locate(source: Path | Download) -> Path:
    """The local path of a source. A download is fetched unless the cache has it with the right checksum."""
    if isinstance(source, Path):
        return source
    import pooch

    path = cached_path(source)
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=60)
    try:
        pooch.retrieve(source.url, f"sha256:{source.sha256}", path.name, path.parent, downloader=downloader)
    except OSError as error:
        raise OutdomainError(
            f"Cannot download {source.url} ({type(error).__name__}). "
            f"Fetch it on another machine, save it as {path} and run again."
        ) from error
    except ValueError as error:
        raise OutdomainError(
            f"{source.url} does not have the SHA-256 {source.sha256}, so it was discarded. "
            "Run again; if the file has changed at its source, correct `sha256` in the config."
        ) from error
    return path
