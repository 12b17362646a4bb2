"""Within a line of text: what is code, and what is a user's own and may run from right to left."""

import re
from collections.abc import Iterator
from typing import Literal

_LETTERS = (
    "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
    "\u200f\u202b\u202e\u2067"  # and the marks that turn other letters round
)
_RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
_SPAN = re.compile(
    r"""(?<!\w)(?P<quote>['"])(?P<quoted>.{1,300}?)(?P=quote)(?!\w)"""
    r"|`(?P<code>[^`]+)`"
    rf"|(?P<bare>[{_LETTERS}](?:[ _\u200c\u200d-]*[{_LETTERS}])*)"
)


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal, or that XML forbids."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def has_right_to_left(text: str) -> bool:
    return bool(_RIGHT_TO_LEFT.search(text))


def isolated(text: str) -> str:
    """Between Unicode's marks that keep it from changing places with its neighbours, if it could."""
    return f"\u2068{text}\u2069" if has_right_to_left(text) else text


def spans(text: str) -> Iterator[tuple[Literal["plain", "code", "own"], str]]:
    """A sentence in pieces. A user's `own` text is what stands in quotes, or runs from right to left."""
    end = 0
    for found in _SPAN.finditer(text):
        yield "plain", text[end : found.start()] + (found["quote"] or "")
        yield ("code", found["code"]) if found["code"] else ("own", found["quoted"] or found["bare"])
        end = found.end() - bool(found["quote"])
    yield "plain", text[end:]
