"""spaCy parses, and phrase structures projected from their dependency trees.

Each word with dependents heads a phrase named for its part of speech. A verb heads a clause, in which it
forms a verb phrase with its auxiliaries and all that follows it.
"""

from threading import Lock
from typing import TYPE_CHECKING

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.features.brackets import flat_tree, leaf
from outdomain.features.cores import PIECE, spread
from outdomain.features.pipelines import fetch_pipeline, load_pipeline
from outdomain.features.settings import Parses
from outdomain.features.words import pieces

if TYPE_CHECKING:
    from spacy.tokens import Token

SCHEMA = pl.Schema(
    {"words": pl.List(pl.String), "pos": pl.List(pl.String), "tree": pl.String(), "failed": pl.Boolean()}
)

_PARSING = Lock()  # models share a pipeline, whose vocabulary grows as it reads
_PIECE = 5000  # characters: the parser's memory grows with a text's length
_PHRASES = {
    "NOUN": "NP", "PROPN": "NP", "PRON": "NP", "NUM": "QP", "ADP": "PP", "SCONJ": "PP",
    "ADJ": "ADJP", "ADV": "ADVP", "INTJ": "INTJ", "DET": "NP",
}  # fmt: skip
_ARGUMENTS = {"nsubj", "nsubjpass", "nsubj:pass", "dobj", "obj", "iobj", "pobj", "attr", "dative", "appos"}
_BEFORE_VERB = {"aux", "auxpass", "aux:pass", "neg", "advmod"}


def _expand(head: "Token") -> list["Token | str"]:
    """The head's phrase: strings to emit, and dependents still to expand."""
    word = [] if head.is_space else [leaf(head.tag_ or head.pos_, head.text)]
    lefts, rights = list(head.lefts), list(head.rights)
    if head.pos_ not in ("VERB", "AUX"):
        if not word or not (lefts or rights or head.dep_ in _ARGUMENTS):
            return [*lefts, *word, *rights]
        return [f"({_PHRASES.get(head.pos_, 'X')}", *lefts, *word, *rights, ")"]
    if not (lefts or rights) and head.head != head:
        return list(word)
    start, end = len(lefts), len(rights)
    while start and lefts[start - 1].dep_ in _BEFORE_VERB:
        start -= 1
    while end and rights[end - 1].dep_ == "punct":
        end -= 1
    clause = "(SBAR" if head.dep_ == "relcl" or any(left.dep_ == "mark" for left in lefts) else "(S"
    return [clause, *lefts[:start], "(VP", *lefts[start:], *word, *rights[:end], ")", *rights[end:], ")"]


def project(root: "Token") -> str:
    """The sentence under `root`, bracketed, with one leaf a token."""
    emitted: list[str] = []
    pending: list[Token | str] = [")", root, "(ROOT"]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            emitted.append(item)
        else:
            pending += reversed(_expand(item))
    return " ".join(emitted).replace(" )", ")")


def _parse(settings: Parses, texts: list[str]) -> pl.DataFrame:
    pipeline = load_pipeline(settings.spacy)
    spaced = [" ".join(text.split()) for text in texts]
    parts = ((piece.strip(), row) for row, text in enumerate(spaced) for piece in pieces(text, _PIECE))
    words: list[list[str]] = [[] for _ in spaced]
    tags: list[list[str]] = [[] for _ in spaced]
    sentences: list[list[str]] = [[] for _ in spaced]
    for parsed, row in pipeline.pipe(parts, as_tuples=True, batch_size=64):
        if not parsed.has_annotation("DEP"):
            raise OutdomainError(f"The spaCy pipeline '{settings.spacy}' has no parser. Name one that has.")
        words[row] += [token.text for token in parsed]
        tags[row] += [token.pos_ or "X" for token in parsed]
        sentences[row] += [project(sentence.root) for sentence in parsed.sents]
    trees = [" ".join(found) or flat_tree(text) for found, text in zip(sentences, spaced, strict=True)]
    failed = [not found for found in sentences]
    return pl.DataFrame({"words": words, "pos": tags, "tree": trees, "failed": failed}, SCHEMA)


def compute(settings: Parses, texts: pl.DataFrame) -> pl.DataFrame:
    fetch_pipeline(settings.spacy)  # once, not in each process
    parts = [(settings, part["text"].to_list()) for part in texts.iter_slices(PIECE)]
    characters = int(texts["text"].str.len_bytes().sum())
    with _PARSING:
        return pl.concat([SCHEMA.to_frame(), *spread(_parse, parts, characters, worth=500_000)], rechunk=True)
