"""Laying texts out for one forward pass.

A batch is one flat run of slots, cut into rectangular blocks. Everything but attention sees only
the flat run. Attention runs block by block, and a slot attends only to slots of its own text.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from outdomain.neural.tokens import Ints, Tokens

FILLER = -1


class Block(NamedTuple):
    rows: int
    width: int
    masked: bool  # false when each row is exactly one text

    @property
    def slots(self) -> int:
        return self.rows * self.width


class Layout(NamedTuple):
    blocks: tuple[Block, ...]
    starts: Ints  # the first slot of each text


def by_length(lengths: Ints, slack: int) -> Layout:
    """One text a row, in blocks of similar length that each hold at most `slack` fillers."""
    groups: list[list[int]] = []
    width = waste = 0
    for text in np.argsort(-lengths, kind="stable").tolist():
        waste += width - lengths[text]
        if not groups or waste > slack:
            groups.append([])
            width, waste = lengths[text], 0
        groups[-1].append(text)
    blocks, starts, offset = [], np.empty_like(lengths), 0
    for group in groups:
        width = int(lengths[group[0]])
        blocks.append(Block(len(group), width, bool(lengths[group[-1]] < width)))
        starts[group] = offset + width * np.arange(len(group))
        offset += blocks[-1].slots
    return Layout(tuple(blocks), starts)


def in_rows(lengths: Ints, width: int, multiple: int) -> Layout:
    """Blocks of one row, each a long text or as many short ones as `width` holds, filled to a `multiple`.

    A small batch has few texts of equal length, so `by_length` would give nearly each a block of its own.
    And oneDNN builds a kernel for each shape that it meets.
    """
    rows: list[list[int]] = []
    for text in np.argsort(-lengths, kind="stable").tolist():
        fitting = (row for row in rows if lengths[row].sum() + lengths[text] <= width)
        if (row := next(fitting, None)) is None:
            rows.append(row := [])
        row.append(text)
    blocks, starts, offset = [], np.empty_like(lengths), 0
    for row in rows:
        used = np.cumsum(lengths[row])
        starts[row] = offset + used - lengths[row]
        slots = -(-int(used[-1]) // multiple) * multiple
        blocks.append(Block(1, slots, bool(lengths[row[0]] < slots)))
        offset += slots
    return Layout(tuple(blocks), starts)


def in_bins(lengths: Ints, width: int) -> Layout:
    """Several texts a row, first fit by decreasing length.

    Only the number of rows varies between batches, so a few CUDA graphs cover them all.
    """
    used: list[int] = []
    starts = np.empty_like(lengths)
    for text in np.argsort(-lengths, kind="stable").tolist():
        length = int(lengths[text])
        row = next((row for row, taken in enumerate(used) if taken + length <= width), len(used))
        if row == len(used):
            used.append(0)
        starts[text] = row * width + used[row]
        used[row] += length
    return Layout((Block(len(used), width, True),), starts)


def within_budget(lengths: Ints, budget: int) -> Iterator[Ints]:
    """Indices of the texts, longest first, in runs of about `budget` tokens."""
    order = np.argsort(-lengths, kind="stable")
    total = np.cumsum(lengths[order])
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff((total - 1) // budget)) + 1)


@dataclass(frozen=True)
class Batch:
    blocks: tuple[Block, ...]
    slots: Tensor  # (4, slots): token id, token type, position in its text, text or FILLER
    spans: Tensor  # (2, texts): first slot, length

    @classmethod
    def of(cls, tokens: Tokens, rows: Ints, layout: Layout, pad_id: int) -> "Batch":
        lengths = tokens.lengths[rows]
        owners = np.repeat(np.arange(len(rows)), lengths)
        positions = np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
        source = tokens.starts[rows][owners] + positions
        slots = np.empty((4, sum(block.slots for block in layout.blocks)), dtype=np.int64)
        slots[:] = [[pad_id], [0], [0], [FILLER]]
        filled = (tokens.ids[source], tokens.types[source], positions, owners)
        slots[:, layout.starts[owners] + positions] = filled
        spans = np.stack([layout.starts, lengths])
        return cls(layout.blocks, torch.from_numpy(slots), torch.from_numpy(spans))

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.blocks, self.slots.to(device), self.spans.to(device))

    def cut(self, flat: Tensor) -> list[Tensor]:
        """Views of a (slots, ...) tensor, one (rows, width, ...) a block."""
        parts = flat.split([block.slots for block in self.blocks])
        return [
            part.unflatten(0, (block.rows, block.width))
            for part, block in zip(parts, self.blocks, strict=True)
        ]
