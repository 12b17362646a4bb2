"""The `stories:` section of the config."""

from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, field_validator, model_validator

from outdomain.errors import suggest
from outdomain.settings import Checkpoint, Download, Name, Settings, Source
from outdomain.stories.judge.settings import Judge
from outdomain.tables.settings import Columns, Reading, Where

AUTHORED = "authored"  # the name under which the authored stories appear among the collections
UNTUNED = "untuned"  # and that of the language model as it came, among the tuned ones
LANGUAGE_MODEL = "openai-community/gpt2"
ENCODER = "sentence-transformers/all-distilroberta-v1"
# The weights of `quality` were fitted to these very checkpoints.
QUALITY_ENCODER = Checkpoint(
    name="FacebookAI/roberta-base", revision="e2da8e2f811d1448a5b465c236feacd80ffbac7b"
)
QUALITY_LANGUAGE_MODEL = Checkpoint(
    name="HuggingFaceTB/SmolLM2-135M", revision="93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
)
QUALITY_SENTENCE_ENCODER = Checkpoint(
    name="sentence-transformers/all-MiniLM-L6-v2", revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
QUALITY_MODELS = (QUALITY_ENCODER, QUALITY_LANGUAGE_MODEL, QUALITY_SENTENCE_ENCODER)
OBJECT_TOKENS = 3
GENRES = ("fiction", "comedy", "fantasy", "mystery", "romance")

Loss = Literal["kl", "r3f", "wasserstein", "js"]


def _one_or_many(given: Any) -> Any:
    return list(dict.fromkeys(map(str, given))) if isinstance(given, list | tuple) else [given]


Strings = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class Generation(Settings):
    """How a causal language model writes a collection. Temperature 0 is greedy decoding."""

    model: Checkpoint = Checkpoint(name="aspis/gpt2-genre-story-generation")
    """Any causal language model. The default is the paper's."""
    prompts: Strings = ()
    """The prompts, if they are not in the collection's `data`."""
    genres: Strings = Field(GENRES, min_length=1)
    """Each prompt is written in each genre, unless its row has a `group`. The defaults are the paper's, so
    check the model's card for the tags that it was trained on."""
    template: str = "<BOS> <{genre}> {prompt}"
    """What the model is given. Only a model that was trained on the default's tags follows them."""
    samples: int = Field(1, ge=1, le=1000)
    """The number of stories for each prompt and genre."""
    max_tokens: int = Field(400, ge=1)
    """The length at which a story is stopped."""
    temperature: float = Field(1.0, ge=0)
    """The temperature of sampling. With 0, the likeliest token is always taken."""
    top_k: int = Field(50, ge=1)
    """Each token is drawn from this many of the likeliest."""
    top_p: float = Field(0.95, gt=0, le=1)
    """Each token is drawn from the likeliest that together have this probability."""
    repetition_penalty: float = Field(1.2, gt=0)
    """Above 1, tokens that have already occurred become less likely."""
    seed: int = Field(0, ge=0)
    """The seed of sampling."""
    batch_size: int = Field(16, ge=1)
    """The number of stories that are written at once."""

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
    """A file, a folder or a download."""
    format: Literal["table", "story", "anthology"] | None = None
    """What a text file holds, where `story` means that the file is one story. By default, it is judged from
    the file."""
    text: Columns | None = None
    """The column of stories. By default, it is `story`, `text`, `body`, `content`, `output`, `response`
    or `completion`."""
    id: str | None = None
    """The column of ids. By default, it is `id` if its values are unique, and otherwise rows are numbered."""
    prompt: str | None = None
    """The column of prompts, which adds relevance and pairs the comparisons. By default, it is `prompt`, if
    there is one."""
    group: str | None = None
    """A column whose values each get a row in the tables. By default, it is `genre` or `group`, if there is
    one."""
    system: Literal[False] | Columns | None = None
    """The column that says which system wrote each story. Its systems are compared as collections are. By
    default, it is `system` or `generator`, if there is one, and `false` keeps the table whole. If each
    system has its own column of stories, list those columns, and as many `ratings` in the same order."""
    ratings: Strings | None = None
    """Columns of people's ratings, where higher is better and a cell may be empty. The verdict ranks by the
    first. By default, it is `rating`, if that holds numbers, and `[]` reads none."""
    scores: Strings = ()
    """Columns of other programs' scores, where higher is better. They get the same checks as `quality`."""
    where: Where = Field(default_factory=dict)
    """Keeps only the rows whose columns hold these values, as in `{Model: Llama-7b}`."""
    generate: Generation | None = None
    """Has a language model write the collection."""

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
        for key in ("ratings", "scores", "system") if self.generate else ():
            if getattr(self, key):
                raise ValueError(f"stories that are yet to be generated cannot have `{key}`")
        return self

    @model_validator(mode="after")
    def _a_column_for_each_system(self) -> Self:
        if isinstance(self.system, tuple):
            if self.text:
                raise ValueError(
                    "several columns as `system` hold the stories themselves, so leave out `text`"
                )
            for key in ("ratings", "scores"):
                if len(getattr(self, key) or ()) not in (0, len(self.system)):
                    raise ValueError(f"give a column of `{key}` for each `system`, in the same order")
        return self


class Tuples(Settings):
    """Which clauses give a tuple, beyond those with a direct object."""

    copulas: bool = False
    """Whether "The miller was a thief" gives a tuple."""
    prepositions: bool = False
    """Whether "The fox jumped over the gate" gives a tuple."""


class Tuning(Settings):
    """One run of fine-tuning. The paper's schedule is `{epochs: 10, learning_rate: 1e-5, batch_size: 1}`."""

    epochs: int = Field(3, ge=1, le=1000)
    """The number of passes over the tuples."""
    learning_rate: float = Field(5e-5, gt=0, lt=1)
    """AdamW's learning rate."""
    batch_size: int = Field(32, ge=1)
    """The number of tuples in a step."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's weight decay."""
    r3f_weight: float = Field(1.0, ge=0)
    """The weight of the regulariser in the `r3f` loss."""
    r3f_noise: float = Field(1e-5, gt=0)
    """The standard deviation of that regulariser's noise."""


class Stories(Settings):
    authored: Collection | None = None
    """A collection of authored stories. Without it nothing is tuned, and there is no transfer rate."""
    collections: dict[Name, Collection] = Field(default_factory=dict)
    """The collections to compare, by name."""
    reference: str | None = None
    """The collection that the tables set the others against, or a system, as in `mine/Human`. By default, it
    is `authored`, or else the first by name."""
    judge: Judge | None = None
    """A chat model that judges the stories. Without ratings, the verdict then ranks by it."""
    language_model: Checkpoint = Checkpoint(name=LANGUAGE_MODEL)
    """The causal model that gives perplexity, and that is tuned for the transfer rate. It plays no part in
    `quality`."""
    encoder: Checkpoint = Checkpoint(name=ENCODER)
    """The sentence encoder for relevance and the transfer rate."""
    tuples: Tuples = Tuples()
    """Which clauses give a tuple, beyond those with a direct object."""
    held_out: float = Field(0.2, gt=0, lt=1)
    """The share of authored stories that tuning never sees."""
    losses: Annotated[tuple[Loss, ...], BeforeValidator(_one_or_many)] = Field(("kl",), min_length=1)
    """A model is tuned for each loss and seed. The first loss gives the stories' transfer scores."""
    seeds: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_one_or_many)] = ()
    """The seeds of tuning. By default, they are the config's."""
    tuning: Tuning = Tuning()
    """The schedule of tuning."""
    object_tokens: int = Field(OBJECT_TOKENS, ge=1, le=32)
    """The length, in tokens, of the longest object that is predicted."""
    published: dict[str, dict[str, float]] = Field(default_factory=dict)
    """A paper's means to show beside ours, as in `{sge/comedy: {perplexity: 87.7}}`."""

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if not self.every_collection:
            raise ValueError("name at least one of `authored` and `collections`")
        names = [name.casefold() for name in self.collections] + [AUTHORED] * bool(self.authored)
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two collections are called '{twice[0]}'. Rename one")
        # Which systems a table holds is known only once it is read.
        if self.baseline.partition("/")[0] not in self.every_collection:
            hint = suggest(self.baseline, self.every_collection)
            raise ValueError(
                f"the reference '{self.reference}' is not a collection. {hint} "
                "For a system, write collection/system."
            )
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
