"""The `judge:` section under `stories:`."""

import re
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from outdomain.settings import Checkpoint, Name, Settings

# All but the first are the criteria of the HANNA benchmark (Chhun et al. 2022).
CRITERIA = {
    "overall": "how good the story is as a whole",
    "coherence": "how much the story makes sense from beginning to end",
    "relevance": "how well the story matches its prompt",
    "empathy": "how well the reader understands the characters' emotions",
    "surprise": "how surprising the end of the story is",
    "engagement": "how much the story holds the reader",
    "complexity": "how elaborate the story is",
}


class _Judge(Settings):
    criteria: dict[Name, str] = Field({"overall": CRITERIA["overall"]}, min_length=1)
    """What the judge is asked about: a list of names, or names with a phrase that says what each means.
    `overall`, `coherence`, `relevance`, `empathy`, `surprise`, `engagement` and `complexity` need none."""
    mode: Literal["rate", "pairs"] = "rate"
    """`rate` has each story rated from 1 to 5. `pairs` sets it against each other system's story for the same
    prompt, in both orders."""
    screen: bool = True
    """Whether the judge is also asked if a story gives it orders, which costs one more question a story."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and {"key", "api_key", "token"} & set(given):
            raise ValueError(
                "a config must not hold a key. Put it in an environment variable, "
                "and name that as `key_variable`"
            )
        return super()._known_keys({"model": given} if isinstance(given, str) else given)  # type: ignore[operator]

    @field_validator("criteria", mode="before")
    @classmethod
    def _described(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            given = dict.fromkeys(map(str, given if isinstance(given, list | tuple) else [given]))
        return {name: meaning or CRITERIA.get(str(name).lower(), "") for name, meaning in given.items()}


class LocalJudge(_Judge):
    """A chat model that runs on this machine. A bare string stands for `model`."""

    model: Checkpoint
    """A Hugging Face chat model, by its name or its folder."""

    @property
    def name(self) -> str:
        return str(self.model.name)


class ServerJudge(_Judge):
    """A model behind a server that speaks OpenAI's chat protocol. The stories are sent to that server."""

    server: str
    """The server's address, which usually ends in `/v1`."""
    model: str = Field(min_length=1)
    """The name by which the server knows the model."""
    key_variable: str | None = None
    """The name of the environment variable that holds the server's key. Without it, no key is sent."""
    concurrency: int = Field(4, ge=1, le=256)
    """The number of questions that are asked at once."""
    timeout: float = Field(120, gt=0)
    """The seconds to wait for an answer."""
    retries: int = Field(5, ge=0, le=100)
    """How often a question is asked again after a rate limit, a timeout or an error of the server."""
    max_tokens: int = Field(1024, ge=1)
    """The longest reply. A model that reasons before it answers may need more."""

    @property
    def name(self) -> str:
        return f"{self.model} at {self.server}"

    # Neither message repeats the value, which may be a key.
    @field_validator("server")
    @classmethod
    def _plain_address(cls, server: str) -> str:
        if set("@?#") & set(server):
            raise ValueError(
                "the address appears in the report, so it must hold no password or query. Use `key_variable`"
            )
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", server):
            raise ValueError("give an address such as http://localhost:8000/v1")
        return server.rstrip("/").removesuffix("/chat/completions")

    @field_validator("key_variable")
    @classmethod
    def _no_key(cls, name: str | None) -> str | None:
        if name is not None and (not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) or re.search(r"[^_]{20}", name)):
            raise ValueError("give the variable's name in capitals, such as OPENAI_API_KEY, and not the key")
        return name


def _kind(given: Any) -> str:
    is_served = isinstance(given, ServerJudge) or (isinstance(given, dict) and "server" in given)
    return "<server>" if is_served else "<local>"


Judge = Annotated[
    Annotated[LocalJudge, Tag("<local>")] | Annotated[ServerJudge, Tag("<server>")], Discriminator(_kind)
]
