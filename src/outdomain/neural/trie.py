"""Many token sequences in one forward pass, with no padding and each shared prefix computed once.

The sequences are merged into a prefix tree. Its nodes go through the model as a single row, each at
its own depth and attending only to its ancestors, so it gets the state it would have had alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

# These take positions from `position_ids` and attention from the mask alone. ALiBi, local attention and
# recurrent layers depend on a token's place in the row, so any other model gets one sequence a pass.
_MERGEABLE = ("gpt2", "gpt_neox", "llama", "opt", "qwen2", "qwen3")


def merges(model: Any) -> bool:
    return model.config.model_type in _MERGEABLE and not getattr(model.config, "sliding_window", None)


@dataclass
class Trie:
    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # -1 at a root
    paths: dict[int, list[int]] = field(default_factory=dict)  # a sequence's number -> its nodes
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, number: int, sequence: Sequence[int]) -> None:
        path = self.paths[number] = []
        for token in sequence:
            edge = (path[-1] if path else -1, token)
            if edge in self._children:
                path.append(self._children[edge])
            else:
                self.extend(number, token)
                self._children[edge] = path[-1]

    def extend(self, number: int, token: int) -> None:
        """Give the sequence one more token, in a node of its own."""
        path = self.paths[number]
        self.parents.append(path[-1] if path else -1)
        self.depths.append(len(path))
        path.append(len(self.tokens))
        self.tokens.append(token)

    def inputs(self, device: torch.device, start: int = 0) -> dict[str, Tensor]:
        """The model's arguments for the nodes from `start` on; the earlier ones are in its cache."""
        inputs = {"input_ids": torch.tensor([self.tokens[start:]], device=device)}
        if len(self.paths) == 1:
            return inputs
        sees = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        blocked = torch.from_numpy(~sees[start:]).to(device)
        return inputs | {
            "position_ids": torch.tensor([self.depths[start:]], device=device),
            "attention_mask": (blocked * torch.finfo(torch.float32).min)[None, None],  # (1, 1, new, all)
        }


def tries(sequences: Sequence[Sequence[int]], budget: int) -> Iterator[Trie]:
    """Merge the sequences into trees of at most `budget` nodes. A longer one has a tree to itself."""
    trie = Trie()
    previous: tuple[int, ...] = ()
    for sequence, number in sorted((tuple(sequence), number) for number, sequence in enumerate(sequences)):
        # In sorted order, no earlier sequence shares a longer prefix than the one just before.
        pairs = enumerate(zip(sequence, previous, strict=False))
        shared = next((depth for depth, (a, b) in pairs if a != b), len(previous))
        if trie.paths and len(trie.tokens) + len(sequence) - shared > budget:
            yield trie
            trie = Trie()
        trie.add(number, sequence)
        previous = sequence
    if trie.paths:
        yield trie
