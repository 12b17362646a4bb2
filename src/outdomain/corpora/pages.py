"""Raw web pages, as HTML or as a text browser's dump, cleaned into paragraphs.

The steps are those of the DarkNet corpus (Choshen et al. 2019): markup, buttons, link lists, keys and
metadata go, wrapped lines are joined, and paragraphs of three words or fewer go. That corpus also drops
paragraphs of over 1,400 characters; here they are cut up, or a class that writes at length would vanish.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import polars as pl
from selectolax.lexbor import LexborHTMLParser

FEWEST_WORDS = 4
MOST_CHARACTERS = 1400

_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.{0,500}?-->\s*)?<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_DUMP = re.compile(r"\A## URL |\(BUTTON\)|^ {0,3}References\s+(?:Visible links\s+)?1\. \w+:", re.M)

_UNSEEN = "head, script, style, noscript, template, svg, iframe, object"
_CONTROLS = "nav, button, select, textarea, [hidden], [role=navigation], [role=button]"
_BLOCKS = (
    "p, div, li, dt, dd, tr, h1, h2, h3, h4, h5, h6, pre, blockquote, section, article, aside, header, "
    "footer, main, form, table, ul, ol, hr, figcaption, address, center"
)
_BREAK, _LINK, _LINK_END = "\ue000", "\ue001", "\ue002"  # private characters, which outlive the markup
_LINK_TEXT = re.compile(f"{_LINK}[^{_LINK_END}]*")

_KEY = re.compile(r"-{0,5}BEGIN PGP (?!SIGNED)(?:(?!BEGIN PGP).)*?END PGP (?:\w+ KEY BLOCK|[A-Z]+)-*", re.S)
_REFERENCES = re.compile(r"^ {0,3}References\s+(?:Visible links\s+)?1\. \w+:.*", re.M | re.S)
_NOISE_LINE = re.compile(
    r"^[ \t]*(?:## URL .*|#\[\d+\].*|(?:IFRAME|FRAME|REFRESH\(.{0,20}\)):.*|\d+\. [a-z]+:\S+"
    r"|-----(?:BEGIN|END) [A-Z ]+-----|Version: GnuPG.*|[A-Za-z0-9+/=]{60,76})[ \t]*$",
    re.M,
)
_ITEM = re.compile(r"^[ \t]+(?:[*+o#@-]|\d{1,3}\.)(?: +|$)", re.M)
_LINK_NUMBER = re.compile(r"\[\d+\]")
_WIDGET = re.compile(
    r"\[\d+\]|\(BUTTON[^()]{0,80}\)|\[[ X]\]|\([ *]\)|\[[^\[\]]{0,80}(?:\.(?:jpe?g|png|gif|svg|webp)|_)\]"
    r"|\[(?:INLINE|LINK|IMAGE|EMBED|USEMAP[^\]]{0,80})\]|(?:https?|file)://(?![\w.-]*\.onion)\S+"
    r"|\[BUTTON\s+Input\](?:\s+\(not\s+implemented\))?|[-—–]{0,5}BEGIN PGP SIGNED MESSAGE[-—–]*|Hash: SHA\d+"
    r"|(?<!\S)(?=[A-Za-z+/]*\d)[A-Za-z0-9+/=]{50,}(?!\S)"
    r"|[_=+*~#-]{4,}|(?i:\b(?:show more results|add to (?:cart|basket|wishlist)|skip to (?:main )?content))"
)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[\u0e00-\u0e7f]{1,4}|[^\W\d_]\S*")
_SENTENCE_END, _SPACE = re.compile(r"[.!?][\"'”’)]? |[。！？]"), re.compile(" ")


def is_html(content: str) -> bool:
    return bool(_HTML.match(content))


def is_dump(content: str) -> bool:
    return bool(_DUMP.search(content))


def _html_blocks(content: str, unwanted: str) -> list[str]:
    tree = LexborHTMLParser(content)
    for node in reversed(tree.css(unwanted)):
        node.decompose()
    for selector, before, after in ((_BLOCKS, _BREAK, _BREAK), ("a[href]", _LINK, _LINK_END)):
        for node in tree.css(selector):
            node.insert_before(before)
            node.insert_after(after)
    for node in tree.css("br, td, th"):
        node.insert_before(" \ue003" if node.tag == "br" else " ")
    text = re.sub(r"\ue003(?:\s*\ue003)+", _BREAK, tree.body.text() if tree.body else "")
    return [block for block in text.replace("\ue003", "").split(_BREAK) if block and not block.isspace()]


def _without_links(block: str) -> str:
    return " ".join(block.replace(_LINK, "").replace(_LINK_END, "").split())


def visible_text(content: str) -> str:
    """All that an HTML document says, a paragraph on each line."""
    return "\n".join(filter(None, map(_without_links, _html_blocks(content, _UNSEEN))))


def _blocks(content: str, html: bool) -> Iterator[tuple[str, bool]]:
    """Each block of a page, and whether it is mostly links."""
    content = _KEY.sub("\n\n", content)
    if html:
        for block in _html_blocks(content, f"{_UNSEEN}, {_CONTROLS}"):
            text = _without_links(_NOISE_LINE.sub("", block))
            yield text, len(_without_links("".join(_LINK_TEXT.findall(block)))) > 0.7 * len(text)
        return
    content = _NOISE_LINE.sub("", _REFERENCES.sub("", content))
    for block in re.split(r"\n\s*\n", _ITEM.sub("\n\n", content)):
        # A dump marks where a link starts but not where it ends, so links are weighed by their number.
        links, words = len(_LINK_NUMBER.findall(block)), len(block.split())
        yield block, links > 0 and words <= (8 if block.lstrip().startswith("[") else 3) * links


def _pieces(text: str) -> Iterator[str]:
    """A paragraph in pieces of about equal length, cut after a sentence or else after a word."""
    start = 0
    while (left := len(text) - start) > MOST_CHARACTERS:
        even = left // math.ceil(left / MOST_CHARACTERS)
        reach = start + even // 2, start + min(MOST_CHARACTERS, even * 3 // 2)
        ends = [found.end() for found in _SENTENCE_END.finditer(text, *reach)]
        ends = ends or [found.end() for found in _SPACE.finditer(text, *reach)] or [start + even]
        end = min((abs(end - start - even), end) for end in ends)[1]
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def paragraphs(content: str, html: bool) -> tuple[list[str], Counter[str]]:
    """A page's paragraphs, and how many were dropped for each reason."""
    kept, dropped = list[str](), Counter[str]()
    for block, links in _blocks(content, html):
        if not (text := " ".join(_WIDGET.sub(" ", block).split())):
            continue
        if links:
            dropped["list of links"] += 1
        elif len(_WORD.findall(text)) < FEWEST_WORDS:
            dropped["paragraph of three words or fewer"] += 1
        else:
            kept += _pieces(text)
    return kept, dropped


