"""From the tables of a corpus to its rows as they were typed: one for each record or line."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import File, check_class_names
from outdomain.corpora.label_forms import cells_of
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import GROUP, Classes, Corpus
from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.findings import PLACES_KEPT, Findings, listed
from outdomain.tables.grid import Scan
from outdomain.tables.header import TITLE_NAMES, match_column, unnamed
from outdomain.tables.lines import read_lines
from outdomain.tables.names import is_table
from outdomain.tables.reader import Table, batches, collect
from outdomain.tables.settings import Where, each
from outdomain.tables.text import fold
from outdomain.tables.where import ANSWER, accepted, annotated, filtered

ROWS = pl.Schema(
    {name: dtype for name, dtype in DOCUMENTS.items() if name not in ("text_id", "time")}
    | {"page": pl.String, "time": pl.String}
)


@dataclass
class RowReader:
    corpus: Corpus
    findings: CorpusFindings = field(default_factory=CorpusFindings)
    allowance: limits.Allowance = field(default_factory=limits.Allowance)
    time: str | None = None  # the column of dates
    from_column: bool = False  # whether labels came from a column
    has_spare: bool = False  # whether a table has columns that are not read
    classes: list[str] = field(default_factory=list)  # that files and folders are named for

    def tables(self, files: list[File]) -> list[pl.DataFrame]:
        """The rows of each file that is a table, or has a text on each line."""
        tables = [self._load(file) for file in files]
        self.findings.where = self._conditions(tables)
        tables = filtered(tables, self.findings.where)
        frames = [self._rows(file, table) for file, table in zip(files, tables, strict=True)]
        found = [file for file in files if not isinstance(self._data(file), Classes)]
        named = dict.fromkeys(file.label for file in found if file.label and file.label in self.classes)
        check_class_names(named, self.corpus.names)
        if named and self.from_column:
            self.findings.flags.append(
                f"{listed(named)} became classes by their file names, though other files hold labels."
            )
        return frames

    def _columns(self) -> dict[str, str]:
        """The columns that the settings name, beside the texts and the labels."""
        named = {"group": self.corpus.group, "trees": self.corpus.trees, "time": self.time}
        return {key: name for key, name in named.items() if name}

    def _load(self, file: File) -> Table:
        corpus = self.corpus
        expect = [*each(corpus.text), *corpus.label_columns, *self._columns().values(), *(corpus.where or ())]
        expect += annotated(corpus.label_columns)
        scan = Scan(file.name, corpus, expect, self.findings, only=[*expect, "text", GROUP, ANSWER])
        return collect(
            batches(file.path, scan, read_lines if _is_plain(file) else None), scan, self.allowance
        )

    def _conditions(self, tables: list[Table]) -> Where:
        """A rejected label is false, so it is left out even where the config does not say so."""
        if self.corpus.where is not None:
            return self.corpus.where
        read = annotated(self.corpus.label_columns)
        if read and all(table.has(column) for table in tables for column in read):
            return read
        if not tables or not all(len(match_column(ANSWER, table.columns)) == 1 for table in tables):
            return {}
        answers = pl.concat([table.series(ANSWER) for table in tables])
        labels = [tables[0].series(name).name for name in self.corpus.label_columns if tables[0].has(name)]
        return accepted(answers) if labels and answers.name not in labels else {}

    def _rows(self, file: File, table: Table) -> pl.DataFrame:
        corpus, plain, findings = self.corpus, _is_plain(file), self.findings
        # Tables in a folder are a class each, unless they hold their own labels.
        own = (
            not plain
            and not isinstance(self._data(file), Classes)
            and all(map(table.has, corpus.label_columns))
        )
        texts = ["text"] if plain else each(corpus.text)
        columns = {"text": table.text_series(texts)}
        taken = [table.series(name).name for name in texts]
        if own or not file.label:
            labels = [table.series(name, "label") for name in corpus.label_columns]
            if any(cells.name in taken for cells in labels):
                raise OutdomainError(f"{file.name}: `text` and `label` name the same column. Change one.")
            columns["label"] = cells_of(labels, table.place) if len(labels) > 1 else labels[0]
            self.from_column = True
            taken += [cells.name for cells in labels]
        else:
            self.classes.append(file.label)
        findings.skip("file with no rows", [file.name], not len(table))
        columns |= {key: table.series(name, key) for key, name in self._columns().items()}
        spare = set(table.columns) - {*taken, *(cells.name for cells in columns.values())}
        if corpus.group is None and spare.intersection(match_column(GROUP, table.columns)):
            columns["group"] = table.series(GROUP, "group")
        if "group" in columns:
            findings.group_column = findings.group_column or columns["group"].name
        if "time" in columns:
            findings.time_column = findings.time_column or columns["time"].name
        self.has_spare |= bool(spare or set(table.scan.paths) - set(table.columns))
        if not plain and findings.has_header is None:
            self._note_header(table, spare)
        record, unit = pl.col("record").cast(pl.String), table.scan.unit
        place = pl.lit(f"{file.name}, {unit} ") + pl.col("line").cast(pl.String)
        prefix = f"{file.name}#" if file.label or file.shard else f"{file.part}/" if file.part else ""
        frame = pl.DataFrame({"line": table.lines, "record": table.numbers, **columns})
        return _filled(
            frame.rename({"trees": "tree"}, strict=False).with_columns(
                id=pl.lit(prefix) + record,
                place=place if plain or unit == "record" else place + " (record " + record + ")",
            ),
            label=file.label,
            part=file.part,
        )

    def _note_header(self, table: Table, spare: set[str]) -> None:
        """A saved model finds its columns again by their names, or by their numbers where they have none."""
        named = [name for index, name in enumerate(table.columns) if name != unnamed(index)]

        def spelt(columns: Sequence[str]) -> str | list[str]:
            found = {given: table.series(given).name if table.has(given) else given for given in columns}
            own = [name if name in named and not name.isdecimal() else given for given, name in found.items()]
            return own if len(own) > 1 else own[0]

        self.findings.has_header = bool(named)
        self.findings.text_column = spelt(each(self.corpus.text))
        self.findings.label_column = spelt(self.corpus.label_columns)
        if self.corpus.text == "text" and (
            titles := sorted(name for name in spare if fold(name) in TITLE_NAMES)
        ):
            self.findings.note(f"Column '{titles[0]}' is not read. `text` takes several columns.")

    def _data(self, file: File) -> object:
        return self.corpus.parts[file.part]

    def add_whole(self, files: list[File]) -> None:
        """Take note of files that are read whole, and so have no columns."""
        if column := next(iter([*self._columns().values(), *(self.corpus.where or ())]), None):
            raise OutdomainError(
                f"A folder of texts has no column '{column}'. Remove that setting, or use a table. "
                "The paragraphs of a page are grouped without it."
            )
        self.classes += [file.label for file in files if file.label]


def _is_plain(file: File) -> bool:
    """Whether it has a text on each line, and its name for their class."""
    return file.label is not None and not is_table(file.path)


def drop(frame: pl.DataFrame, findings: Findings, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
    gone = frame.select(unwanted).to_series()
    places = frame["place"].filter(gone)
    findings.skip(reason, places.head(PLACES_KEPT), len(places))
    return frame.filter(~gone) if len(places) else frame


def _filled(frame: pl.DataFrame, **constants: str | None) -> pl.DataFrame:
    return frame.select(
        name if name in frame.columns else pl.lit(constants.get(name), pl.String).alias(name) for name in ROWS
    )
