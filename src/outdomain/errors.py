"""The one error that users see without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class OutdomainError(Exception):
    """A fault in the user's input or set-up. The message names the place, the cause and the fix."""


class OutdatedWarning(UserWarning):
    """A later run left this model behind."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the choice nearest to a misspelt word, or all of them if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), by_lower, n=1)
    if near:
        return f"Did you mean '{by_lower[near[0]]}'?"
    return f"Choose from: {', '.join(by_lower.values())}."
