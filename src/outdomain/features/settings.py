"""What each feature depends on. Equal settings give equal features, so they also name the stored copy."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from outdomain.settings import MAX_WINDOWS, Checkpoint, NameOrPath, Precision, Settings

PIPELINE = "en_core_web_md"
_ENCODER_SIZES = {"large": 3.5, "distil": 0.5, "small": 0.3, "mini": 0.17, "tiny": 0.1}  # BERT-base is 1


class Dependency(NamedTuple):
    """What a model reads from outside its folder, and whose name does not settle its contents."""

    kind: Literal["checkpoint", "spaCy pipeline", "vector file", "learner"]
    name: str


class _Feature(Settings):
    module: ClassVar[str]  # has `compute(settings, texts) -> DataFrame`
    pace: ClassVar[float] = 1e-6  # seconds a character

    @property
    def identity(self) -> str:
        return self.model_dump_json()

    def dependencies(self) -> list[Dependency]:
        return []

    def seconds(self, characters: float, gpu: bool) -> float:
        """Roughly what so much text takes a fast core."""
        return self.pace * characters


def encoding_seconds(checkpoint: Checkpoint, characters: float, gpu: bool) -> float:
    """One pass of an encoder. It has yet to be fetched, so only its name can tell its size."""
    name = Path(checkpoint.name).name.lower()
    size = next((size for word, size in _ENCODER_SIZES.items() if word in name), 1)
    return 1.5e-4 * size * characters / (50 if gpu else 1)


class Parses(_Feature):
    """Words, universal tags and a projected phrase structure, from a spaCy pipeline."""

    module = "outdomain.features.parses"
    pace = 2.5e-5

    kind: Literal["parses"] = "parses"
    spacy: NameOrPath = PIPELINE
    """The spaCy pipeline. In a config, it defaults to the top-level `spacy`."""

    def dependencies(self) -> list[Dependency]:
        return [Dependency("spaCy pipeline", self.spacy)]


class CoreNLP(_Feature):
    """Phrase structures from the user's CoreNLP server."""

    module = "outdomain.features.corenlp"
    pace = 2e-4

    kind: Literal["corenlp"] = "corenlp"
    url: str = Field(pattern=r"^https?://")
    """The address of your CoreNLP server."""
    timeout: float = Field(60, gt=0)
    """The seconds to wait for a reply. Start the server with a `-timeout` that is as long."""
    max_characters: int = Field(100_000, ge=100)
    """Texts are sent in pieces of at most this length. The default is the server's own limit."""
    properties: dict[str, str] = Field(default_factory=dict)
    """Settings that go to the server as they are."""


class Bleached(_Feature):
    """The five abstractions of each token."""

    module = "outdomain.features.bleach"

    kind: Literal["bleached"] = "bleached"


class Vectors(_Feature):
    """The sum of a text's static word vectors."""

    module = "outdomain.features.vectors"

    kind: Literal["vectors"] = "vectors"
    source: NameOrPath = PIPELINE
    """A spaCy pipeline, a gensim name, or a GloVe or word2vec file. In a config, it defaults to the top-level
    `vectors`."""
    sha256: str | None = None
    """The checksum that a file or folder of vectors must have."""

    @property
    def origin(self) -> str:
        if Path(self.source).is_absolute():
            return "spaCy" if Path(self.source).is_dir() else "file"
        return "gensim" if "-" in self.source else "spaCy"  # package names cannot hold a hyphen

    def dependencies(self) -> list[Dependency]:
        if self.origin == "gensim":  # each name is one release, which its downloader checks
            return []
        return [Dependency("spaCy pipeline" if self.origin == "spaCy" else "vector file", self.source)]


class Trees(_Feature):
    """Distributed trees. Without a parser, they encode the corpus's own column of trees."""

    module = "outdomain.features.trees"
    pace = 1e-5

    kind: Literal["trees"] = "trees"
    parser: Annotated[Parses | CoreNLP, Field(discriminator="kind")] | None = Parses()
    """A spaCy pipeline or a CoreNLP server. By default, it is the config's spaCy pipeline."""
    dimensions: int = Field(4000, ge=16, le=65_536)
    """The size of a tree's vector."""
    decay: float = Field(0.4, gt=0, le=1)
    """The factor λ by which larger fragments of a tree count for less."""
    lowercase: bool = True
    """Whether words are put in lower case first."""
    composition: Literal["product", "convolution"] = "product"
    """How two vectors are combined. The paper's `convolution` is slower than the element-wise `product`."""

    def dependencies(self) -> list[Dependency]:
        return self.parser.dependencies() if self.parser else []


class Embeddings(_Feature):
    """A frozen encoder's vector for a text. `sentence` pools as the sentence-transformers checkpoint says."""

    module = "outdomain.features.frozen"

    kind: Literal["embeddings"] = "embeddings"
    checkpoint: Checkpoint
    pooling: Literal["mean", "cls", "sentence"] = "mean"
    max_tokens: int = Field(256, ge=8)
    max_windows: int = Field(MAX_WINDOWS, ge=1)
    precision: Precision = "auto"

    def dependencies(self) -> list[Dependency]:
        return [Dependency("checkpoint", self.checkpoint.name)] if self.checkpoint.is_local else []

    def seconds(self, characters: float, gpu: bool) -> float:
        return encoding_seconds(self.checkpoint, characters, gpu)


Feature = Parses | CoreNLP | Bleached | Vectors | Trees | Embeddings


def built_on(feature: Feature) -> Feature | None:
    """The feature that this one is computed from, if not from the text itself."""
    return feature.parser if isinstance(feature, Trees) else None
