"""From the files of a corpus to its rows as they were typed: one for each record, line, file or paragraph."""

from dataclasses import dataclass, field

import polars as pl

from outdomain.corpora import pages
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import HTML_SUFFIXES, File
from outdomain.corpora.label_forms import cells_of
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import GROUP, Classes, Corpus
from outdomain.errors import OutdomainError
from outdomain.tables import limits
from outdomain.tables.delimited import read_lines
from outdomain.tables.findings import PLACES_KEPT, Findings
from outdomain.tables.grid import Scan
from outdomain.tables.header import match_column, unnamed
from outdomain.tables.reader import Table, batches, collect, is_table, tidy_texts
from outdomain.tables.text import read_text, suffix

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

    def table(self, file: File) -> pl.DataFrame:
        corpus, plain = self.corpus, file.label is not None and not is_table(file.path)
        label, *more_labels = corpus.label_columns
        chosen = {"label": None if file.label else label, "group": corpus.group}
        chosen |= {"trees": corpus.trees, "time": self.time}
        scan = Scan(
            file.name, corpus, [corpus.text, *(name for name in chosen.values() if name)], self.findings
        )
        if file.label and not plain:
            scan.expect = [*scan.expect, label]
        scan.expect = [*scan.expect, *more_labels]
        frames = batches(file.path, scan, read_lines if plain else None)
        table = collect(frames, scan, self.allowance, [*scan.expect, GROUP])
        # Tables in a folder are a class each, unless they hold their own labels.
        if file.label and not plain and not isinstance(self._data(file), Classes) and table.has(label):
            chosen["label"] = label
        self.from_column |= bool(chosen["label"])
        if file.label and not chosen["label"]:
            self.classes.append(file.label)
        self.findings.skip("file with no rows", [file.name], not len(table))
        texts = table.text_series("text" if plain else corpus.text)
        columns = {key: table.series(name, key) for key, name in chosen.items() if name}
        if "label" in columns and columns["label"].name == table.series(corpus.text).name:
            raise OutdomainError(f"{file.name}: `text` and `label` name the same column. Change one.")
        if "label" in columns and more_labels:
            marks = [table.series(name, "label") for name in corpus.label_columns]
            columns["label"] = cells_of(marks, lambda row: scan.place(table.lines[row]))
        if corpus.group is None and not plain:
            taken = {table.series(corpus.text).name, *(column.name for column in columns.values())}
            if set(match_column(GROUP, table.columns)) - taken:
                columns["group"] = table.series(GROUP, "group")
        if "group" in columns:
            self.findings.group_column = self.findings.group_column or columns["group"].name
        self.has_spare |= len(table.columns) > 1 + len(columns) + len(more_labels)
        if "time" in columns:
            self.findings.time_column = self.findings.time_column or columns["time"].name
        if not plain and self.findings.has_header is None:
            self._note_header(table)
        record = pl.int_range(1, pl.len() + 1).cast(pl.String)
        place = pl.lit(f"{file.name}, {scan.unit} ") + pl.col("line").cast(pl.String)
        prefix = f"{file.name}#" if file.label else f"{file.part}/" if file.part else ""
        frame = pl.DataFrame({"text": texts, "line": table.lines, **columns})
        return _filled(
            frame.rename({"trees": "tree"}, strict=False).with_columns(
                id=pl.lit(prefix) + record,
                place=place if plain or scan.unit == "record" else place + " (record " + record + ")",
            ),
            label=file.label,
            part=file.part,
        )

    def _note_header(self, table: Table) -> None:
        named = [name for index, name in enumerate(table.columns) if name != unnamed(index)]
        text = table.series(self.corpus.text).name
        self.findings.has_header, self.findings.text_column = bool(named), text if text in named else None

    def _data(self, file: File) -> object:
        return getattr(self.corpus.data, file.part) if file.part else self.corpus.data

    def contents(self, files: list[File]) -> list[tuple[File, str]]:
        read = []
        for file in files:
            content = read_text(file.path, self.corpus.encoding, errors="replace")
            self.allowance.spend(file.name, 1, len(content))
            if content.count("\0") + content.count("\ufffd") > max(3, len(content) / 10):
                self.findings.skip("not text in a known encoding", [file.name])
                continue
            if "\ufffd" in content:
                self.findings.note("Some files hold bytes that are not text, which became U+FFFD.")
            read.append((file, content))
        return read

    def whole_files(self, files: list[File]) -> tuple[pl.DataFrame, bool]:
        """A row for each document, or for each paragraph if they are pages."""
        if column := self.corpus.group or self.corpus.trees or self.time:
            raise OutdomainError(
                f"A folder of texts has no column '{column}'. Remove that setting, or use a table. "
                "The paragraphs of a page are grouped without it."
            )
        contents = self.contents(files)
        self.classes += [file.label for file in files if file.label]
        html = [suffix(file.path) in HTML_SUFFIXES or pages.is_html(text) for file, text in contents]
        as_pages = self.corpus.pages
        if as_pages is None:
            # One answer for the whole corpus: cleaning some classes and not others would give them away.
            raw = sum(markup or pages.is_dump(text) for markup, (_, text) in zip(html, contents, strict=True))
            as_pages = 2 * raw > len(contents)
        rows: list[tuple[str | None, ...]] = []
        for markup, (file, content) in zip(html, contents, strict=True):
            if not as_pages:
                text = pages.visible_text(content) if markup else content
                rows.append((file.name, text, file.label, None, file.part, file.name, None, None, None))
                continue
            kept, dropped = pages.paragraphs(content, markup)
            for reason, count in dropped.items():
                self.findings.skip(reason, [file.name], count)
            self.findings.skip("page with no paragraph", [file.name], not kept)
            self.allowance.spend(file.name, len(kept), 0)
            rows += [
                (
                    f"{file.name}#{n}",
                    text,
                    file.label,
                    None,
                    file.part,
                    f"{file.name}, paragraph {n}",
                    None,
                    file.name,
                    None,
                )
                for n, text in enumerate(kept, 1)
            ]
        frame = pl.DataFrame(rows, schema=ROWS, orient="row")
        return frame.with_columns(text=tidy_texts(frame["text"], frame["place"].__getitem__)), as_pages


def drop(frame: pl.DataFrame, findings: Findings, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
    gone = frame.select(unwanted).to_series()
    places = frame["place"].filter(gone)
    findings.skip(reason, places.head(PLACES_KEPT), len(places))
    return frame.filter(~gone) if len(places) else frame


def _filled(frame: pl.DataFrame, **constants: str | None) -> pl.DataFrame:
    return frame.select(
        name if name in frame.columns else pl.lit(constants.get(name), pl.String).alias(name) for name in ROWS
    )
