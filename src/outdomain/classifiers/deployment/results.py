"""What `check` and `evaluate` return. Each prints as the command's text, and dumps as its JSON."""

from abc import ABC, abstractmethod
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from outdomain.classifiers.card import HeldOutFigure, HeldOutFigures
from outdomain.classifiers.deployment.shift import Word
from outdomain.classifiers.deployment.tested import Unit
from outdomain.report.parts import Section


class _Result(BaseModel, ABC):
    name: str  # of the file
    rows: int  # that count
    text_columns: list[str] = []
    trained_on: float = 0  # about what share of them the model was trained on
    notes: list[str] = []  # on how the file was read

    @abstractmethod
    def _section(self) -> Section:
        """Its verdict and its tables."""

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump(mode="json")

    def __str__(self) -> str:
        from outdomain.classifiers.deployment.display import as_text

        return as_text(self._section())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from outdomain.classifiers.deployment.display import as_html

        return as_html(self._section())


class Words(BaseModel):
    commoner: list[Word]
    rarer: list[Word]


class Example(BaseModel):
    row: int  # from 1
    novelty: float
    text: str | None


class Check(_Result):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    empty: int  # further rows, which have no text
    shifted: bool
    words: Words | None  # None if the model may quote no text
    unfamiliar: float
    untested: float  # the share of rows that are more novel than nearly all on which the model was tested
    examples: list[Example]
    accuracy: HeldOutFigure
    basis: Unit | Literal["familiar"]  # what the guess was calibrated on
    sources: int
    classes: dict[str, HeldOutFigure]
    training_shares: dict[str, float]
    moved: list[str] = Field([], exclude=True)  # the classes whose shares clearly differ from those
    label_columns: list[str] = Field([], exclude=True)
    sheet: pl.DataFrame | None = Field(None, exclude=True)  # the rows to label

    def _section(self) -> Section:
        from outdomain.classifiers.deployment.phrasing import of_check

        return of_check(self)


class Part(BaseModel):
    """A class or a group, with a figure under the name of each metric."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, HeldOutFigure]

    rows: int

    @property
    def figures(self) -> dict[str, HeldOutFigure]:
        return self.__pydantic_extra__


class Sample(BaseModel):
    """Of a sheet that `check` wrote."""

    file_rows: int
    covered: float  # the share of them that lie in a band with a labelled row


class Evaluation(_Result, Part):
    metric: str  # that the model was tuned for
    positive: str | None
    label_columns: list[str]
    group_column: str | None
    units: Literal["rows", "groups"]  # what the intervals take as independent
    sample: Sample | None
    unlabelled: int
    empty: int  # rows with a label and no text
    unknown_labels: dict[str, int]  # their rows count as wrong
    misspelt: dict[str, str] = {}  # the class that one of them nearly spells
    known_accuracy: HeldOutFigure | None = None  # without those rows
    known_score: HeldOutFigure | None = None  # and `metric` without them
    untrained_accuracy: HeldOutFigure | None = None  # without the rows that it may have been trained on
    expected: HeldOutFigures | None  # by the model's own run
    classes: dict[str, Part]
    groups: dict[str, Part]

    def _section(self) -> Section:
        from outdomain.classifiers.deployment.phrasing import of_evaluation

        return of_evaluation(self)
