"""Explaining each term once, where a reader first meets it."""

import re
from collections.abc import Iterable
from functools import cache

from outdomain.report.parts import Section


@cache
def _pattern(term: str) -> re.Pattern[str]:
    """As a word of its own, perhaps in the plural, and not within a label, a path or code."""
    words = "[ -]".join(map(re.escape, term.split()))
    return re.compile(rf"(?<![\w'`/-]){words}s?(?![\w`/-])", re.IGNORECASE)


class Terms:
    def __init__(self, sections: Iterable[Section]) -> None:
        self._meanings = {
            term: meaning for top in sections for part in top.walk() for term, meaning in part.terms.items()
        }
        self._explained: set[str] = set()
        self.used: dict[str, str] = {}

    def new_in(self, texts: Iterable[str], in_sight: bool = True) -> dict[str, str]:
        """The meanings to give beside these texts. One that is folded away is given again later."""
        text = "\n".join(texts)
        places = {term: _pattern(term).search(text) for term in self._meanings.keys() - self._explained}
        found = {term: place.start() for term, place in places.items() if place}
        meanings = {
            term: self._meanings[term] for term in sorted(found, key=lambda term: (found[term], term))
        }
        self.used |= meanings
        self._explained.update(meanings if in_sight else ())
        return meanings
