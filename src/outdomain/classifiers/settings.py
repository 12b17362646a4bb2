"""The settings of each kind of learner. Model names are presets over these: see presets.py."""

import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PositiveInt, TypeAdapter, model_validator

from outdomain.classifiers.kind import Kind, OnEncoder, Size
from outdomain.classifiers.learners.transformer.settings import Transformer
from outdomain.errors import OutdomainError, suggest
from outdomain.features.settings import (
    PIPELINE,
    Bleached,
    Dependency,
    Embeddings,
    Feature,
    Parses,
    Trees,
    Vectors,
)
from outdomain.settings import LocalPath, NameOrPath, Settings

View = Literal["full", "pos", "drop_content", "drop_function", "pos_content", "pos_function"]


class Majority(Kind):
    kind: Literal["majority"] = "majority"

    @property
    def method(self) -> str:
        return "the same answer for every row, from the commonest classes in training"

    @property
    def is_baseline(self) -> bool:
        return True


class _OnView(Kind):
    view: View = "full"
    """What the model sees of a text. `pos` replaces each word by its part of speech, and the others drop or
    replace only the content words or the function words."""
    spacy: NameOrPath = PIPELINE
    """The pipeline that tokenises and tags. In a config, it defaults to the top-level `spacy`."""

    @classmethod
    def with_defaults(cls, given: dict[str, Any], spacy: str, vectors: str) -> dict[str, Any]:
        return {"spacy": spacy, **given}

    def features(self) -> list[Feature]:
        return [Parses(spacy=self.spacy)]

    @property
    def refits(self) -> bool:
        return True


class Bayes(_OnView):
    kind: Literal["bayes"] = "bayes"
    alpha: float = Field(1.0, gt=0)
    """The smoothing that is added to each count."""

    @property
    def method(self) -> str:
        return f"Bernoulli naive Bayes, view '{self.view}'"


class Svm(_OnView):
    kind: Literal["svm"] = "svm"
    c: float = Field(1.0, gt=0)
    """The inverse of the penalty on large weights."""

    @property
    def method(self) -> str:
        return f"RBF SVM on counts, view '{self.view}'"

    def training_seconds(self, size: Size, gpu: bool) -> float:
        return 3e-9 * size.rows * size.characters

    @property
    def serves_multi_label(self) -> bool:
        return False  # its classes vote against each other in pairs


class Bleach(Kind):
    kind: Literal["bleach"] = "bleach"
    c: float = Field(1.0, gt=0)
    """The inverse of the penalty on large weights."""

    @property
    def method(self) -> str:
        return "linear SVM on bleached text"

    def features(self) -> list[Feature]:
        return [Bleached()]

    @property
    def refits(self) -> bool:
        return True


class Tfidf(Kind):
    kind: Literal["tfidf"] = "tfidf"
    c: float | None = Field(None, gt=0)
    """The inverse of the penalty on large weights. By default it is 1, and in a multi-label task it is chosen
    on development rows."""
    word_ngrams: int = Field(2, ge=1, le=5)
    """The longest run of words that is a feature."""
    character_ngrams: int = Field(5, ge=2, le=8)
    """The longest run of characters that is a feature. Runs start at 2 and stay within a word."""
    refit: bool = True
    """Whether to train again with the development rows included, once they are scored."""

    @property
    def method(self) -> str:
        return "linear SVM on TF-IDF of word and character n-grams"

    @property
    def refits(self) -> bool:
        return True


class Word2Vec(Settings):
    dimensions: int = Field(300, ge=2, le=4096)
    """The size of a word's vector."""
    epochs: PositiveInt = 5
    """The number of passes over the training text."""
    window: PositiveInt = 5
    """The number of words on each side from which a word is predicted."""
    min_count: PositiveInt = 1
    """A word that occurs less often than this is left out."""


