"""Explaining each term once, where a reader first meets it."""

import re
from collections.abc import Iterable

from outdomain.report.parts import Section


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
        found = {
            term: place.start()
            for term in self._meanings.keys() - self._explained
            if (place := re.search(rf"(?<![\w'`/-]){re.escape(term)}s?(?![\w`/-])", text, re.IGNORECASE))
        }
        meanings = {
            term: self._meanings[term] for term in sorted(found, key=lambda term: (found[term], term))
        }
        self.used |= meanings
        self._explained.update(meanings if in_sight else ())
        return meanings
