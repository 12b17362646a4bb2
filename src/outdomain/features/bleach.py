"""Bleached text (van der Goot et al. 2018): each token reduced to five abstractions of its form."""

import re
import unicodedata
from functools import lru_cache

import polars as pl
import regex

from outdomain.features.settings import Bleached

_ALPHANUMERIC = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_LONG_RUN = re.compile(r"(.)\1{2,}")


def _shape(character: str) -> str:
    if character.isalpha():
        return "u" if character.isupper() else "l"
    return "d" if character.isdigit() else "x"


def _sound(character: str) -> str:
    if not character.isalpha():
        return "o"
    return "v" if unicodedata.normalize("NFD", character)[0] in "aeiouAEIOU" else "c"


def abstractions(token: str) -> tuple[str, str, str, str, str]:
    """Length, punctuation kept, punctuation unified, shape, and vowels against consonants."""
    kept = _ALPHANUMERIC.sub("W", token)
    before, word, _ = kept.partition("W")
    after = kept.rpartition("W")[2] if word else ""
    return (
        f"0{len(token)}",
        kept,
        "P" * len(before) + word + "P" * len(after),
        _LONG_RUN.sub(r"\1\1", "".join(map(_shape, token))),
        "".join(map(_sound, token)),
    )


@lru_cache(maxsize=1 << 17)
def _bleach(token: str) -> str:
    # The prefix keeps the views apart: two of them spell a plain word "W".
    views = zip(("length", "marks", "edges", "shape", "vowels"), abstractions(token), strict=True)
    return " ".join(f"{view}:{form}" for view, form in views)


def compute(_: Bleached, texts: pl.DataFrame) -> pl.DataFrame:
    bleached = [" ".join(map(_bleach, text.split())) for text in texts["text"]]
    return pl.DataFrame({"bleached": bleached}, {"bleached": pl.String})
