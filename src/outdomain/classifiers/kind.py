"""What the workflow asks of a learner's settings."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from pydantic import Field, ValidationInfo, model_validator

from outdomain.corpora.findings import CorpusFindings
from outdomain.features.settings import Dependency, Feature
from outdomain.settings import MAX_WINDOWS, Checkpoint, Precision, Settings, Source


class Adaptation(Settings):
    """All that decides an adapted checkpoint, apart from the task's training text."""

    checkpoint: Checkpoint
    max_tokens: int
    max_windows: int
    precision: Precision
    unlabelled: tuple[Source, ...]
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None


class Size(NamedTuple):
    """Of a whole corpus."""

    rows: int
    characters: int
    classes: int

    @classmethod
    def of(cls, read: CorpusFindings) -> "Size":
        return cls(read.rows, read.characters, len(read.labels))


class Kind(Settings):
    """The base of each kind of learner's settings."""

    @classmethod
    def with_defaults(cls, given: dict[str, Any], spacy: str, vectors: str) -> dict[str, Any]:
        """Settings as a user wrote them, with the config's pipeline and vectors where they name none."""
        return given

    def among(self, name: str, models: Mapping[str, "Kind"]) -> Self:
        """These settings, completed from and checked against the config's other models."""
        return self

    def implementation(self) -> ModuleType:
        return import_module(self.module)

    @property
    def module(self) -> str:
        """The dotted name of the module that has `fit` and `load`."""
        return f"outdomain.classifiers.learners.{self.model_dump(include={'kind'})['kind']}"

    @property
    def seeded(self) -> bool:
        """Whether the seed changes the result. If not, the model is trained once."""
        return False

    @property
    def method(self) -> str:
        """One line for tables, naming the vectors, parser or checkpoint that results depend on."""
        return self.module

    def features(self) -> list[Feature]:
        """The features that the learner reads, for the workflow to compute ahead."""
        return []

    def dependencies(self) -> list[Dependency]:
        """What the saved model reads from outside its folder. Checkpoints from the hub are not among them."""
        return [dependency for feature in self.features() for dependency in feature.dependencies()]

    def checkpoints(self) -> list[Checkpoint]:
        """The checkpoints that it loads, for the workflow to fetch ahead."""
        return []

    def adaptation(self) -> Adaptation | None:
        """How its checkpoint is first adapted to the training text, if it is."""
        return None

    def built_on(self) -> tuple[str, ...]:
        """The names of the models that it combines."""
        return ()

    def given_predictions(self) -> dict[str, Path]:
        """For a model that was trained by another tool: its table of predictions for each task."""
        return {}

    def with_given_trees(self) -> Self:
        """These settings for a corpus that has its own column of trees."""
        return self

    def for_corpus(self, size: Size) -> Self:
        """These settings, with what they leave to the data and to this machine decided."""
        return self

    def training_seconds(self, size: Size, gpu: bool) -> float:
        """Roughly what one run takes a fast core, its features apart."""
        return 0 if self.is_baseline or self.built_on() else 4e-6 * size.characters

    def prediction_seconds(self, size: Size, gpu: bool) -> float:
        """The same, to predict every row."""
        return 0 if self.is_baseline else 1e-6 * size.characters

    @property
    def refits(self) -> bool:
        """Whether, for a final model, it tunes itself on the development rows and then learns from them too.

        If not, they are among its training rows from the start.
        """
        return False

    @property
    def serves_multi_label(self) -> bool:
        """Whether it can learn from rows that have several labels, or none."""
        return True

    @property
    def reads_trees(self) -> bool:
        return False

    @property
    def needs_gpu(self) -> bool:
        """Whether training and prediction run a transformer, for which they ask for a GPU."""
        return False

    @property
    def is_costly(self) -> bool:
        """Whether prediction is so slow that an ensemble should ask it only when the others are in doubt."""
        return False

    @property
    def is_baseline(self) -> bool:
        """Whether it ignores the text."""
        return False


class OnEncoder(Kind):
    """The base of the learners that read text through a Hugging Face encoder."""

    checkpoint: Checkpoint
    """The encoder, as a name on the Hugging Face hub or a folder."""
    max_tokens: int = Field(256, ge=8)
    """The size of the windows in which a long text is read. The checkpoint's own limit also applies."""
    max_windows: int = Field(MAX_WINDOWS, ge=1)
    """The most windows that are read of one text."""
    precision: Precision = "auto"
    """The number format. In a config, it defaults to the top-level `precision`."""

    @model_validator(mode="before")
    @classmethod
    def _as_in_format_1(cls, given: Any, info: ValidationInfo) -> Any:
        old = (info.context or {}).get("format") == 1
        return {"max_windows": 1, "precision": "float32", **given} if old else given

    def checkpoints(self) -> list[Checkpoint]:
        return [self.checkpoint]

    @property
    def is_costly(self) -> bool:
        return True