class Descent(Settings):
    """A feed-forward network and how it is trained. With `patience: null` it runs every epoch."""

    hidden: tuple[Annotated[int, Field(ge=1, le=32_768)], ...] = ()
    """The size of each hidden layer."""
    activation: Literal["relu", "tanh"] = "relu"
    """The function between layers."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The share of units that are switched off in each training step."""
    learning_rate: float = Field(1e-3, gt=0)
    """Adam's learning rate."""
    batch_size: PositiveInt = 32
    """The number of rows in a step."""
    epochs: PositiveInt = 50
    """The most passes over the training rows."""
    patience: PositiveInt | None = 5
    """Training stops after this many checks without a gain of 0.5%. With `null`, every epoch runs."""


class Network(Kind, Descent):
    """The network's input joins those of `vectors`, `word2vec` and `trees` that are set."""

    kind: Literal["network"] = "network"
    vectors: Vectors | None = None
    """Static word vectors to sum. A string stands for their `source`."""
    word2vec: Word2Vec | None = None
    """Word vectors to fit on the training text, with gensim's CBOW."""
    trees: Trees | None = None
    """Parse trees to encode as vectors."""

    @classmethod
    def with_defaults(cls, given: dict[str, Any], spacy: str, vectors: str) -> dict[str, Any]:
        given = dict(given)
        if isinstance(words := given.get("vectors"), str | dict):
            given["vectors"] = {"source": words} if isinstance(words, str) else {"source": vectors, **words}
        if isinstance(trees := given.get("trees"), dict):
            parser = trees.get("parser", {})
            parser = {"url": parser} if isinstance(parser, str) else parser
            if isinstance(parser, dict):
                defaults = {"kind": "corenlp"} if "url" in parser else {"kind": "parses", "spacy": spacy}
                parser = defaults | parser
            given["trees"] = {**trees, "parser": parser}
        return given

    @model_validator(mode="after")
    def _has_input(self) -> "Network":
        if not (self.vectors or self.word2vec or self.trees):
            raise ValueError("a network needs `vectors`, `word2vec` or `trees`")
        return self

    @property
    def seeded(self) -> bool:
        return True

    @property
    def method(self) -> str:
        inputs = []
        if self.vectors:
            inputs.append(f"{self.vectors.origin} vectors {Path(self.vectors.source).name}")
        if self.word2vec:
            inputs.append("CBOW vectors fitted on the training text")
        if self.trees:
            parser = self.trees.parser
            source = f"spaCy {Path(parser.spacy).name}" if isinstance(parser, Parses) else "CoreNLP"
            inputs.append(f"{source if parser else 'given'} trees ({self.trees.composition})")
        return f"network on {' and '.join(inputs)}"

    def features(self) -> list[Feature]:
        return [feature for feature in (self.vectors, self.trees) if feature]

    def training_seconds(self, size: Size, gpu: bool) -> float:
        return size.rows * (2e-3 if self.trees else 2e-4)

    @property
    def reads_trees(self) -> bool:
        return self.trees is not None

    def with_given_trees(self) -> Self:
        trees = self.trees and self.trees.model_copy(update={"parser": None})
        return self.model_copy(update={"trees": trees})

    @property
    def refits(self) -> bool:
        return True


class Frozen(OnEncoder):
    """A linear head on a frozen encoder. The `short` schedule is 5 epochs at 3e-5, far from convergence."""

    kind: Literal["frozen"] = "frozen"
    schedule: Literal["converged", "short"] = "converged"
    """`converged` is logistic regression with a tuned penalty. `short` is 5 epochs at 3e-5, which leaves the
    head under-trained."""
    pooling: Literal["mean", "cls", "sentence"] = "mean"
    """How tokens' states become one vector. `sentence` pools as a sentence-transformers checkpoint says, and
    the short schedule defaults to `cls`."""
    refit: bool = True
    """Whether to train a converged head again with the development rows included, once they are scored."""

    @model_validator(mode="before")
    @classmethod
    def _short_reads_cls(cls, given: Any) -> Any:
        return (
            {"pooling": "cls", **given}
            if isinstance(given, dict) and given.get("schedule") == "short"
            else given
        )

    @property
    def seeded(self) -> bool:
        return self.schedule == "short"

    @property
    def method(self) -> str:
        return f"frozen {Path(self.checkpoint.name).name}, {self.schedule} linear head"

    @property
    def embeddings(self) -> Embeddings:
        return Embeddings(
            checkpoint=self.checkpoint,
            pooling=self.pooling,
            max_tokens=self.max_tokens,
            max_windows=self.max_windows,
            precision=self.precision,
        )

    def features(self) -> list[Feature]:
        return [self.embeddings]

    def training_seconds(self, size: Size, gpu: bool) -> float:
        return 1e-5 * size.rows * (size.classes + 20)

    @property
    def refits(self) -> bool:
        return self.schedule == "converged"


