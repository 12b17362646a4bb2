"""Texts as token ids, stored end to end."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

# Tokenizers return Python lists, which take ten times the memory of the arrays that are kept.
TEXTS_AT_ONCE = 1024

# A call to a tokenizer first stores its options in it, where another thread's call would change them.
TOKENIZING = threading.Lock()


@dataclass(frozen=True)
class Tokens:
    """Text `i` is `ids[starts[i] : starts[i] + lengths[i]]`, special tokens included."""

    ids: NDArray[np.int32]
    types: NDArray[np.int8]
    starts: Ints
    lengths: Ints
    truncated: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: Ints) -> "Tokens":
        return Tokens(self.ids, self.types, self.starts[rows], self.lengths[rows], self.truncated[rows])


def tokenize(tokenizer: Any, texts: Sequence[str], max_length: int) -> Tokens:
    """Cut each text to `max_length` tokens, and note which ones lost something."""
    ids, types = [np.empty(0, np.int32)], [np.empty(0, np.int8)]
    lengths: list[int] = []
    truncated = np.zeros(len(texts), dtype=bool)
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        chunk = list(texts[first : first + TEXTS_AT_ONCE])
        # One token more than fits tells a text that was cut from one that just fills the window.
        rows = _encode(tokenizer, chunk, max_length + 1)
        long = [i for i, (row, _) in enumerate(rows) if len(row) > max_length]
        if long:
            cut = _encode(tokenizer, [chunk[i] for i in long], max_length)
            for i, row in zip(long, cut, strict=True):
                rows[i] = row
                truncated[first + i] = True
        ids.append(np.fromiter(chain.from_iterable(row for row, _ in rows), np.int32))
        types.append(np.fromiter(chain.from_iterable(kinds for _, kinds in rows), np.int8))
        lengths.extend(len(row) for row, _ in rows)
    sizes = np.array(lengths, dtype=np.int64)
    starts = np.cumsum(sizes) - sizes
    return Tokens(np.concatenate(ids), np.concatenate(types), starts, sizes, truncated)


def _encode(tokenizer: Any, texts: list[str], limit: int) -> list[tuple[list[int], list[int]]]:
    with TOKENIZING:
        encoded = tokenizer(
            texts,
            truncation=True,
            max_length=limit,
            return_attention_mask=False,
            return_token_type_ids=True,
        )
    # A tokenizer that adds no special tokens leaves an empty text with nothing to pool.
    nothing = ([tokenizer.unk_token_id or 0], [0])
    pairs = zip(encoded["input_ids"], encoded["token_type_ids"], strict=True)
    return [(row, kinds) if row else nothing for row, kinds in pairs]
