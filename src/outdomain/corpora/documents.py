"""From a corpus's files to its documents: rows of text and label, in file order, duplicates included."""

from collections import Counter
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import polars as pl

from outdomain import runtime
from outdomain.corpora import pages
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.folders import File, list_files
from outdomain.corpora.label_forms import blank_means_none
from outdomain.corpora.label_sets import classes_of, flat
from outdomain.corpora.label_types import typed
from outdomain.corpora.labels import (
    SPREADSHEET_ERRORS,
    count_values,
    read_labels,
    single_class,
    totals_row,
)
from outdomain.corpora.masking import mask
from outdomain.corpora.origins import read_groups, read_times
from outdomain.corpora.placeholders import without_placeholders
from outdomain.corpora.propose import Proposal, propose
from outdomain.corpora.rows import ROWS, RowReader, drop
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import Corpus
from outdomain.corpora.whole_files import read_whole_files
from outdomain.errors import OutdomainError
from outdomain.tables import parquet
from outdomain.tables.findings import listed
from outdomain.tables.settings import Reading
from outdomain.tables.text import fold


def _usable(frame: pl.DataFrame, classes: list[str], findings: CorpusFindings) -> pl.DataFrame:
    """The rows that have a text and a label. A class that has none is not lost in silence."""
    error = pl.col("text", "label").is_in(SPREADSHEET_ERRORS)
    lost = frame["label"].filter(frame["text"].is_in(["", *SPREADSHEET_ERRORS])).drop_nulls()
    lost = lost.clear() if findings.multi_label else lost  # a cell is then no class
    frame = drop(frame, findings, pl.col("text") == "", "empty text")
    frame = drop(frame, findings, pl.col("label").is_null(), "unlabelled")
    frame = drop(frame, findings, pl.any_horizontal(error), "spreadsheet error")
    frame = drop(frame, findings, totals_row(), "row of totals")
    check = dict.fromkeys(
        [*(name for name in classes if name not in findings.placeholders), *lost.unique(maintain_order=True)]
    )
    kept = {*map(fold, frame["label"].unique()), *map(fold, SPREADSHEET_ERRORS)} if check else set()
    if gone := [label for label in check if fold(label) not in kept]:
        findings.flags.append(f"no text is left under {listed(gone)}, so no model can predict it.")
    return frame


def _with_empty_sets(frame: pl.DataFrame) -> pl.DataFrame:
    """A blank is a row with no label, unless another file labels its text, as another annotator's does."""
    if not frame["label"].has_nulls():
        return frame
    file, labelled = pl.col("id").str.extract("(.*)#"), pl.col("label").is_not_null().any()
    unread = labelled.over("part", "text") & ~labelled.over("part", "text", file)
    return frame.with_columns(pl.when(~unread).then(pl.col("label").fill_null("[]")))


def _without_copies(frame: pl.DataFrame, findings: CorpusFindings) -> pl.DataFrame:
    """Join mirror pages into one group, then drop the paragraphs that a class already has."""
    frame = frame.with_columns(key=pages.likeness(pl.col("text")))
    groups = pages.mirror_groups(frame["group"].to_list(), frame["key"].to_list())
    if mirrors := {page: first for page, first in groups.items() if page != first}:
        findings.note(f"{len(mirrors):,} pages mirror another page, and share its group.")
        frame = frame.with_columns(pl.col("group").replace(mirrors))
    copy = ~pl.struct("part", "label", "key").is_first_distinct()
    return drop(frame, findings, copy, "copy of another paragraph but for digits and case").drop("key")


def _blank_as_null(name: str) -> pl.Expr:
    return pl.when(pl.col(name).str.contains(r"\S")).then(name)


def text_ids(texts: list[str], trees: list[str | None]) -> list[str]:
    keys = (text if tree is None else f"{text}\0{tree}" for text, tree in zip(texts, trees, strict=True))
    return [blake2b(key.encode(), digest_size=12).hexdigest() for key in keys]


def _other_columns(corpus: Corpus, files: list[File]) -> Proposal | None:
    """What the first labelled table seems to hold. A fault in it is for the real reading to report."""
    for file in (file for file in files if file.label is None and not file.whole):
        with suppress(OutdomainError):
            return propose(file.path, corpus, corpus.text, corpus.label)
    return None