class Ensemble(Kind):
    kind: Literal["ensemble"] = "ensemble"
    members: tuple[str, ...] = ()
    """The models to combine. By default, they are all the others that the run trains, except `majority`."""
    shortcut: bool = True
    """Whether the cheap members alone answer the rows on which they are sure."""

    def among(self, name: str, models: Mapping[str, Kind]) -> Self:
        trained = [
            other
            for other, model in models.items()
            if not (isinstance(model, Ensemble) or model.given_predictions())
        ]
        members = self.members or [other for other in trained if not models[other].is_baseline]
        if not members:
            raise ValueError(f"'{name}' has no models to combine. List others beside it, such as tfidf")
        if unknown := [member for member in members if member not in trained]:
            raise ValueError(f"'{name}' cannot combine '{unknown[0]}'. {suggest(unknown[0], trained)}")
        return self.model_copy(update={"members": tuple(sorted(set(members)))})

    @property
    def method(self) -> str:
        return f"weighted pool of {', '.join(self.members)}"

    def built_on(self) -> tuple[str, ...]:
        return self.members


class Own(Kind):
    """A user's module that fulfils the contract in base.py."""

    kind: Literal["own"] = "own"
    learner: str = Field(pattern=r"^[^\W\d]\w*(\.[^\W\d]\w*)*$")
    """The dotted name of your module."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Anything that your module needs. It arrives as `settings.options`."""
    uses_seed: bool = True
    """With `false`, the model is trained once and not once for each seed."""
    multi_label: bool = False
    """Whether your module can learn from rows that have several labels, or none."""

    @property
    def serves_multi_label(self) -> bool:
        return self.multi_label

    @property
    def module(self) -> str:
        return self.learner

    def implementation(self) -> ModuleType:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            module = super().implementation()
        except (ImportError, SyntaxError) as error:
            raise OutdomainError(
                f"Cannot import the learner '{self.learner}': {error}. "
                "Install it, or work in the folder that holds it."
            ) from error
        for needed in ("fit", "load"):
            if not callable(getattr(module, needed, None)):
                raise OutdomainError(f"The learner '{self.learner}' has no function `{needed}`.")
        return module

    def dependencies(self) -> list[Dependency]:
        return [Dependency("learner", self.learner)]

    @property
    def seeded(self) -> bool:
        return self.uses_seed

    @property
    def method(self) -> str:
        return f"the learner {self.learner}"


class External(Kind):
    """Predictions made by another tool: for each task, a table of test texts and their predicted labels."""

    kind: Literal["external"] = "external"
    predictions: dict[str, LocalPath] = Field(min_length=1)
    """For each task, a table with a row for each of its test texts."""
    text: str | None = None
    """That table's column of texts. By default, it is the task's."""
    predicted: str = "predicted"
    """That table's column of predicted labels."""

    @property
    def method(self) -> str:
        return "predictions made elsewhere"

    def given_predictions(self) -> dict[str, Path]:
        return self.predictions


Learner = Annotated[
    Majority | Bayes | Svm | Bleach | Tfidf | Network | Frozen | Transformer | Ensemble | Own | External,
    Field(discriminator="kind"),
]
LEARNER: TypeAdapter[Learner] = TypeAdapter(Learner)
KINDS: dict[str, type[Kind]] = {
    kind.model_fields["kind"].default: kind for kind in get_args(get_args(Learner)[0])
}
