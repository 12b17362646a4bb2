"""A study's artifacts, read back. A file that a failed job did not write is None, or is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from outdomain.classifiers.card import Card, Decision
from outdomain.classifiers.decision import adjusted, answers
from outdomain.classifiers.evaluation.optimism import Optimism
from outdomain.classifiers.evaluation.probe import Probe
from outdomain.classifiers.evaluation.study import RunFiles, TaskFiles
from outdomain.classifiers.kind import Kind
from outdomain.classifiers.objective import MetricName, Objective, objective
from outdomain.classifiers.settings import LEARNER
from outdomain.corpora.audit_findings import Audit
from outdomain.corpora.duplicates import codes
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.label_sets import classes_of, targets
from outdomain.stats.metrics import Outcomes
from outdomain.tables import parquet

_SCORES = 500_000  # held at a time


class TaskRows:
    """A task's documents and its split."""

    def __init__(
        self, documents: Path, split: Path, metric: MetricName | None = None, positive: str | None = None
    ) -> None:
        self._documents, self._split, self._asked = documents, split, (metric, positive)

    @cached_property
    def objective(self) -> Objective:
        return objective(parquet.read(self._documents, ["label", "part"]), *self._asked)

    @cached_property
    def split(self) -> pl.DataFrame:
        """With each document's position, as `row`, in place of its id."""
        rows = parquet.read(self._documents, ["id"]).with_row_index("row")
        split = parquet.read(self._split, ["id", "fold", "part", "leaked"])
        return split.join(rows, on="id", maintain_order="left").drop("id")

    @cached_property
    def documents(self) -> pl.DataFrame:
        """With each one's position, as `row`, and the number of its `unit`."""
        documents = parquet.read(self._documents, ["id", "text", "label", "group", "time", "place"])
        units = parquet.read(self._split, ["id", "fold", "unit"]).filter(fold=0).drop("fold")
        documents = documents.join(units, on="id", maintain_order="left").with_row_index("row")
        return documents.with_columns(unit=codes(documents["unit"]))

    def rows_where(self, fold: int, chosen: pl.Expr) -> np.ndarray:
        return self.split.filter(pl.col("fold") == fold, chosen)["row"].to_numpy()


class TaskResults(TaskRows):
    """All of a task's files. `documents` and `split` may be read only if it is `ready`."""

    def __init__(self, name: str, files: TaskFiles) -> None:
        super().__init__(files.documents, files.split, files.metric, files.positive)
        self.name, self.files, self.settings = name, files, files.settings
        self.ready = files.documents.exists() and files.split.exists()

    @cached_property
    def has_groups(self) -> bool:
        return self.ready and self.documents["group"].is_not_null().any()

    @cached_property
    def audit(self) -> Audit | None:
        path = self.files.audit
        return Audit.model_validate_json(path.read_bytes()) if path.exists() else None

    @cached_property
    def optimism(self) -> Optimism | None:
        path = self.files.optimism
        return Optimism.model_validate_json(path.read_bytes()) if path.exists() else None

    @cached_property
    def probe(self) -> Probe | None:
        path = self.files.probe
        return Probe.model_validate_json(path.read_bytes()) if path and path.exists() else None

    @cached_property
    def reading(self) -> CorpusFindings:
        metadata = parquet.read_metadata(self.files.documents) if self.files.documents.exists() else {}
        return CorpusFindings.model_validate_json(metadata.get("reading", "{}"))


@dataclass(frozen=True)
class Run:
    """One trained model's answers on one task."""

    files: RunFiles
    card: Card
    seconds: float  # to predict the test rows
    truncated: int  # test texts longer than the model reads
    rows: np.ndarray  # each line of the predictions, as a position in the tested task's documents
    is_test: np.ndarray  # the other lines are development rows
    test: Outcomes  # on every test row, leaked or not
    dev: Outcomes | None

    @cached_property
    def scale(self) -> float | None:
        """Of its scores: see deployment/scale.py."""
        return float(parquet.read_metadata(self.files.predictions).get("scale", 0)) or None

    @cached_property
    def settings(self) -> Kind:
        return LEARNER.validate_python(self.card.settings)

    @cached_property
    def collapsed(self) -> bool:
        """Whether it gives one answer throughout. The baseline is meant to."""
        return self.test.collapsed and not self.settings.is_baseline

    def scores(
        self, classes: Sequence[str], decision: Decision | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Some lines at a time, with their probabilities: 0 for a class that the model does not know."""
        position = {name: column for column, name in enumerate(classes)}
        own, start = [position[name] for name in self.card.classes], 0
        for lines in self.batches(["scores"]):
            scores = np.zeros((len(lines), len(classes)), np.float32)
            scores[:, own] = adjusted(decision, lines["scores"].list.to_array(len(own)).to_numpy())
            yield slice(start, start := start + len(lines)), scores

    def label_sets(self, classes: Sequence[str]) -> np.ndarray:
        """A multi-label model's answers. They come from its scores, since a label may hold the separator."""
        own = [answers(self.card.decision, scores) for _, scores in self.scores(self.card.classes)]
        found = np.zeros((len(self.rows), len(classes)), bool)
        found[:, list(map(classes.index, self.card.classes))] = np.concatenate(own)
        return found

    def batches(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        """The predictions in pieces, since they hold a score for each row and class."""
        with self.files.predictions.open("rb") as file:
            reader = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            for batch in reader.iter_batches(max(1, _SCORES // len(self.card.classes)), columns=columns):
                yield pl.DataFrame(batch)


def read_runs(
    listed: Sequence[RunFiles], documents: pl.DataFrame, positive: str | None
) -> tuple[list[str], list[Run]]:
    """The runs that finished, and the classes that their outcomes number."""
    present = [files for files in listed if files.predictions.exists()]
    metadata = [parquet.read_metadata(files.predictions) for files in present]
    cards = [Card.model_validate_json(entry["card"]) for entry in metadata]
    classes = sorted({*classes_of(documents["label"]), *(name for card in cards for name in card.classes)})
    numbered, number = pl.Enum(classes), classes.index(positive) if positive in classes else None
    truth = targets(documents["label"], classes)
    truth = truth if truth.ndim == 2 else truth.astype(np.int32)

    runs, ids, rows = [], pl.Series(dtype=pl.String), np.zeros(0, np.uint32)
    for files, entry, card in sorted(zip(present, metadata, cards, strict=True), key=lambda run: run[0].fold):
        lines = parquet.read(files.predictions, ["id", "part", "predicted"])
        if not lines["id"].equals(ids):  # a fold's runs mostly list the same rows
            ids = lines["id"]
            rows = ids.replace_strict(documents["id"], documents["row"]).to_numpy()
        is_test = (lines["part"] == "test").to_numpy()
        found = Outcomes(files.seed, files.fold, own := truth[rows], own, rows)
        seconds, truncated = float(entry.get("seconds", 0)), int(entry.get("truncated", 0))
        run = Run(files, card, seconds, truncated, rows, is_test, found, None)
        if card.multi_label:
            predicted = run.label_sets(classes)
        else:
            predicted = lines["predicted"].cast(numbered).to_physical().to_numpy().astype(np.int32)
        found = replace(found, predicted=predicted)
        if number is not None:
            scores = np.concatenate([scores[:, number].copy() for _, scores in run.scores(classes)])
            found = replace(found, positive=number, scores=scores)
        dev = None if is_test.all() else found.where(~is_test)
        runs.append(replace(run, test=found.where(is_test), dev=dev))
    return classes, runs
