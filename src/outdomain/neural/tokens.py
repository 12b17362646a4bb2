"""Texts as token ids, stored end to end."""

import threading
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

# Tokenizers return Python lists, which take ten times the memory of the arrays that are kept.
TEXTS_AT_ONCE = 256

# A call to a tokenizer first stores its options in it, where another thread's call would change them.
TOKENIZING = threading.Lock()


class Windows(NamedTuple):
    tokens: "Tokens"  # in which each window is a text of its own
    texts: Ints  # for each window, the position of its text among those that were split
    shares: NDArray[np.float32]  # its weight in that text's mean


@dataclass(frozen=True)
class Tokens:
    """Text `i` is `ids[starts[i] : starts[i] + lengths[i]]`.

    That is `windows[i]` windows of equal length, the first ones longer by one if need be, each with its own
    special tokens.
    """

    ids: NDArray[np.int32]
    types: NDArray[np.int8]
    starts: Ints
    lengths: Ints
    windows: Ints
    truncated: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: Ints) -> "Tokens":
        by_text = (self.starts, self.lengths, self.windows)
        starts, lengths, windows = (column[rows] for column in by_text)
        return Tokens(self.ids, self.types, starts, lengths, windows, self.truncated[rows])

    def split(self, rows: Ints) -> Windows:
        counts = self.windows[rows]
        texts = np.repeat(np.arange(len(rows)), counts)
        place = np.arange(len(texts)) - (np.cumsum(counts) - counts)[texts]
        whole = self.take(rows[texts])
        size, longer = np.divmod(whole.lengths, whole.windows)
        starts, lengths = whole.starts + place * size + np.minimum(place, longer), size + (place < longer)
        tokens = Tokens(self.ids, self.types, starts, lengths, np.ones_like(texts), whole.truncated)
        return Windows(tokens, texts, (lengths / whole.lengths).astype(np.float32))


def cut(words: list[int], room: int) -> list[list[int]]:
    """The fewest windows of at most `room` tokens, of equal length so that none is a scrap."""
    count = max(1, -(-len(words) // room))
    size, longer = divmod(len(words), count)
    ends = [place * size + min(place, longer) for place in range(count + 1)]
    return [words[start:end] for start, end in pairwise(ends)]


def words_of(tokenizer: Any, texts: Sequence[str], most: int) -> Iterator[tuple[list[int], bool]]:
    """Each text's tokens without the special ones, at most `most`, and whether it had more."""
    bare = {"add_special_tokens": False, "return_attention_mask": False, "return_token_type_ids": False}
    kept = slice(-most, None) if tokenizer.truncation_side == "left" else slice(most)
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        chunk = list(texts[first : first + TEXTS_AT_ONCE])
        with TOKENIZING:  # one token more than fits tells a text that was cut from one that just fits
            rows = tokenizer(chunk, truncation=True, max_length=most + 1, **bare).input_ids
        yield from ((row[kept], len(row) > most) for row in rows)


def tokenize(tokenizer: Any, texts: Sequence[str], max_length: int, max_windows: int = 1) -> Tokens:
    """Cut each text into windows of `max_length` tokens, and note which had more than `max_windows` hold."""
    with TOKENIZING:
        example = tokenizer("a", return_special_tokens_mask=True, return_token_type_ids=True)
    special, kinds = example.special_tokens_mask, example.token_type_ids
    first, after = special.index(0), len(special) - special[::-1].index(0)
    head, tail = example.input_ids[:first], example.input_ids[after:]
    room = max_length - len(head) - len(tail)
    # A tokenizer that adds no special tokens leaves an empty text with nothing to pool.
    nothing = [] if head or tail else [tokenizer.unk_token_id or 0]
    ids, types, facts = array("i"), array("b"), []
    for words, truncated in words_of(tokenizer, texts, room * max_windows):
        start, windows = len(ids), cut(words or nothing, room)
        for window in windows:
            ids.extend(head + window + tail)
            types.extend(kinds[:first] + kinds[first : first + 1] * len(window) + kinds[after:])
        facts.append((start, len(ids) - start, len(windows), truncated))
    starts, lengths, counts, lost = np.array(facts, dtype=np.int64).reshape(-1, 4).T
    return Tokens(np.asarray(ids, np.int32), np.asarray(types, np.int8), starts, lengths, counts, lost > 0)
