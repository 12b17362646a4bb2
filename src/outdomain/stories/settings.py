"""The `stories:` section of the config."""

from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, field_validator, model_validator

from outdomain.errors import suggest
from outdomain.settings import Checkpoint, Download, Name, Settings, Source
from outdomain.tables.settings import Reading

AUTHORED = "authored"  # the name under which the authored stories appear among the collections
UNTUNED = "untuned"  # and that of the language model as it came, among the tuned ones
LANGUAGE_MODEL = "openai-community/gpt2"
ENCODER = "sentence-transformers/all-distilroberta-v1"
OBJECT_TOKENS = 3
GENRES = ("fiction", "comedy", "fantasy", "mystery", "romance")

Loss = Literal["kl", "r3f", "wasserstein", "js"]


def _one_or_many(given: Any) -> Any:
    return list(dict.fromkeys(map(str, given))) if isinstance(given, list | tuple) else [given]


Strings = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class Generation(Settings):
    """How a causal language model writes a collection. Temperature 0 is greedy decoding."""

    model: Checkpoint = Checkpoint(name="aspis/gpt2-genre-story-generation")
    prompts: Strings = ()  # instead of the collection's `data`
    genres: Strings = Field(GENRES, min_length=1)  # each prompt is written in each, unless it has its own
    template: str = "<BOS> <{genre}> {prompt}"
    samples: int = Field(1, ge=1, le=1000)  # stories for each prompt and genre
    max_tokens: int = Field(400, ge=1)
    temperature: float = Field(1.0, ge=0)
    top_k: int = Field(50, ge=1)
    top_p: float = Field(0.95, gt=0, le=1)
    repetition_penalty: float = Field(1.2, gt=0)
    seed: int = Field(0, ge=0)
    batch_size: int = Field(16, ge=1)

    @field_validator("template")
    @classmethod
    def _known_fields(cls, template: str) -> str:
        fields = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
        if fields - {("genre", "", None)} != {("prompt", "", None)}:
            raise ValueError("it must hold {prompt}, may hold {genre}, and nothing else in braces")
        return template


class Collection(Reading):
    """A set of stories, read from `data` or written by `generate`. A bare path stands for `data`."""

    data: Source | None = None
    format: Literal["table", "story", "anthology"] | None = None  # of a file; by default, judged from it
    # A column left out is looked for under its usual names.
    text: str | None = None
    id: str | None = None
    prompt: str | None = None
    group: str | None = None
    ratings: Strings = ()  # columns of people's ratings
    where: dict[str, str] = Field(default_factory=dict)  # keep the rows whose columns hold these values
    generate: Generation | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        bare = isinstance(given, str | Path | Download) or (isinstance(given, dict) and "url" in given)
        return super()._known_keys({"data": given} if bare else given)  # type: ignore[operator]

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        listed = bool(self.generate and self.generate.prompts)
        if self.data is None and not listed:
            raise ValueError("give `data`, or `generate` with its `prompts`")
        if self.data is not None and listed:
            raise ValueError("give the prompts in `data` or in `generate.prompts`, not in both")
        if self.generate and self.ratings:
            raise ValueError("stories that are yet to be generated cannot have `ratings`")
        return self


class Tuples(Settings):
    """Which clauses give a tuple, beyond those with a direct object."""

    copulas: bool = False
    prepositions: bool = False


class Tuning(Settings):
    """One run of fine-tuning. The paper's schedule is `{epochs: 10, learning_rate: 1e-5, batch_size: 1}`."""

    epochs: int = Field(3, ge=1, le=1000)
    learning_rate: float = Field(5e-5, gt=0, lt=1)
    batch_size: int = Field(32, ge=1)
    weight_decay: float = Field(0.01, ge=0)
    r3f_weight: float = Field(1.0, ge=0)
    r3f_noise: float = Field(1e-5, gt=0)


class Stories(Settings):
    authored: Collection | None = None  # without them nothing is tuned, and there is no transfer rate
    collections: dict[Name, Collection] = Field(default_factory=dict)
    reference: str | None = None  # what the others are set against: `authored`, else the first by name
    language_model: Checkpoint = Checkpoint(name=LANGUAGE_MODEL)
    encoder: Checkpoint = Checkpoint(name=ENCODER)
    tuples: Tuples = Tuples()
    held_out: float = Field(0.2, gt=0, lt=1)  # the share of authored stories that tuning never sees
    # A model is tuned for each loss and seed. The first loss gives the stories' transfer scores.
    losses: Annotated[tuple[Loss, ...], BeforeValidator(_one_or_many)] = Field(("kl",), min_length=1)
    seeds: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_one_or_many)] = ()  # else the config's
    tuning: Tuning = Tuning()
    object_tokens: int = Field(OBJECT_TOKENS, ge=1, le=32)  # the longest predicted object
    # A paper's means, to show beside ours: "collection" or "collection/group" -> measure -> value.
    published: dict[str, dict[str, float]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if not self.every_collection:
            raise ValueError("name at least one of `authored` and `collections`")
        names = [name.casefold() for name in self.collections] + [AUTHORED] * bool(self.authored)
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two collections are called '{twice[0]}'. Rename one")
        if self.reference is not None and self.reference not in self.every_collection:
            hint = suggest(self.reference, self.every_collection)
            raise ValueError(f"the reference '{self.reference}' is not a collection. {hint}")
        return self

    @property
    def every_collection(self) -> dict[str, Collection]:
        authored = {AUTHORED: self.authored} if self.authored else {}
        return authored | dict(sorted(self.collections.items()))

    @property
    def baseline(self) -> str:
        return self.reference or next(iter(self.every_collection))

    def sources(self) -> Iterator[Path | Download]:
        return (collection.data for collection in self.every_collection.values() if collection.data)
