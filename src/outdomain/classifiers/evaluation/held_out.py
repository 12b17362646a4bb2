"""The rows on which the models of one task are tested, and which of them those models have seen."""

from functools import cached_property

import numpy as np
import polars as pl

from outdomain.classifiers.evaluation.runs import TaskRows
from outdomain.corpora.duplicates import families
from outdomain.corpora.label_sets import classes_of, renamed
from outdomain.stats.metrics import Outcomes
from outdomain.tables.text import fold as spelling

SEEN = pl.col("part").is_in(["train", "dev"])


class HeldOut:
    """The test rows of `tested`, for models trained on `trained`. Within a task, these are one object."""

    def __init__(self, trained: TaskRows, tested: TaskRows) -> None:
        self._trained, self._tested, self.transfer = trained, tested, trained is not tested

    @cached_property
    def documents(self) -> pl.DataFrame:
        """The tested task's documents, with its labels spelt as the training task spells them."""
        known = {spelling(label): label for label in classes_of(self._trained.documents["label"])}
        documents = self._tested.documents
        labels = classes_of(documents["label"]) if self.transfer else []
        respelt = {label: known.get(spelling(label), label) for label in labels}
        return documents.with_columns(renamed(documents["label"], respelt)) if respelt else documents

    @cached_property
    def units(self) -> np.ndarray:
        return self.documents["unit"].to_numpy()

    @cached_property
    def _leaks(self) -> dict[int, np.ndarray]:
        """For each fold that has any, the test rows with a twin that the fold's models have seen."""
        tested = self._tested.split.filter(part="test")
        if not self.transfer:
            return {
                fold: rows["row"].to_numpy() for (fold,), rows in tested.filter("leaked").group_by("fold")
            }
        # Each fold's models are tested on the test rows of all the other task's folds.
        family = families(pl.concat([self.documents["text"], self._trained.documents["text"]]))
        (own, other), rows = np.split(family, [len(self.documents)]), np.unique(tested["row"])
        return {
            fold: leaked
            for (fold,), seen in self._trained.split.filter(SEEN).group_by("fold")
            if len(leaked := rows[np.isin(own[rows], other[seen["row"].to_numpy()])])
        }

    @property
    def has_leaks(self) -> bool:
        return bool(self._leaks)

    def unleaked(self, answers: Outcomes) -> Outcomes:
        leaks = self._leaks.get(answers.fold)
        return answers if leaks is None else answers.where(~np.isin(answers.rows, leaks))

    def scored(self, answers: Outcomes) -> Outcomes:
        """The answers that count. No split keeps two tasks apart, so across tasks a leaked row does not.

        If every row has leaked there is nothing else to score, and the verdict says so.
        """
        return kept if self.transfer and len((kept := self.unleaked(answers)).rows) else answers

    def views(self, answers: Outcomes) -> dict[str, Outcomes]:
        """The answers behind each metric, by the ending of its name."""
        views = {"": self.scored(answers)}
        if self.has_leaks:
            views |= {"_without_leaks": self.unleaked(answers)} | (
                {"_with_leaks": answers} if self.transfer else {}
            )
        return {ending: view for ending, view in views.items() if len(view.rows)}
