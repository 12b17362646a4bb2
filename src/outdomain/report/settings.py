"""The config's `report:` section."""

from pydantic import Field

from outdomain.settings import Settings

DETAILS = "\n\nIn detail\n=========\n\n"  # the terminal shows summary.txt up to here


class Report(Settings):
    title: str = Field("outdomain report", min_length=1, max_length=200)
    """The heading of the page."""
    text: bool = True
    """With `false`, no corpus text appears in the report, its tables and figures, or the terminal."""
    examples: int = Field(10, ge=0, le=1000)
    """The number of rows in each table of errors or of likely wrong labels."""
