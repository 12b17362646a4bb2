"""The task of predicting a tuple's object from its subject and verb."""

from collections.abc import Sequence

import numpy as np

from outdomain.neural.causal import Example, Floats, LanguageModel
from outdomain.stories.svo import Triple

MAX_TOKENS = 32  # of a context or an object: a parser can take a whole run of junk for one noun


def context_of(triple: Triple) -> str:
    attached = triple.verb.startswith("'")  # he'll pop
    return f"{triple.subject}{'' if attached else ' '}{triple.verb}"


def encode_contexts(model: LanguageModel, contexts: Sequence[str]) -> list[list[int]]:
    # A word carries the space before it, so a space left at the end would be an unnatural token.
    encoded = model.encode([context.strip() for context in contexts])
    return [tokens[-MAX_TOKENS:] for tokens in encoded]


def examples(model: LanguageModel, triples: Sequence[Triple], *, ended: bool = False) -> list[Example]:
    """Each object after its context. In tuning it is `ended` by the end token, to teach stopping."""
    contexts = [context_of(triple) for triple in triples]
    # Tokenizers differ in how they mark a word's start, so the object is cut from the whole phrase.
    phrases = model.encode(
        [f"{text} {triple.object}" for text, triple in zip(contexts, triples, strict=True)]
    )
    lengths = map(len, model.encode(contexts))
    objects = [(phrase[length:] or phrase[-1:]) for phrase, length in zip(phrases, lengths, strict=True)]
    return [
        Example(context, target[:MAX_TOKENS] + [model.end] * ended)
        for context, target in zip(encode_contexts(model, contexts), objects, strict=True)
    ]


def likelihoods(model: LanguageModel, given: Sequence[Example]) -> Floats:
    return np.array([scores.sum() for scores in model.log_probabilities(given)])


def predict(model: LanguageModel, contexts: Sequence[str], max_tokens: int) -> list[str]:
    """The greedy continuation of each context, with the space before it."""
    written = model.greedy(encode_contexts(model, contexts), max_tokens)
    return [model.tokenizer.decode(tokens, skip_special_tokens=True) for tokens in written]
