"""How a corpus was read, and what was found on the way. It quotes labels, but no text."""

from pydantic import Field

from outdomain.tables.findings import Findings, listed
from outdomain.tables.settings import Reading, Where


class CorpusFindings(Findings):
    how: str = ""  # the way that the data was read
    settings: Reading = Reading()  # as they were given; the rest was judged from the file
    has_header: bool | None = None  # of the first table; None if there is no table
    text_column: str | list[str] | None = None  # as that header spells it; a number where it has no name
    given_trees: str | None = None  # the setting `trees`, which may be a number
    label_column: str | list[str] = "label"  # as `text_column`
    where: Where = Field(default_factory=dict)  # what the rows were chosen by, in the config or not
    placeholders: list[str] = Field(default_factory=list)  # labels that were taken to mean none
    unlabelled_test: bool = False  # the test part was left out, since its labels are hidden
    group_column: str | None = None  # the column that the groups came from, named in the config or not
    likely_groups: list[str] = Field(default_factory=list)  # unused columns that seem to name sources
    time_column: str | None = None
    pages: bool = False  # the files are raw pages, and each page is a group
    masked: bool = False
    label_type: str = "text"
    rows: int = 0  # usable ones, before any de-duplication
    characters: int = 0  # in those rows' texts
    labels: dict[str, int] = Field(default_factory=dict)  # each class's rows, the largest first
    multi_label: str | None = None  # what joins a row's labels, if it may have several
    merged: dict[str, list[str]] = Field(default_factory=dict)  # a label -> its other spellings
    flags: list[str] = Field(default_factory=list)  # what the user should check

    def lines(self) -> list[str]:
        return [
            *(f"Check: {flag}" for flag in self.flags),
            *super().lines(),
            *(f"Merged {listed(others)} into '{label}'." for label, others in self.merged.items()),
        ]
