"""What each feature depends on. Equal settings give equal features, so they also name the stored copy."""

from typing import Annotated, Literal

from pydantic import Field

from outdomain.settings import Checkpoint, NameOrPath, Settings

PIPELINE = "en_core_web_md"


class Parses(Settings):
    """Words, universal tags and a projected phrase structure, from a spaCy pipeline."""

    kind: Literal["parses"] = "parses"
    spacy: NameOrPath = PIPELINE


class CoreNLP(Settings):
    """Phrase structures from the user's CoreNLP server."""

    kind: Literal["corenlp"] = "corenlp"
    url: str = Field(pattern=r"^https?://")
    timeout: float = Field(60, gt=0)  # seconds to wait for a reply
    max_characters: int = Field(100_000, ge=100)  # the server's own default limit
    properties: dict[str, str] = Field(default_factory=dict)


class Bleached(Settings):
    """The five abstractions of each token."""

    kind: Literal["bleached"] = "bleached"


class Vectors(Settings):
    """The sum of a text's static word vectors."""

    kind: Literal["vectors"] = "vectors"
    source: NameOrPath = PIPELINE  # a spaCy pipeline, a gensim name, or a GloVe or word2vec file


class Trees(Settings):
    """Distributed trees. Without a parser, they encode the corpus's own column of trees."""

    kind: Literal["trees"] = "trees"
    parser: Annotated[Parses | CoreNLP, Field(discriminator="kind")] | None = Parses()
    dimensions: int = Field(4000, ge=16, le=65_536)
    decay: float = Field(0.4, gt=0, le=1)
    composition: Literal["product", "convolution"] = "product"


class Embeddings(Settings):
    """A frozen encoder's vector for a text. `sentence` pools as the sentence-transformers checkpoint says."""

    kind: Literal["embeddings"] = "embeddings"
    checkpoint: Checkpoint
    pooling: Literal["mean", "cls", "sentence"] = "mean"
    max_tokens: int = Field(256, ge=8)


Feature = Parses | CoreNLP | Bleached | Vectors | Trees | Embeddings


def built_on(feature: Feature) -> Feature | None:
    """The feature that this one is computed from, if not from the text itself."""
    return feature.parser if isinstance(feature, Trees) else None
