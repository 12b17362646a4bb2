"""A text as the sum of its words' static vectors."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from outdomain.errors import OutdomainError
from outdomain.features import vector_files
from outdomain.features.pins import contents
from outdomain.features.settings import Vectors
from outdomain.features.vector_files import Table
from outdomain.features.words import words
from outdomain.files import atomic, digest
from outdomain.home import cache


def _cached_name(settings: Vectors) -> str:
    """It follows the contents, so that a changed source is never served from an older copy."""
    if settings.sha256 and Path(settings.source).is_absolute():
        return settings.sha256[:16]
    return next(
        (contents(source)[:16] for source in settings.dependencies()), settings.source.replace("/", "--")
    )


def fetch_vectors(settings: Vectors) -> Path:
    """The cache folder that holds the vectors in a form that can be memory-mapped."""
    source, path, name = settings.source, Path(settings.source), _cached_name(settings)
    folder = cache() / "vectors" / name
    if folder.exists():
        return folder
    if settings.sha256 and not (path.exists() and digest(path) == settings.sha256):
        raise OutdomainError(f"The model needs the word vectors that were in {path}. Put them back there.")
    read = {"spaCy": vector_files.read_spacy, "gensim": vector_files.read_gensim}.get(settings.origin)
    rows, table = read(source) if read else vector_files.read_file(path)
    with atomic(folder, folder=True) as partial:
        (partial / "words.json").write_text(json.dumps(rows))
        np.save(partial / "vectors.npy", table.astype(np.float32, copy=False))
    return folder


@lru_cache(maxsize=2)
def _load(folder: Path) -> Table:
    return json.loads((folder / "words.json").read_text()), np.load(folder / "vectors.npy", mmap_mode="r")


def load_vectors(settings: Vectors) -> Table:
    return _load(fetch_vectors(settings))


def sum_vectors(texts: Iterable[str], table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each text's sum, and the share of its letters that are in known words.

    A word is looked up as written, then in lower case; an unknown one adds nothing.
    """
    rows, vectors = table
    found: list[int] = []
    ends, known = [0], []
    for text in texts:
        tokens, missed = words(text), 0
        for word in tokens:
            if (row := rows.get(word)) is not None or (row := rows.get(word.lower())) is not None:
                found.append(row)
            else:
                missed += len(word)
        ends.append(len(found))
        known.append(1 - missed / sum(map(len, tokens)) if missed else 1.0)
    counts = csr_array((np.ones(len(found), np.float32), found, ends), shape=(len(ends) - 1, len(vectors)))
    return np.asarray(counts @ vectors), np.array(known, np.float32)


def compute(settings: Vectors, texts: pl.DataFrame) -> pl.DataFrame:
    vectors, known = sum_vectors(texts["text"], load_vectors(settings))
    return pl.DataFrame({"vector": vectors, "known": known})