def read_corpus(corpus: Corpus) -> tuple[pl.DataFrame, CorpusFindings]:
    """A corpus's documents, in the schema `DOCUMENTS`, and what was found on the way."""
    findings = CorpusFindings()
    findings.given_trees = corpus.trees
    findings.multi_label = corpus.label_separator
    files = list_files(corpus, findings)
    names, reader = corpus.names, RowReader(corpus, findings)
    if corpus.pages and not any(file.whole for file in files):
        raise OutdomainError(f"{names}: `pages` needs a folder for each class, with a file for each page.")

    if corpus.time is True and (proposal := _other_columns(corpus, files)):
        reader.time = proposal.time
    elif isinstance(corpus.time, str):
        reader.time = corpus.time
    frames, ways, as_pages = reader.tables([file for file in files if not file.whole]), [], False
    if frames:
        ways.append("a table" if reader.from_column else "a file for each class, with a text in each row")
    if whole := [file for file in files if file.whole]:
        reader.add_whole(whole)
        frame, as_pages = read_whole_files(whole, corpus.encoding, corpus.pages, findings, reader.allowance)
        frames.append(frame)
        ways.append(
            "raw pages, cleaned into paragraphs and masked (`pages: false` keeps each file whole)"
            if as_pages
            else "documents, each file one text (`pages: true` cleans them as web pages)"
        )
    findings.how = f"Read as {' and as '.join(ways)}."
    frame = pl.concat([ROWS.to_frame(), *frames]).with_columns(
        map(_blank_as_null, ("label", "group", "tree"))
    )
    if corpus.multi_label is not False and isinstance(corpus.label, str):
        frame = frame.with_columns(pl.col("label").replace("[]", None))  # as in JSON, where it is a blank
    frame = without_placeholders(frame, findings)
    if corpus.multi_label and isinstance(corpus.label, str) and blank_means_none(frame["label"]):
        frame = _with_empty_sets(frame)
    frame = _usable(frame, reader.classes, findings)
    for part in ["train"] if findings.unlabelled_test else corpus.parts:
        if not frame["part"].eq_missing(part).any():
            why = " ".join(findings.lines()) or "There is nothing below the header."
            raise OutdomainError(f"{names}: {part or 'the data'} has no row with a text and a label. {why}")

    column = f"Column {listed(corpus.label_columns)} of {names}" if reader.from_column else names
    if not reader.from_column and len(files) >= 20 and not whole and frame.height < 2 * len(files):
        raise OutdomainError(
            f"{names} has a text in each file, but no classes. Make a subfolder for each class."
        )
    labels = read_labels(frame, corpus, column, findings)
    paged = pl.col("page").is_not_null()
    frame = frame.with_columns(
        label=labels,
        group=pl.coalesce("page", read_groups(frame, corpus, findings)),
        time=read_times(frame, corpus, findings),
    )
    if reader.has_spare and not findings.group_column and (proposal := _other_columns(corpus, files)):
        findings.likely_groups = proposal.likely_groups
    findings.settings = Reading.model_validate(corpus.model_dump(include=set(Reading.model_fields)))
    findings.rows, findings.pages, findings.masked = frame.height, as_pages, as_pages or corpus.mask
    findings.characters = int(frame["text"].str.len_chars().cast(pl.Int64).sum())
    findings.labels = dict(Counter(count_values(flat(labels))).most_common())
    findings.label_type = corpus.label_type
    typed(findings.labels, corpus.label_type)  # refuses labels of another type
    if findings.masked:
        frame = frame.with_columns(mask(pl.col("text")), mask(pl.col("tree")))
    if as_pages:
        frame = pl.concat([frame.filter(~paged), _without_copies(frame.filter(paged), findings)])
    ids = pl.Series(text_ids(frame["text"].to_list(), frame["tree"].to_list()), dtype=pl.String)
    return frame.with_columns(text_id=ids).select(DOCUMENTS.names()), findings


def check_classes(documents: pl.DataFrame, corpus: Corpus, findings: CorpusFindings) -> None:
    """Refuse a corpus that can be read, but not learned from."""
    if len(classes := classes_of(documents["label"])) == 1:
        why = [f"{corpus.names}: {single_class(classes[0])}"]
        raise OutdomainError(
            " ".join(why + [line for line in findings.lines() if "single class" not in line])
        )


def write_documents(corpus: Corpus, path: Path | str) -> CorpusFindings:
    """Write the documents as parquet, with the findings as JSON under the metadata key `reading`."""
    frame, findings = read_corpus(corpus)
    check_classes(frame, corpus, findings)
    schema = pl.Schema(DOCUMENTS | {"label": frame["label"].dtype})
    parquet.write(frame, path, schema, {"reading": findings.model_dump_json()})
    for line in findings.lines():
        runtime.tell(line)
    return findings
