"""model.json: what a saved model is, and how it was trained."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1


class Card(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format: int = FORMAT
    version: str  # of outdomain
    settings: dict[str, Any]  # the learner's, with its `kind`
    seed: int
    seeded: bool
    classes: list[str]
    text_column: str
    trees_column: str | None
    masked: bool = False  # whether addresses and wallets were masked in training, and so are in prediction
    method: str  # one line for tables; it names the vectors, parser or checkpoint used
    revisions: dict[str, str]  # checkpoint name -> commit
    train_rows: int
    train_seconds: float
    notes: dict[str, Any]
    top_features: dict[str, list[tuple[str, float]]] = Field(alias="telling")
    files: dict[str, str]  # path in the folder -> SHA-256
