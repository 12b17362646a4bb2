"""Distributed trees (Zanzotto and Dell'Arciprete 2012), the encoder of KERMIT (Zanzotto et al. 2020).

With a fixed random vector v for each label, a separator # and a non-commutative composition ∘, a node gives

    s(node) = √λ · (v(label) ∘ # ∘ c1 ∘ ... ∘ cn)

where a word's c is v(word) and any other child's is √λ · v(child) + s(child). A tree's vector is the sum of s
over its nodes, and dot products of such vectors approximate the subset-tree kernel.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Literal

import numpy as np
import polars as pl
from pydantic import ValidationError

from outdomain.errors import OutdomainError
from outdomain.features.brackets import TOKEN, flat_tree
from outdomain.features.cores import PIECE, spread
from outdomain.features.settings import Trees

_CACHE_BYTES = 96_000_000  # for each of the encoder's caches, whatever the vocabulary
_SEPARATOR = "( separator )"  # no label can hold brackets


def _random_bytes(name: str, count: int) -> bytes:
    # A hash, unlike a NumPy generator, is certain to give saved models the same vectors in ten years.
    return hashlib.shake_128(name.encode("utf-8", "surrogatepass")).digest(count)


def label_vector(label: str, dimensions: int) -> np.ndarray:
    """A unit vector of random signs that depends on the label alone."""
    bits = np.frombuffer(_random_bytes(label, (dimensions + 7) // 8), np.uint8)
    return _sign_table(dimensions).take(bits, axis=0).reshape(-1)[:dimensions]


@cache
def _sign_table(dimensions: int) -> np.ndarray:
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    return ((2.0 * bits - 1) / np.sqrt(dimensions)).astype(np.float32)


def permutation(side: str, dimensions: int) -> np.ndarray:
    return np.frombuffer(_random_bytes(f"( {side} )", 8 * dimensions), "<u8").argsort(kind="stable")


class _Product:
    """a ∘ b = join(left(a), right(b)): the scaled element-wise product of the shuffled operands.

    Operands are prepared apart so that the encoder can keep those that recur.
    """

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._left, self._right = permutation("left", dimensions), permutation("right", dimensions)
        self._scale = np.float32(np.sqrt(dimensions))

    def left(self, vector: np.ndarray) -> np.ndarray:
        return vector.take(self._left, mode="wrap")  # "wrap" skips the bounds check

    def right(self, vector: np.ndarray) -> np.ndarray:
        shuffled = vector.take(self._right, mode="wrap")
        shuffled *= self._scale
        return shuffled

    def join(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left * right


class _Convolution(_Product):
    """Their circular convolution, which is the product of their spectra."""

    def __init__(self, dimensions: int) -> None:
        from scipy import fft

        super().__init__(dimensions)
        self._fft = fft

    def left(self, vector: np.ndarray) -> np.ndarray:
        return self._fft.rfft(vector.take(self._left, mode="wrap"))

    def right(self, vector: np.ndarray) -> np.ndarray:
        return self._fft.rfft(vector.take(self._right, mode="wrap"))

    def join(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self._fft.irfft(left * right, self.dimensions)


class TreeEncoder:
    """Encodes in one pass over the brackets, so that no depth of nesting overflows the call stack."""

    def __init__(self, dimensions: int, decay: float, composition: str) -> None:
        self._dimensions = dimensions
        self._root_decay = np.float32(np.sqrt(decay))
        self._op = (_Product if composition == "product" else _Convolution)(dimensions)
        remember = lru_cache(maxsize=_CACHE_BYTES // (8 * dimensions))
        self._label, self._preterminal = remember(self._new_label), remember(self._new_preterminal)

    def _word(self, word: str) -> np.ndarray:
        return self._op.right(label_vector(word, self._dimensions))

    def _new_label(self, label: str) -> tuple[np.ndarray, np.ndarray]:
        """√λ · v(label), and √λ · (v(label) ∘ #) as a left operand."""
        op, vector = self._op, self._root_decay * label_vector(label, self._dimensions)
        return vector, op.left(op.join(op.left(vector), self._word(_SEPARATOR)))

    def _new_preterminal(self, tag: str, word: str) -> tuple[np.ndarray, np.ndarray]:
        """Its s, and its c as a right operand."""
        vector, start = self._label(tag)
        fragments = self._op.join(start, self._word(word))
        return fragments, self._op.right(vector + fragments)

    def encode(self, tree: str) -> np.ndarray:
        """The vector of a tree, or the sum over several. Raises ValueError for a malformed one."""
        op, total = self._op, np.zeros(self._dimensions, np.float32)
        tokens = TOKEN.findall(tree)
        if not tokens:
            raise ValueError("it is empty")
        count, at = len(tokens), 0
        tokens += ["("] * 3  # to look ahead into
        labels: list[str] = []  # of the open nodes
        folds: list[np.ndarray | None] = []  # and their children so far, composed
        while at < count:
            token = tokens[at]
            at += 1
            if token == "(":
                label = "" if tokens[at] in "()" else tokens[at]  # the Treebank's outer bracket has none
                at += bool(label)
                if tokens[at] in "()" or tokens[at + 1] != ")":
                    labels.append(label)
                    folds.append(None)
                    continue
                fragments, child = self._preterminal(label, tokens[at])
                total += fragments
                at += 2
            elif not labels:
                raise ValueError("a ')' closes nothing" if token == ")" else "a word is outside all brackets")
            elif token == ")":
                vector, fold = self._label(labels.pop())[0], folds.pop()
                if fold is not None:
                    total += fold
                    vector = vector + fold
                if not labels:
                    continue
                child = op.right(vector)
            else:
                child = self._word(token)
            if labels:
                fold = folds[-1]
                folds[-1] = op.join(self._label(labels[-1])[1] if fold is None else op.left(fold), child)
        if labels:
            raise ValueError("a '(' is never closed")
        return total


_encoder = lru_cache(maxsize=1)(TreeEncoder)


def _encode_piece(settings: Trees, trees: list[str]) -> tuple[np.ndarray, list[str | None]]:
    encoder = _encoder(settings.dimensions, settings.decay, settings.composition)
    vectors = np.zeros((len(trees), settings.dimensions), np.float32)
    faults: list[str | None] = [None] * len(trees)
    for row, tree in enumerate(trees):
        try:
            vectors[row] = encoder.encode(lower_words(tree) if settings.lowercase else tree)
        except ValueError as error:
            faults[row] = str(error)
    if not np.isfinite(vectors).all():
        raise OutdomainError("A tree has more fragments than float32 can weigh. Lower `decay`.")
    return vectors, faults


def _encode(settings: Trees, trees: list[str]) -> tuple[np.ndarray, list[str | None]]:
    """Each tree's vector, and what is wrong with the tree, if anything."""
    vectors, faults = np.empty((len(trees), settings.dimensions), np.float32), list[str | None]()
    pieces = [(settings, trees[start : start + PIECE]) for start in range(0, len(trees), PIECE)]
    for encoded, found in spread(_encode_piece, pieces, sum(map(len, trees)), worth=2_000_000):
        vectors[len(faults) : len(faults) + len(found)] = encoded
        faults += found
    return vectors, faults


def encode_trees(
    trees: Iterable[str],
    *,
    dimensions: int = 4000,
    decay: float = 0.4,
    composition: Literal["product", "convolution"] = "product",
) -> np.ndarray:
    """A float32 array with a row for each bracketed tree, such as "(S (NP (NN rain)) (VP (VBD fell)))"."""
    try:
        settings = Trees(dimensions=dimensions, decay=decay, composition=composition, lowercase=False)
    except ValidationError as error:
        first = error.errors()[0]
        raise OutdomainError(f"{first['loc'][0]}: {first['msg']}.") from None
    vectors, faults = _encode(settings, [trees] if isinstance(trees, str) else list(trees))
    for number, fault in enumerate(faults, 1):
        if fault:
            raise OutdomainError(
                f"Tree {number} is malformed: {fault}. Write brackets in words as -LRB- and -RRB-."
            )
    return vectors


def lower_words(tree: str) -> str:
    """The tree with its words in lower case, and its labels as they are."""
    return re.sub(r"\(\s*[^\s()]*|([^\s()]+)", lambda found: found[1].lower() if found[1] else found[0], tree)


def compute(settings: Trees, parses: pl.DataFrame) -> pl.DataFrame:
    """Encode a `tree` column. A missing or malformed tree counts as a failed parse and is encoded flat."""
    vectors, faults = _encode(settings, parses["tree"].fill_null("").to_list())
    failed = np.array(faults, bool)
    vectors[failed] = _encode(settings, list(map(flat_tree, parses["text"].filter(failed))))[0]
    if "failed" in parses:
        failed |= parses["failed"].to_numpy()
    return pl.DataFrame({"vector": vectors, "failed": failed})
