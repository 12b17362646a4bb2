"""Where a corpus is, how it is read and how it is split."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from outdomain.corpora.label_types import LabelType
from outdomain.corpora.parts import parts_in
from outdomain.files import shown
from outdomain.settings import Download, Settings, Source
from outdomain.tables.settings import Columns, Reading, Where

GROUP = "group"  # the column that holds the groups, unless a config says otherwise
DateOrder = Literal["dmy", "mdy", "ymd"]


class Classes(Settings):
    """A source for each class: a file with a text on each line, or a folder with a text in each file."""

    classes: dict[str, Source] = Field(min_length=1)
    """Each class's name, with its file or folder."""


def _shape(given: Any) -> str:
    if isinstance(given, list | tuple):
        return "<shards>"
    if isinstance(given, Classes) or (isinstance(given, dict) and "classes" in given):
        return "<classes>"
    is_parts = isinstance(given, Parts) or (isinstance(given, dict) and "url" not in given)
    return "<parts>" if is_parts else "<source>"


_OneSource = Annotated[Source, Tag("<source>")]
_Shards = Annotated[tuple[Source, ...], Field(min_length=1), Tag("<shards>")]
_ByClass = Annotated[Classes, Tag("<classes>")]
Part = Annotated[
    _OneSource | _Shards | _ByClass, Discriminator(lambda given: _shape(given).replace("<parts>", "<source>"))
]


class Parts(Settings):
    """Data that comes already split."""

    train: Part
    """The rows to train on."""
    dev: Part | None = None
    """The rows on which models are tuned and chosen. By default, they are cut from `train`."""
    test: Part
    """The rows to test on."""


Data = Annotated[_OneSource | _Shards | _ByClass | Annotated[Parts, Tag("<parts>")], Discriminator(_shape)]


class Corpus(Reading):
    """All that decides a corpus's documents."""

    data: Data
    """A file, a folder, a download or a list of tables. It may also name its parts, or a source for each
    class."""
    text: Columns = "text"
    """The column of texts, by name, by number from 1 or by a dotted path into JSON. Several columns, such as
    `[title, body]`, are joined into one text."""
    label: Columns = "label"
    """The column of labels. A list names a column of 0 and 1 for each label of a multi-label task."""
    multi_label: str | bool | None = None
    """Lets a row have several labels, or none. Give the separator within a cell, such as `"|"`, or `true` for
    lists and dictionaries of scores. With `false`, each different cell is one class."""
    where: Where | None = None
    """Keeps only the rows whose columns hold these values, as in `{language: en}`. By default, rows that a
    column called `answer` marks as rejected or ignored are left out, as are Label Studio's skipped and
    unread tasks; `{}` keeps them."""
    label_type: LabelType = "text"
    """What a model's `predict` returns in Python: `text`, `integer` or `boolean`. `outdomain.compare` takes
    it from the frame."""
    group: str | Literal[False] | None = None
    """The column that names each row's source, or `false` for none. By default, it is the column called
    `group`, if there is one."""
    time: str | bool | None = None
    """A column of dates. Models then train on the past and are tested on what follows."""
    date_order: DateOrder | None = None
    """How to read a date such as 01/02/03. By default, it is judged from the column."""
    trees: str | None = None
    """A column of bracketed trees, which tree models then use in place of a parser."""
    pages: bool | None = None
    """Whether the files are raw web pages that need cleaning. By default, it is judged from the files."""
    mask: bool = False
    """Whether to mask addresses and wallets. In raw pages they are always masked."""

    @field_validator("group", mode="before")
    @classmethod
    def _column_or_false(cls, given: Any) -> Any:
        if given is True or not isinstance(given, str | int | None):
            raise ValueError("name one column, or write false for no groups")
        return None if given is None else False if str(given).lower() == "false" else str(given)

    @field_validator("multi_label", mode="before")
    @classmethod
    def _separator_or_switch(cls, given: Any) -> Any:
        if given == "" or not isinstance(given, str | bool | None):
            raise ValueError('give the separator in quotes, such as "|", or write true for lists')
        return {"true": True, "false": False}.get(str(given).lower(), given)

    @field_validator("data")
    @classmethod
    def _folder_of_parts(cls, data: Any) -> Any:
        """In a folder that holds `train` and `test`, those are parts and not classes."""
        if not isinstance(data, Path) or not data.is_dir():
            return data
        try:
            parts = parts_in(data)
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from error
        return Parts.model_validate(parts) if parts else data

    @property
    def parts(self) -> dict[str | None, Part]:
        """The data of each part. Data that is not split is one part, with no name."""
        data = self.data
        return {name: part for name, part in data if part} if isinstance(data, Parts) else {None: data}

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label

    @property
    def label_separator(self) -> str | None:
        """What joins a row's labels in the results, if it may have several."""
        if isinstance(self.multi_label, str):
            return self.multi_label
        return "|" if self.multi_label or len(self.label_columns) > 1 else None

    def sources(self) -> Iterator[Path | Download]:
        for part in self.parts.values():
            if isinstance(part, Classes):
                yield from part.classes.values()
            else:
                yield from part if isinstance(part, tuple) else [part]

    @property
    def names(self) -> str:
        """Its files and folders, for a message."""
        names = (
            source.name if isinstance(source, Path) else source.url.rpartition("/")[2]
            for source in self.sources()
        )
        return ", ".join(dict.fromkeys(map(shown, names)))


class Split(Settings):
    """All that decides a task's split. A `fold` is one of the `folds`, or one of the `repeats`."""

    # `temporal` is `ordered` by the `time` column. Under both, `folds` counts the cut points.
    kind: Literal["grouped", "given", "ordered", "shuffled", "temporal"] = "grouped"
    folds: int | None = Field(None, ge=2, le=100)  # cross-validation: each row is tested once
    repeats: int | None = Field(None, ge=2, le=100)  # independent draws of one split
    test_share: float = Field(0.2, gt=0, lt=1)  # of all rows
    dev_share: float = Field(0.1, gt=0, lt=1)  # of the rows left after the test set
    seed: int = Field(0, ge=0)

    @field_validator("test_share", "dev_share", mode="before")
    @classmethod
    def _not_percent(cls, share: object) -> object:
        if isinstance(share, float) and 1 <= share < 100:
            raise ValueError(f"a share lies between 0 and 1. For {share:g}%, write {share / 100:g}")
        return share

    @model_validator(mode="after")
    def _possible(self) -> "Split":
        if self.folds and self.repeats:
            raise ValueError("set `folds` or `repeats`, not both")
        if self.kind == "given" and self.count > 1:
            raise ValueError(
                "a given split has one fold. Set `split: grouped` to pool the parts and cut them anew"
            )
        if self.in_time and self.repeats:
            raise ValueError(
                "a split by order or time is the same at each draw. Use `folds` in place of `repeats`"
            )
        return self

    def with_folds(self, count: int) -> "Split":
        return self.model_copy(update={"folds": count if count > 1 else None})

    @property
    def in_time(self) -> bool:
        """Whether it trains on earlier rows and tests on later ones."""
        return self.kind in ("ordered", "temporal")

    @property
    def count(self) -> int:
        return self.folds or self.repeats or 1
