"""The artifacts of a classification study, as evaluation and the report are handed them."""

from pathlib import Path
from typing import Any

from pydantic import field_validator

from outdomain.classifiers.objective import MetricName
from outdomain.corpora.settings import Split
from outdomain.settings import Settings


class TaskFiles(Settings):
    documents: Path  # tables.DOCUMENTS, with what reading found as JSON under the metadata key "reading"
    split: Path  # tables.SPLITS
    audit: Path  # JSON
    optimism: Path  # JSON
    probe: Path | None = None  # JSON
    settings: Split  # with the real number of folds
    metric: MetricName | None = None  # these two as the config has them: `objective` settles them
    positive: str | None = None
    final: Path | None = None  # the folder of the model that is trained on every row
    published: dict[str, dict[str, float]]  # test task -> model -> a paper's accuracy, from 0 to 1


class RunFiles(Settings):
    """One model, trained on `task` and scored on `test`. `predictions` is absent if a job failed."""

    task: str
    test: str
    model: str
    seed: int
    fold: int
    folder: Path | None  # the saved model; predictions made elsewhere have none
    # tables.PREDICTIONS. Its metadata has "card" (classifiers.card.Card as JSON) and "seconds" (to predict).
    predictions: Path


class Study(Settings):
    tasks: dict[str, TaskFiles]
    runs: list[RunFiles]

    @field_validator("runs", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return list(given.values()) if isinstance(given, dict) else given
