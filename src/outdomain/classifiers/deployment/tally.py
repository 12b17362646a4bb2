"""What is kept of a file as it streams by, and what that says of it."""

import zlib

import numpy as np
import polars as pl

from outdomain.classifiers.card import HeldOutFigure
from outdomain.classifiers.deployment import sheet, shift
from outdomain.classifiers.deployment.judging import Judged
from outdomain.classifiers.deployment.novelty import UNFAMILIAR
from outdomain.classifiers.deployment.reference import Reference
from outdomain.classifiers.deployment.results import Check, Example, Words
from outdomain.classifiers.deployment.scale import sharpened
from outdomain.classifiers.deployment.words import CHARACTERS, Presence
from outdomain.corpora.duplicates import canonical
from outdomain.report.labels import clipped

_SAMPLE = 4096  # rows whose words are tested, and that are looked for among the training texts
_CANDIDATES = 20  # for each row to label
_EXAMPLES, _QUOTE = 5, 200
_USUALLY_UNTESTED = 0.02


class Tally:
    """Sums over a file's rows, a random sample of them, and the least familiar. None grows with the file."""

    def __init__(self, reference: Reference, to_label: int = 0) -> None:
        figures = reference.figures
        self._reference, self._random = reference, np.random.default_rng(0)
        self._calibrations = [figures.held_out, *filter(None, [figures.familiar])]
        self._most = max(_SAMPLE, _CANDIDATES * to_label)
        self.read = self.rows = self._unfamiliar = self._untested = 0
        self._confidence, self._rarity = np.zeros(len(self._calibrations)), 0.0
        self._scores = np.zeros((len(self._calibrations), len(figures.shares)))
        self._sample, self._worded, self._strangest = pl.DataFrame(), pl.DataFrame(), pl.DataFrame()

    def add(self, judged: Judged) -> None:
        numbers, self.read = self.read + 1 + np.flatnonzero(judged.usable), self.read + len(judged.usable)
        if not len(numbers):
            return
        confidences = [judged.confidence_under(each) for each in self._calibrations]
        self.rows += len(numbers)
        self._confidence += np.sum(confidences, axis=1)
        for total, calibration in zip(self._scores, self._calibrations, strict=True):
            total += sharpened(judged.scaled, calibration.sharpening).sum(axis=0, dtype=np.float64)
        self._unfamiliar += int(np.sum(judged.novelty > UNFAMILIAR))
        self._untested += int(judged.untested.sum())
        self._rarity += judged.novelties.rarity.sum()
        rows = pl.DataFrame(
            {"row": numbers, "key": self._random.random(len(numbers)), "novelty": judged.novelty}
            | {"confidence": confidences[0], "kind": judged.scores.argmax(axis=1)}
        )
        known = pl.Series(self._reference.may_know(judged.texts))
        worded = rows.with_columns(text=judged.texts.str.head(CHARACTERS), known=known)
        self._sample = pl.concat([self._sample, rows]).bottom_k(self._most, by="key")
        # A selection of strings keeps all of their batches in memory, until it is copied.
        self._worded = _copied(pl.concat([self._worded, worded]).bottom_k(_SAMPLE, by="key"))
        strange = pl.concat([self._strangest, worded.filter(pl.col("novelty") > UNFAMILIAR)])
        strange = strange.sort(-pl.col("novelty"), "row").unique("text", keep="first", maintain_order=True)
        self._strangest = _copied(strange.head(_EXAMPLES))

    def _accuracy(self, basis: int, rows: float, is_new: bool) -> HeldOutFigure:
        def guess(basis: int) -> HeldOutFigure:
            means = self._confidence[basis] / self.rows, self._rarity / self.rows
            return self._calibrations[basis].accuracy(*means, self._reference.figures.chance, rows, is_new)

        found = guess(basis)
        if rows < shift.ENOUGH_ROWS / 2:  # too few to rule out a new source
            found.low, found.high = min(found.low, guess(0).low), max(found.high, guess(0).high)
        # Rows like none that were tested may all be wrong.
        found.low *= min(1, (1 - self._untested / self.rows) / (1 - _USUALLY_UNTESTED))
        return found

    def result(self, classes: list[str], name: str = "") -> Check:
        reference, figures = self._reference, self._reference.figures
        texts = canonical(self._worded["text"]).alias("text").to_frame().group_by("text").len().sort("text")
        copies = texts["len"].to_numpy().astype(np.float64)
        commoner, rarer = reference.rates.changes(Presence.of(texts["text"]), copies, figures.common_words)
        # Copies of a text are not independent, so the file is worth fewer rows.
        alike = copies @ (copies - 1) / max(1, copies.sum() * (copies.sum() - 1))
        rows, unfamiliar = self.rows / (1 + alike * (self.rows - 1)), self._unfamiliar / self.rows
        strangeness = shift.surprise(np.array(unfamiliar), np.array(figures.unfamiliar_limit), rows)
        shifted = bool(commoner or rarer or strangeness > -np.log(shift.ALPHA))

        own = self._calibrations[basis := int(figures.familiar is not None and not shifted)]
        is_new = shifted and (figures.unit != "source" or not own.sources)
        shares = own.shares(self._scores[basis] / self.rows, rows, is_new)
        quotes = figures.text
        return Check(
            name=name,
            rows=self.rows,
            empty=self.read - self.rows,
            shifted=shifted,
            words=Words(commoner=commoner, rarer=[each for each in rarer if each.word]) if quotes else None,
            unfamiliar=unfamiliar,
            untested=self._untested / self.rows,
            examples=[
                Example(row=row, novelty=novelty, text=clipped(text, _QUOTE) if quotes else None)
                for row, novelty, text in self._strangest.select("row", "novelty", "text").rows()
            ],
            accuracy=self._accuracy(basis, rows, is_new),
            basis="familiar" if basis else figures.unit,
            sources=own.sources,
            classes=dict(zip(classes, shares, strict=True)),
            training_shares=dict(zip(classes, figures.shares, strict=True)),
            moved=[
                name
                for name, share, usual in zip(classes, shares, figures.shares, strict=True)
                if shift.has_moved(share, usual, rows, len(classes))
            ],
            trained_on=reference.known_share(self._worded["text"], self._worded["known"].to_numpy()),
        )

    def to_label(self, count: int) -> pl.DataFrame:
        """Each chosen row's number, and what it stands for. The same file gives the same rows."""
        sample = self._sample.sort("row")
        random = np.random.default_rng(zlib.crc32("".join(self._worded.sort("row")["text"]).encode()))
        confidence, kinds = sample["confidence"].to_numpy(), sample["kind"].to_numpy()
        chosen, stands_for = sheet.draw(confidence, kinds, count, self.rows, random)
        return pl.DataFrame({sheet.ROW: sample["row"].gather(chosen), sheet.STANDS_FOR: stands_for})


def _copied(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(text=pl.Series(frame["text"].to_list(), dtype=pl.String))
