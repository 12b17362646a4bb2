"""A study's artifacts, read back. A file that a failed job did not write is None, or is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from outdomain.classifiers.card import Card
from outdomain.classifiers.evaluation.optimism import Optimism
from outdomain.classifiers.evaluation.study import RunFiles, TaskFiles
from outdomain.classifiers.kind import Kind
from outdomain.classifiers.settings import LEARNER
from outdomain.corpora.audit_findings import Audit
from outdomain.corpora.duplicates import codes
from outdomain.corpora.findings import CorpusFindings
from outdomain.stats.metrics import Outcomes
from outdomain.tables import parquet


class TaskResults:
    """A task's files. `documents` and `split` may be read only if it is `ready`."""

    def __init__(self, name: str, files: TaskFiles) -> None:
        self.name, self.files, self.settings = name, files, files.settings
        self.ready = files.documents.exists() and files.split.exists()

    @cached_property
    def split(self) -> pl.DataFrame:
        """With each document's position, as `row`."""
        rows = parquet.read(self.files.documents, ["id"]).with_row_index("row")
        return parquet.read(self.files.split).join(rows, on="id", maintain_order="left")

    @cached_property
    def documents(self) -> pl.DataFrame:
        """With each one's position, as `row`, and the number of its `unit`."""
        units = self.split.filter(pl.col("fold") == 0).sort("row")["unit"]
        documents = parquet.read(self.files.documents, ["id", "text", "label", "place"])
        return documents.with_row_index("row").with_columns(unit=codes(units))

    def rows_where(self, fold: int, chosen: pl.Expr) -> np.ndarray:
        return self.split.filter(pl.col("fold") == fold, chosen)["row"].to_numpy()

    @cached_property
    def audit(self) -> Audit | None:
        path = self.files.audit
        return Audit.model_validate_json(path.read_bytes()) if path.exists() else None

    @cached_property
    def optimism(self) -> Optimism | None:
        path = self.files.optimism
        return Optimism.model_validate_json(path.read_bytes()) if path.exists() else None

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
    test: Outcomes
    dev: Outcomes | None

    @cached_property
    def settings(self) -> Kind:
        return LEARNER.validate_python(self.card.settings)

    def scores(self, classes: Sequence[str]) -> np.ndarray:
        """Probabilities, a row for each of `rows`, with 0 for a class that the model does not know."""
        lists = parquet.read(self.files.predictions, ["scores"])["scores"]
        position = {name: column for column, name in enumerate(classes)}
        scores = np.zeros((len(lists), len(classes)), np.float32)
        own = [position[name] for name in self.card.classes]
        scores[:, own] = lists.list.to_array(len(own)).to_numpy()
        return scores


def read_runs(listed: Sequence[RunFiles], documents: pl.DataFrame) -> tuple[list[str], list[Run]]:
    """The runs that finished, and the classes that their outcomes number."""
    present = [files for files in listed if files.predictions.exists()]
    metadata = [parquet.read_metadata(files.predictions) for files in present]
    cards = [Card.model_validate_json(entry["card"]) for entry in metadata]
    classes = sorted({*documents["label"].unique(), *(name for card in cards for name in card.classes)})
    numbered = pl.Enum(classes)
    truth = documents["label"].cast(numbered).to_physical().to_numpy().astype(np.int32)
    units = documents["unit"].to_numpy().astype(np.int32)

    runs, ids, rows = [], pl.Series(dtype=pl.String), np.zeros(0, np.uint32)
    for files, entry, card in sorted(zip(present, metadata, cards, strict=True), key=lambda run: run[0].fold):
        lines = parquet.read(files.predictions, ["id", "part", "predicted"])
        if not lines["id"].equals(ids):  # a fold's runs mostly list the same rows
            ids = lines["id"]
            rows = ids.replace_strict(documents["id"], documents["row"]).to_numpy()
        predicted = lines["predicted"].cast(numbered).to_physical().to_numpy().astype(np.int32)
        is_test = (lines["part"] == "test").to_numpy()
        answers = Outcomes(files.seed, files.fold, truth[rows], predicted, units[rows])
        dev = None if is_test.all() else answers.where(~is_test)
        seconds, truncated = float(entry.get("seconds", 0)), int(entry.get("truncated", 0))
        runs.append(Run(files, card, seconds, truncated, rows, is_test, answers.where(is_test), dev))
    return classes, runs
