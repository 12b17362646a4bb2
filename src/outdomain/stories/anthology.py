"""A book cut into its stories. Each starts with a Roman numeral alone on a line, then its title."""

import re

_LICENCE = re.compile(r"^[ *]*End of (?:the |this )?Project Gutenberg", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^[ \t]*([IVXLC]+)\.?[ \t]*\n\s*(\S.*)$", re.MULTILINE)
_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


def _value(numeral: str) -> int:
    digits = [_DIGITS[letter] for letter in numeral]
    return sum(-a if a < b else a for a, b in zip(digits, [*digits[1:], 0], strict=True))


def cut(book: str) -> list[tuple[str, str]]:
    """The title and text of each story. What precedes the first, and Project Gutenberg's licence, go."""
    book = _LICENCE.split(book, maxsplit=1)[0]
    headings: list[re.Match[str]] = []
    for heading in _HEADING.finditer(book):
        number = _value(heading[1])
        # A table of contents counts from I too, but has no text under its headings.
        if number == 1 and len(headings) > 1 and not book[headings[0].end() : headings[1].start()].strip():
            headings = []
        # A numeral out of turn, such as a line that reads "I", is part of a story.
        last = _value(headings[-1][1]) if headings else 0
        if last < number <= last + 2:
            headings.append(heading)
    ends = [heading.start() for heading in headings[1:]] + [len(book)] * bool(headings)
    return [(found[2].strip(), book[found.end() : end]) for found, end in zip(headings, ends, strict=True)]