def likeness(texts: pl.Expr) -> pl.Expr:
    """What paragraphs share if they are equal but for digits and case."""
    return texts.str.to_lowercase().str.replace_all(r"\d+", "").str.replace_all(r"\s+", " ").str.strip_chars()


def mirror_groups(pages: Sequence[str], keys: Sequence[str]) -> dict[str, str]:
    """Map each page to the first of its mirrors, given each paragraph's page and `likeness`.

    Two pages are mirrors if half of the shorter one's paragraphs, and at least two, are on the other. Once
    the copies are dropped, nothing else would show that the rest of the two pages comes from one site.
    """
    holders: dict[str, dict[str, None]] = {}
    for page, key in zip(pages, keys, strict=True):
        holders.setdefault(key, {})[page] = None
    sizes = Counter(page for held in holders.values() for page in held)
    shared: Counter[tuple[str, str]] = Counter()
    for held, times in Counter(tuple(held) for held in holders.values() if len(held) > 1).items():
        # Pairing every page of a widely shared paragraph would take quadratic time: pair each with the first.
        pairs = combinations(held, 2) if len(held) <= 30 else ((held[0], page) for page in held[1:])
        shared.update(dict.fromkeys(pairs, times))

    leader = {page: page for page in pages}
    order = {page: index for index, page in enumerate(leader)}

    def find(page: str) -> str:
        while leader[page] != page:
            leader[page] = leader[leader[page]]
            page = leader[page]
        return page

    for (one, other), count in shared.items():
        if count >= max(2, min(sizes[one], sizes[other]) / 2):
            first, second = sorted((find(one), find(other)), key=order.__getitem__)
            leader[second] = first
    return {page: find(page) for page in leader}
