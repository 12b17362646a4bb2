"""The text views of Choshen et al. 2019: content or function words dropped, or replaced by their tags."""

from collections.abc import Iterator

from outdomain.classifiers.settings import Bayes, Svm, View
from outdomain.features.rows import Rows

_CONTENT = frozenset({"ADJ", "ADV", "NOUN", "PROPN", "VERB", "X", "NUM"})

# What becomes of a content word, and of a function word.
_FATES = {
    "full": ("word", "word"),
    "pos": ("tag", "tag"),
    "drop_content": (None, "word"),
    "drop_function": ("word", None),
    "pos_content": ("tag", "word"),
    "pos_function": ("word", "tag"),
}


def apply_view(view: View, words: list[str], tags: list[str]) -> list[str]:
    content, function = _FATES[view]
    fates = (content if tag in _CONTENT else function for tag in tags)
    return [
        tag if fate == "tag" else word.lower()
        for word, tag, fate in zip(words, tags, fates, strict=True)
        if fate
    ]


def viewed(settings: Bayes | Svm, rows: Rows) -> Iterator[list[str]]:
    (parses,) = settings.features()
    for words, tags in zip(
        rows.column(parses, "words").to_list(), rows.column(parses, "pos").to_list(), strict=True
    ):
        yield apply_view(settings.view, words, tags)
