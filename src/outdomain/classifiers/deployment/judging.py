"""A batch of rows through a saved model: its answers, how far to trust each, and how familiar each row is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from outdomain.classifiers.card import cards_within
from outdomain.classifiers.decision import answers
from outdomain.classifiers.deployment.confidence import Calibration
from outdomain.classifiers.deployment.novelty import Novelties
from outdomain.classifiers.deployment.reference import Reference, how_to_get_one, load_reference
from outdomain.classifiers.deployment.scale import sharpened
from outdomain.classifiers.deployment.words import Presence
from outdomain.classifiers.saved import Model, settings_of
from outdomain.errors import OutdomainError
from outdomain.features.rows import Rows
from outdomain.features.settings import Embeddings


def encoder_of(model: Model) -> Embeddings | None:
    """The embeddings that a saved model reads, if any. Those made for comparing sentences come first."""
    features = [
        each for card in cards_within(model.folder, model.card) for each in settings_of(card).features()
    ]
    found = [each for each in features if isinstance(each, Embeddings)]
    return min(found, key=lambda each: each.pooling != "sentence", default=None)


@dataclass
class Judged:
    """Of the rows that have a text. What is not asked for is not computed."""

    usable: np.ndarray  # whether each row of the batch has one
    texts: pl.Series  # as the model read them
    scores: np.ndarray
    answers: np.ndarray
    reference: Reference | None
    vectors: np.ndarray | None
    trees: list[str | None] | None = None

    @cached_property
    def scaled(self) -> np.ndarray:
        """The scores, on the scale of those that were tested."""
        assert self.reference
        return sharpened(self.scores, self.reference.figures.sharpening)

    @cached_property
    def novelties(self) -> Novelties:
        assert self.reference
        return self.reference.novelty(Presence.of(self.texts), self.scaled, self.vectors)

    @property
    def novelty(self) -> np.ndarray:
        return self.novelties.novelty

    @property
    def untested(self) -> np.ndarray:
        """Whether each row is more novel than nearly all on which the model was tested."""
        return self.novelties.beyond > 0

    @cached_property
    def confidence(self) -> np.ndarray:
        """On a source that the model has never seen."""
        assert self.reference
        return self.confidence_under(self.reference.figures.held_out)

    def confidence_under(self, calibration: Calibration) -> np.ndarray:
        """Beyond the text that it was tested on, it fades to that of a guess."""
        assert self.reference
        own = calibration.confidence(self.scaled, self.answers)
        least = np.minimum(own, self.reference.figures.chance)
        return least + (own - least) * np.exp(-self.novelties.beyond)


class Judge:
    def __init__(self, model: Model, plain: bool = False) -> None:
        """A `plain` one gives no novelty or confidence, so an ensemble need not embed every row."""
        self._model, self.reference = model, load_reference(model.folder, model.card)
        self._encoder = encoder_of(model) if self.reference and not plain else None

    def lacks(self, what: str) -> str:
        why = how_to_get_one(self._model.folder, self._model.card)
        return f"This model does not carry what is needed for {what}. {why}"

    def needed_for(self, what: str) -> Reference:
        if self.reference is None:
            raise OutdomainError(self.lacks(what))
        return self.reference

    def __call__(self, texts: pl.Series, trees: pl.Series | None = None) -> Judged:
        """`texts` are tidy."""
        model, usable = self._model, (texts != "").to_numpy()
        given = None if trees is None else [tree or None for tree in trees.str.strip_chars().filter(usable)]
        frame = model.as_in_training(texts.filter(usable).to_list(), given)
        rows, scores, vectors = Rows(frame), np.empty((0, len(model.classes)), np.float32), None
        if len(rows):
            vectors = rows.matrix(self._encoder) if self._encoder else None  # the model then finds them ready
            scores = model.score_rows(rows)
        found = answers(model.card.decision, scores)
        return Judged(usable, frame["text"], scores, found, self.reference, vectors, given)
