"""The manual's pages, and the code in them."""

import re

from outdomain.home import bundle

PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [bundle() / "README.md", *sorted((bundle() / "docs").rglob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())


def blocks(language, text=MANUAL):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
