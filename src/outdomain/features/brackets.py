"""The bracketed notation for trees, as in the Penn Treebank."""

import re

from outdomain.features.words import words

TOKEN = re.compile(r"[()]|[^\s()]+")


def leaf(tag: str, word: str) -> str:
    """A pre-terminal. Brackets in it are escaped, or a smiley would close the tree."""
    tag, word = ("_".join(s.split()).replace("(", "-LRB-").replace(")", "-RRB-") for s in (tag, word))
    return f"({tag or 'X'} {word})"


def flat_tree(text: str) -> str:
    """What stands in for a parse that failed: the words, with no structure."""
    return f"(X {' '.join(leaf('X', word) for word in words(text))})"
