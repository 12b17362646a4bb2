"""The words that drove an answer, found by deleting them and asking the model again (occlusion).

This needs nothing but the model's scores, so it serves every kind of model, a user's own too.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import NamedTuple

import numpy as np
import regex

from outdomain.features.rows import CHUNK, Rows

TRIED = 8  # words of a text that are deleted in turn, for each answer
NAMED = 5
LEAST_SHARE = 0.5  # of the strongest word's weight
_LEAST_WEIGHT = 0.02  # rounding in bfloat16 moves the log-odds by about as much
_SHORT = 1000  # characters that any model reads whole
_BATCH = 100_000  # characters of text that are explained at a time
_SHOWN = 50  # explanations, in a notebook

# Chinese and Japanese have no spaces. Of the marks, those count that say something: ?, !, $, an emoji.
_WORD = regex.compile(
    r"\p{Han}|\p{Hiragana}+|[\p{Katakana}ー]+"
    r"|[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+(?:['’]\p{Latin}+)*"
    r"|[?!]+|(?=[\p{So}\p{Sc}])\X",
    regex.V1,
)
_LEAF = regex.compile(r"\s*\([^\s()]+\s+([^\s()]+)\s*\)")
_BARE = regex.compile(r"\s*\([^\s()]*\s*\)")


@dataclass(frozen=True)
class Explanation:
    """Why a text got its answer.

    `weights` has each answered class with its words, the strongest first. A word's weight is how far the
    class's log-odds fall when the word is deleted from the text.
    """

    text: str
    weights: dict[str, dict[str, float]]
    multi_label: bool = field(default=False, repr=False)

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys(word for found in self.weights.values() for word in found))

    def __str__(self) -> str:
        if not self.multi_label:
            return ", ".join(self.words)
        return "; ".join(f"{name}: {', '.join(found)}" for name, found in self.weights.items() if found)

    def _marked(self) -> str:
        named, parts, at = {word.lower() for word in self.words}, [], 0
        for found in _WORD.finditer(self.text):
            if found[0].lower() in named:
                parts += [escape(self.text[at : found.start()]), f"<mark>{escape(found[0])}</mark>"]
                at = found.end()
        return "".join([*parts, escape(self.text[at:])])

    def _repr_html_(self) -> str:
        return Explanations([self])._repr_html_()


class Explanations(list[Explanation]):
    """A list that a notebook shows as a table, with the words marked in their texts."""

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: str) -> str:
            return "<tr>" + "".join(f'<{tag} dir="auto" style="text-align:start">{c}</{tag}>' for c in cells)

        rows = [row("td", escape(", ".join(e.weights)), escape(str(e)), e._marked()) for e in self[:_SHOWN]]
        more = f"<p>and {len(self) - _SHOWN:,} more</p>" if len(self) > _SHOWN else ""
        # Jupyter would set whatever lies between two dollar signs as mathematics.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{table}{row('th', 'Answer', 'Words', 'Text')}{''.join(rows)}</table>{more}"


class Text(NamedTuple):
    text: str
    tree: str | None = None

    def without(self, words: Iterable[str]) -> "Text":
        """With each of the words deleted wherever it stands, in any case."""
        gone = {word.lower() for word in words}
        text = _WORD.sub(lambda found: " " if found[0].lower() in gone else found[0], self.text)
        tree, pruned = _LEAF.subn(lambda found: "" if found[1].lower() in gone else found[0], self.tree or "")
        while pruned:
            tree, pruned = _BARE.subn("", tree)
        text = regex.sub(" {2,}", " ", text).strip()
        return Text(text, self.tree and (tree.strip() or "(X)"))


def words_of(text: str) -> Counter[str]:
    """Each word, as it is first written, with the number of times that it occurs in any case."""
    first: dict[str, str] = {}
    return Counter(first.setdefault(word.lower(), word) for word in _WORD.findall(text))


class Explainer:
    def __init__(
        self,
        score: Callable[[Rows], np.ndarray],
        answer: Callable[[np.ndarray], np.ndarray],
        classes: Sequence[str],
        multi_label: bool = False,
    ) -> None:
        """`answer` maps scores to a class's position for each row, or to a row of booleans."""
        self._score, self._answer, self._classes, self._multi_label = score, answer, classes, multi_label

    def _scores(self, texts: Iterable[Text]) -> np.ndarray:
        remaining, scores = iter(texts), [np.empty((0, len(self._classes)), np.float32)]
        while chunk := list(islice(remaining, CHUNK)):
            scores.append(self._score(Rows.of(*zip(*chunk, strict=True))))
        return np.concatenate(scores)

    def _log_odds(self, scores: np.ndarray, column: int) -> np.ndarray:
        own = scores[:, column].astype(np.float64)
        # A sure answer's probability is rounded to 1, but its rivals' still show how sure it is.
        rest = 1 - own if self._multi_label else np.delete(scores, column, axis=1).sum(axis=1, dtype=float)
        floor = 1e-7 if self._multi_label else 1e-30
        return np.log(own + floor) - np.log(rest + floor)

    def _part_read(self, text: Text, scores: np.ndarray) -> str:
        """A model may read only the start of a long text, and the words after that are not worth trying."""
        read = text.text
        while len(read) > _SHORT:
            half = read[: len(read) // 2]
            if not np.allclose(self._scores([Text(half, text.tree)])[0], scores, rtol=1e-3, atol=0):
                break
            read = half
        return read

    def _to_try(self, texts: list[Text], scores: np.ndarray, asked: list[tuple[int, int]]) -> list[list[str]]:
        """For each row and class, every word of a short text; of a longer one, those that lean most to it."""
        counts = {row: words_of(self._part_read(texts[row], scores[row])) for row in dict(asked)}
        many = (word for found in counts.values() if len(found) > TRIED for word in found)
        place = {word: number for number, word in enumerate(dict.fromkeys(many))}
        alone, tried = self._scores(map(Text, place)), []
        for row, column in asked:
            words = list(counts[row])
            if len(words) > TRIED:
                lean = self._log_odds(alone[[place[word] for word in words]], column)
                lean = (lean - np.median(lean)) * np.sqrt(list(counts[row].values()))
                words = [words[number] for number in np.argsort(-lean, kind="stable")[:TRIED]]
            tried.append(words)
        return tried

    def _explain(self, texts: list[Text]) -> Iterator[Explanation]:
        scores = self._scores(texts)
        answered = self._answer(scores)
        asked = [
            (int(row), int(column))
            for row, column in (np.argwhere(answered) if self._multi_label else enumerate(answered))
        ]
        tried = self._to_try(texts, scores, asked)
        deletions = ((row, word) for (row, _), words in zip(asked, tried, strict=True) for word in words)
        place = {deletion: number for number, deletion in enumerate(dict.fromkeys(deletions))}
        after = self._scores(texts[row].without([word]) for row, word in place)
        weights: list[dict[str, dict[str, float]]] = [{} for _ in texts]
        for (row, column), words in zip(asked, tried, strict=True):
            left = self._log_odds(after[[place[row, word] for word in words]], column)
            falls = self._log_odds(scores[[row]], column) - left
            least = max(LEAST_SHARE * falls.max(initial=0), _LEAST_WEIGHT)
            strongest = np.argsort(-falls, kind="stable")[:NAMED]
            named = {
                words[number]: round(float(falls[number]), 3)
                for number in strongest
                if falls[number] >= least
            }
            weights[row][self._classes[column]] = named
        return (
            Explanation(text.text, own, self._multi_label) for text, own in zip(texts, weights, strict=True)
        )

    def __call__(self, texts: Iterable[Text]) -> Explanations:
        found, batch, size = Explanations(), [], 0
        for text in texts:
            batch.append(text)
            if (size := size + len(text.text) + 50) >= _BATCH:
                found += self._explain(batch)
                batch, size = [], 0
        found += self._explain(batch)
        return found
