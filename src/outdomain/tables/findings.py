"""What reading left out or decided. It names places, and quotes no text."""

from collections.abc import Iterable
from itertools import islice

from pydantic import BaseModel

PLACES_KEPT = 20


class Skipped(BaseModel):
    reason: str
    count: int = 0
    places: list[str] = []  # the first few


class Findings(BaseModel):
    skipped: list[Skipped] = []
    notes: list[str] = []

    def skip(self, reason: str, places: Iterable[str], count: int = 1) -> None:
        if not count:
            return
        entry = next((entry for entry in self.skipped if entry.reason == reason), None)
        if entry is None:
            self.skipped.append(entry := Skipped(reason=reason))
        entry.count += count
        entry.places += islice(places, PLACES_KEPT - len(entry.places))

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def lines(self) -> list[str]:
        """A sentence for each finding."""
        lines = []
        for entry in self.skipped:
            more = "; ..." if entry.count > len(entry.places[:3]) else ""
            lines.append(f"Skipped {entry.count:,} ({entry.reason}): {'; '.join(entry.places[:3])}{more}")
        return lines + self.notes


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a message: quoted, and cut short where they are long or many."""
    first = list(islice(names, most + 1))
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in first[:most]]
    return ", ".join(shown + ["..."] * (len(first) > most))
