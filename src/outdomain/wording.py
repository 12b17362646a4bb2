"""Lists, counts and ranges, as sentences need them."""

from collections.abc import Iterable
from math import ceil, floor


def series(names: Iterable[str], most: int = 6) -> str:
    """`a, b and c`, cut short after `most` names."""
    shown = list(names)
    if len(shown) > most:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def rough(low: float, high: float) -> str:
    """In whole per cent, rounded outwards."""
    return f"{floor(round(100 * low, 6))} to {ceil(round(100 * high, 6))}%"
