"""Subject-verb-object tuples from an English dependency parse.

The tuples follow Bleiweiss, "Commonsense Knowledge Transfer from Authored to Prompt-based
Generated Short Stories": head nouns without determiners, and verbs with their auxiliaries.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

_RELATIVE = frozenset({"who", "whom", "which", "that"})
# In "the day she left" the noun says when, where or how; in "the cake she baked" it is the object.
_TIMES = ("time", "moment", "second", "minute", "hour", "morning", "evening", "night", "day", "week", "year")
_CIRCUMSTANCES = frozenset({*_TIMES, "place", "reason", "way"})
_LONGEST_VERB = 12  # tokens: "tried to try to try ..." is followed no further


class Triple(NamedTuple):
    subject: str
    verb: str
    object: str


def triples(text: Doc | Span, *, copulas: bool = False, prepositions: bool = False) -> list[Triple]:
    """The tuples of every main and subordinate clause, in the order of their verbs.

    `copulas` adds (miller, was, thief) and `prepositions` adds (fox, jumped over, gate).
    A passive keeps its word order: (gate, was locked by, boy).
    """
    found = []
    for verb in text:
        if verb.pos_ not in ("VERB", "AUX") or not (subjects := _subjects(verb)):
            continue
        pairs = _predicates(verb, _verb_group(verb), copulas, prepositions)
        predicates = dict.fromkeys((_phrase(group), _phrase(complement)) for group, complement in pairs)
        # A generator that loops writes "the dog and the dog and ...", which is one subject.
        names = dict.fromkeys(_phrase(_noun(subject)) for subject in subjects)
        found += [Triple(name, *predicate) for name in names for predicate in predicates]
    return found


def _children(token: Token, *labels: str) -> list[Token]:
    return [child for child in token.children if child.dep_ in labels]


def _first_conjunct(verb: Token) -> Token:
    while verb.dep_ == "conj":
        verb = verb.head
    return verb


def _subjects(verb: Token) -> list[Token]:
    own = _children(verb, "nsubj", "nsubjpass")
    while not own and verb.dep_ == "conj" and verb.head.pos_ in ("VERB", "AUX"):
        verb = verb.head
        own = _children(verb, "nsubj", "nsubjpass")
    return _nouns(own, verb)


def _nouns(heads: Iterable[Token], verb: Token) -> list[Token]:
    """Each head and its conjuncts, with a relative pronoun replaced by the noun it stands for."""
    clause = _first_conjunct(verb)
    nouns = []
    for head in heads:
        if clause.dep_ == "relcl" and head.lower_ in _RELATIVE and head.i < clause.i:
            nouns.append(clause.head)
        else:
            nouns += [head, *(other for other in head.conjuncts if other.pos_ != "VERB")]
    return [noun for noun in nouns if any(map(str.isalnum, noun.text))]


def _verb_group(verb: Token) -> list[Token]:
    """The verb with its auxiliaries, negation and particle."""
    helpers = _children(verb, "aux", "auxpass", "neg")
    # "did not lock the gate or feed the goat": a bare second verb shares the first one's helpers.
    first = verb
    while not helpers and _shares_helpers(first):
        contrast = any(word.lower_ == "but" for word in _children(first.head, "cc"))
        first = first.head
        helpers = _children(first, "aux", "auxpass", *(() if contrast else ("neg",)))
    return [*helpers, verb, *_children(verb, "prt")]


def _shares_helpers(verb: Token) -> bool:
    return (
        verb.dep_ == "conj"
        and verb.tag_ in ("VB", "VBG", "VBN")
        and verb.tag_ == verb.head.tag_
        and not _children(verb, "nsubj", "nsubjpass")
    )


def _predicates(
    verb: Token, group: list[Token], copulas: bool, prepositions: bool
) -> Iterator[tuple[list[Token], list[Token]]]:
    """Pairs of a verb group and one of its objects."""
    objects = _children(verb, "dobj", *(("attr", "acomp") if copulas else ()))
    for noun in _nouns(objects, verb) or _gap(verb):
        yield group, _noun(noun)
    for link in _children(verb, "agent", *(("prep", "dative") if prepositions else ())):
        for noun in _nouns(_children(link, "pobj"), verb):
            yield [*group, link], _noun(noun)
    if objects or len(group) > _LONGEST_VERB:
        return
    for first in _children(verb, "xcomp"):
        for inner in (first, *first.conjuncts):
            if _children(inner, "nsubj", "nsubjpass"):
                continue
            # "wanted to open the door" has an object; in "wanted to sleep" the clause is the object.
            clause = _verb_group(inner)
            nested = list(_predicates(inner, [*group, *clause], copulas, prepositions))
            yield from nested or [(group, clause + _children(inner, "acomp", "attr"))]


def _gap(verb: Token) -> list[Token]:
    """The noun that a relative clause with no pronoun takes as its object."""
    if verb.dep_ != "relcl" or verb.pos_ != "VERB" or verb.head.lower_ in _CIRCUMSTANCES:
        return []
    has_pronoun = any(word.tag_.startswith("W") or word.lower_ == "that" for word in verb.subtree)
    stranded = any(not _children(link, "pobj", "pcomp") for link in _children(verb, "prep"))
    filled = _children(verb, "xcomp", "ccomp", "attr", "acomp")
    return [] if has_pronoun or stranded or filled or not _children(verb, "nsubj") else [verb.head]


def _noun(head: Token) -> list[Token]:
    """The head with the compound before it, as in "ice-cream van"."""
    start = head
    while compounds := [word for word in _children(start, "compound") if word.i < start.i]:
        start = compounds[0]
    return list(head.doc[start.i : head.i + 1])


def _phrase(tokens: list[Token]) -> str:
    ordered = sorted({token.i: token for token in tokens}.items())
    parts = []
    for index, (position, token) in enumerate(ordered):
        attached = index and ordered[index - 1][0] == position - 1
        if index and not (attached and not ordered[index - 1][1].whitespace_):
            parts.append(" ")
        parts.append(token.text)
    return "".join(parts)
