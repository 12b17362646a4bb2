"""The manual's pages, and the code in them."""

import re
import shlex

from outdomain.home import bundle

PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [bundle() / "README.md", *sorted((bundle() / "docs").rglob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())


def steps(text, languages="sh|yaml|python"):
    """Each block's language and code, in order."""
    return re.findall(rf"^```({languages})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def blocks(language, text=MANUAL):
    return [code for _, code in steps(text, language)]


def commands(code):
    """The arguments of each call of outdomain. `make` and pip have checks of their own."""
    lines = (shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["outdomain"]]
