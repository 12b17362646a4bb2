"""From a corpus's files to its documents: rows of text and label, in file order, duplicates included."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

import polars as pl

from outdomain import runtime
from outdomain.corpora import pages
from outdomain.corpora.dates import read_dates
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import HTML_SUFFIXES, File, class_files, data_files, list_files, tables_beside
from outdomain.corpora.labels import (
    SPREADSHEET_ERRORS,
    check_count,
    check_labels,
    count_values,
    merge_spellings,
    single_class,
    totals_row,
)
from outdomain.corpora.masking import mask
from outdomain.corpora.propose import Proposal, propose
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import GROUP, Classes, Corpus, Parts
from outdomain.downloads import locate
from outdomain.errors import OutdomainError
from outdomain.settings import Download
from outdomain.tables import limits, parquet
from outdomain.tables.delimited import read_lines
from outdomain.tables.findings import PLACES_KEPT, Findings, listed
from outdomain.tables.grid import Scan
from outdomain.tables.header import match_column, text_column, unnamed
from outdomain.tables.reader import Table, batches, collect, is_table, read_table, tidy_texts
from outdomain.tables.settings import Reading
from outdomain.tables.text import fold, read_text, shown, suffix

_ROWS = pl.Schema(
    {name: dtype for name, dtype in DOCUMENTS.items() if name not in ("text_id", "time")}
    | {"page": pl.String, "time": pl.String}
)


@dataclass
class _Reader:
    corpus: Corpus
    findings: CorpusFindings = field(default_factory=CorpusFindings)
    allowance: limits.Allowance = field(default_factory=limits.Allowance)
    time: str | None = None  # the column of dates
    from_column: bool = False  # whether labels came from a column
    has_spare: bool = False  # whether a table has columns that are not read
    classes: list[str] = field(default_factory=list)  # that files and folders are named for

    def table(self, file: File) -> pl.DataFrame:
        corpus, plain = self.corpus, file.label is not None and not is_table(file.path)
        chosen = {"label": None if file.label else corpus.label, "group": corpus.group}
        chosen |= {"trees": corpus.trees, "time": self.time}
        scan = Scan(
            file.name, corpus, [corpus.text, *(name for name in chosen.values() if name)], self.findings
        )
        if file.label and not plain:
            scan.expect = [*scan.expect, corpus.label]
        frames = batches(file.path, scan, read_lines if plain else None)
        table = collect(frames, scan, self.allowance, [*scan.expect, GROUP])
        # Tables in a folder are a class each, unless they hold their own labels.
        if file.label and not plain and not isinstance(self._data(file), Classes) and table.has(corpus.label):
            chosen["label"] = corpus.label
        self.from_column |= bool(chosen["label"])
        if file.label and not chosen["label"]:
            self.classes.append(file.label)
        self.findings.skip("file with no rows", [file.name], not len(table))
        texts = table.text_series("text" if plain else corpus.text)
        columns = {key: table.series(name, key) for key, name in chosen.items() if name}
        if "label" in columns and columns["label"].name == table.series(corpus.text).name:
            raise OutdomainError(f"{file.name}: `text` and `label` name the same column. Change one.")
        if corpus.group is None and not plain:
            taken = {table.series(corpus.text).name, *(column.name for column in columns.values())}
            if set(match_column(GROUP, table.columns)) - taken:
                columns["group"] = table.series(GROUP, "group")
        if "group" in columns:
            self.findings.group_column = self.findings.group_column or columns["group"].name
        self.has_spare |= len(table.columns) > 1 + len(columns)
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
        frame = pl.DataFrame(rows, schema=_ROWS, orient="row")
        return frame.with_columns(text=tidy_texts(frame["text"], frame["place"].__getitem__)), as_pages

    def drop(self, frame: pl.DataFrame, unwanted: pl.Expr, reason: str) -> pl.DataFrame:
        gone = frame.select(unwanted).to_series()
        places = frame["place"].filter(gone)
        self.findings.skip(reason, places.head(PLACES_KEPT), len(places))
        return frame.filter(~gone) if len(places) else frame

    def usable(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The rows that have a text and a label. A class that has none is not lost in silence."""
        error = pl.col("text", "label").is_in(SPREADSHEET_ERRORS)
        lost = frame["label"].filter(frame["text"].is_in(["", *SPREADSHEET_ERRORS])).drop_nulls()
        frame = self.drop(frame, pl.col("text") == "", "empty text")
        frame = self.drop(frame, pl.col("label").is_null(), "unlabelled")
        frame = self.drop(frame, pl.any_horizontal(error), "spreadsheet error")
        frame = self.drop(frame, totals_row(), "row of totals")
        check = dict.fromkeys([*self.classes, *lost.unique(maintain_order=True)])
        kept = {*map(fold, frame["label"].unique()), *map(fold, SPREADSHEET_ERRORS)} if check else set()
        if gone := [label for label in check if fold(label) not in kept]:
            self.findings.flags.append(f"no text is left under {listed(gone)}, so no model can predict it.")
        return frame

    def groups(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's group. A column that the config does not name must tell some rows apart to count."""
        findings, named = self.findings, bool(self.corpus.group)
        if not (column := findings.group_column):
            return frame["group"]
        groups = merge_spellings(frame["group"])[0]
        if not named and (values := groups.drop_nulls().n_unique()) < 2:
            findings.group_column = None
            findings.note(
                f"Column '{column}' {'has one value' if values else 'is empty'}, so it is not used."
            )
            return groups.clear(len(groups))
        if groups.null_count() == len(groups):
            raise OutdomainError(f"{_names(self.corpus)}: column '{column}' is empty. Check `group`.")
        if loose := groups.null_count():
            findings.flags.append(f"{loose:,} rows have no group, and are taken as independent.")
        return groups

    def times(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's date. A column that the config does not name is passed over if it cannot be read."""
        findings, nothing = self.findings, pl.Series(dtype=pl.Datetime("us")).clear(len(frame))
        if not (column := findings.time_column):
            return nothing
        try:
            times = read_dates(frame["time"], frame["place"], self.corpus.date_order)
            if times.null_count() == len(times):
                raise OutdomainError(f"{_names(self.corpus)}: column '{column}' is empty. Check `time`.")
        except OutdomainError as error:
            if self.corpus.time is not True:
                raise
            findings.time_column = None
            findings.flags.append(f"the file's own order is taken for that of time, since {error}")
            return nothing
        if self.corpus.time is True:
            findings.note(
                f"Rows are ordered by the dates in '{column}'. `time: false` keeps the file's order."
            )
        if undated := times.null_count():
            findings.flags.append(f"{undated:,} rows have no date, so a split by time leaves them out.")
        return times

    def without_copies(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Join mirror pages into one group, then drop the paragraphs that a class already has."""
        frame = frame.with_columns(key=pages.likeness(pl.col("text")))
        groups = pages.mirror_groups(frame["group"].to_list(), frame["key"].to_list())
        if mirrors := {page: first for page, first in groups.items() if page != first}:
            self.findings.note(f"{len(mirrors):,} pages mirror another page, and share its group.")
            frame = frame.with_columns(pl.col("group").replace(mirrors))
        copy = ~pl.struct("part", "label", "key").is_first_distinct()
        return self.drop(frame, copy, "copy of another paragraph but for digits and case").drop("key")


def _filled(frame: pl.DataFrame, **constants: str | None) -> pl.DataFrame:
    return frame.select(
        name if name in frame.columns else pl.lit(constants.get(name), pl.String).alias(name)
        for name in _ROWS
    )


def _blank_as_null(name: str) -> pl.Expr:
    return pl.when(pl.col(name).str.contains(r"\S")).then(name)


def text_ids(texts: list[str], trees: list[str | None]) -> list[str]:
    keys = (text if tree is None else f"{text}\0{tree}" for text, tree in zip(texts, trees, strict=True))
    return [blake2b(key.encode(), digest_size=12).hexdigest() for key in keys]


def _names(corpus: Corpus) -> str:
    names = (
        source.name if isinstance(source, Path) else source.url.rpartition("/")[2]
        for source in corpus.sources()
    )
    return ", ".join(dict.fromkeys(map(shown, names)))


def _other_columns(corpus: Corpus, files: list[File]) -> Proposal | None:
    """What the first labelled table seems to hold. A fault in it is for the real reading to report."""
    for file in (file for file in files if file.label is None and not file.whole):
        with suppress(OutdomainError):
            return propose(file.path, corpus, corpus.text, corpus.label)
    return None


def read_corpus(corpus: Corpus) -> tuple[pl.DataFrame, CorpusFindings]:
    """A corpus's documents, in the schema `DOCUMENTS`, and what was found on the way."""
    data, findings = corpus.data, CorpusFindings()
    findings.given_text, findings.given_trees = corpus.text, corpus.trees
    parts = (
        {"train": data.train, "dev": data.dev, "test": data.test} if isinstance(data, Parts) else {None: data}
    )
    files = [file for part, source in parts.items() if source for file in list_files(source, part, findings)]
    if isinstance(data, Parts) and (beside := tables_beside(data)):
        findings.skip("table beside the parts", beside, len(beside))
    names, reader = _names(corpus), _Reader(corpus, findings)
    if corpus.pages and not any(file.whole for file in files):
        raise OutdomainError(f"{names}: `pages` needs a folder for each class, with a file for each page.")

    if corpus.time is True and (proposal := _other_columns(corpus, files)):
        reader.time = proposal.time
    elif isinstance(corpus.time, str):
        reader.time = corpus.time
    frames, ways, as_pages = [reader.table(file) for file in files if not file.whole], [], False
    if frames:
        ways.append("a table" if reader.from_column else "a file for each class, with a text in each row")
    if whole := [file for file in files if file.whole]:
        frame, as_pages = reader.whole_files(whole)
        frames.append(frame)
        ways.append(
            "raw pages, cleaned into paragraphs and masked (`pages: false` keeps each file whole)"
            if as_pages
            else "documents, each file one text (`pages: true` cleans them as web pages)"
        )
    findings.how = f"Read as {' and as '.join(ways)}."
    frame = pl.concat([_ROWS.to_frame(), *frames]).with_columns(
        map(_blank_as_null, ("label", "group", "tree"))
    )
    frame = reader.usable(frame)
    for part, source in parts.items():
        if source and not frame["part"].eq_missing(part).any():
            why = " ".join(findings.lines()) or "There is nothing below the header."
            raise OutdomainError(f"{names}: {part or 'the data'} has no row with a text and a label. {why}")

    column = f"Column '{corpus.label}' of {names}" if reader.from_column else names
    if not reader.from_column and len(files) >= 20 and not whole and frame.height < 2 * len(files):
        raise OutdomainError(
            f"{names} has a text in each file, but no classes. Make a subfolder for each class."
        )
    check_count(frame["label"], column)
    trusted = frame["label"].filter(frame["part"].ne_missing("test"))
    labels, findings.merged = merge_spellings(frame["label"], trusted)
    check_labels(labels, frame["place"], findings)
    paged = pl.col("page").is_not_null()
    frame = frame.with_columns(
        label=labels, group=pl.coalesce("page", reader.groups(frame)), time=reader.times(frame)
    )
    if reader.has_spare and not findings.group_column and (proposal := _other_columns(corpus, files)):
        findings.likely_groups = proposal.likely_groups
    findings.settings = Reading.model_validate(corpus.model_dump(include=set(Reading.model_fields)))
    findings.rows, findings.pages, findings.masked = frame.height, as_pages, as_pages or corpus.mask
    findings.characters = int(frame["text"].str.len_chars().cast(pl.Int64).sum())
    findings.labels = dict(Counter(count_values(labels)).most_common())
    if findings.masked:
        frame = frame.with_columns(mask(pl.col("text")), mask(pl.col("tree")))
    if as_pages:
        frame = pl.concat([frame.filter(~paged), reader.without_copies(frame.filter(paged))])
    ids = pl.Series(text_ids(frame["text"].to_list(), frame["tree"].to_list()), dtype=pl.String)
    return frame.with_columns(text_id=ids).select(DOCUMENTS.names()), findings


def check_classes(documents: pl.DataFrame, corpus: Corpus, findings: CorpusFindings) -> None:
    """Refuse a corpus that can be read, but not learned from."""
    if documents["label"].n_unique() == 1:
        why = [f"{_names(corpus)}: {single_class(documents['label'][0])}"]
        raise OutdomainError(
            " ".join(why + [line for line in findings.lines() if "single class" not in line])
        )


def write_documents(corpus: Corpus, path: Path | str) -> CorpusFindings:
    """Write the documents as parquet, with the findings as JSON under the metadata key `reading`."""
    frame, findings = read_corpus(corpus)
    check_classes(frame, corpus, findings)
    parquet.write(frame, path, DOCUMENTS, {"reading": findings.model_dump_json()})
    for line in findings.lines():
        runtime.tell(line)
    return findings


def read_folder(folder: Path, encoding: str | None = None) -> tuple[pl.DataFrame, Findings]:
    """The `id` and `text` of each unlabelled document in a folder, or of each paragraph if they are pages."""
    reader = _Reader(Corpus.model_construct(data=folder, encoding=encoding))
    files = class_files(folder, shown(folder.resolve().name), None, "", reader.findings)
    tabular = [file.name for file in files if not file.whole]
    reader.findings.skip("a table, which is read only when it is named", tabular, len(tabular))
    if len(tabular) == len(files):
        raise OutdomainError(f"{folder} holds no text files. Put a text in each file, or name a table.")
    frame, as_pages = reader.whole_files([file for file in files if file.whole])
    return frame.select("id", mask(pl.col("text")) if as_pages else "text"), reader.findings


def read_texts(source: Path | Download, text: str = "text", reading: Reading | None = None) -> list[str]:
    """Unlabelled text: a table's column, a file's lines or a folder's files. Empty texts are left out."""
    path = locate(source)
    if not path.is_dir():
        table = read_table(path, reading, [text])
        return list(filter(None, table.texts(text_column(text, table.columns))))
    files = data_files(path, Findings())
    texts = [row for file in files if is_table(file) for row in read_texts(file, text, reading)]
    if not texts or not all(map(is_table, files)):
        texts += filter(None, read_folder(path, reading.encoding if reading else None)[0]["text"])
    return texts
