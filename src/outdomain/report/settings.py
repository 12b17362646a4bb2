"""The config's `report:` section."""

from pydantic import Field

from outdomain.settings import Settings


class Report(Settings):
    title: str = Field("outdomain report", min_length=1, max_length=200)
    text: bool = True  # false leaves out all corpus text: examples, telling features, stories
    examples: int = Field(10, ge=0, le=1000)  # rows in each table of errors or likely wrong labels
