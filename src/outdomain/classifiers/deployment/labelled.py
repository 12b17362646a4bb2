"""A labelled file, read for a saved model: its labels are matched to the model's classes as in training."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.classifiers.card import Card
from outdomain.classifiers.deployment import sheet
from outdomain.classifiers.deployment.inputs import surveyed, trees_column
from outdomain.classifiers.deployment.survey import Survey, as_in_training
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.label_forms import blank_means_none, cells_of, label_sets, parted
from outdomain.corpora.label_sets import flat, renamed
from outdomain.corpora.labels import SPREADSHEET_ERRORS, merge_spellings
from outdomain.corpora.settings import GROUP, Corpus
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables import limits
from outdomain.tables.findings import listed
from outdomain.tables.header import find_column, match_column
from outdomain.tables.reader import Table, collect
from outdomain.tables.settings import Where, each
from outdomain.tables.where import ANSWER, accepted, annotated, filtered

_HIDDEN = ("-1", "-1.0")  # how datasets mark a row with no label


@dataclass
class Labelled:
    name: str
    rows: pl.DataFrame  # text, tree, label, group and place; of a sheet, also what each row stands for
    text_columns: list[str]
    label_columns: list[str]
    group_column: str | None
    notes: list[str]
    unlabelled: int = 0
    empty: int = 0


def _matched(labels: pl.Series, classes: list[str]) -> pl.Series:
    own = pl.Series(classes, dtype=pl.String)
    found = flat(labels).unique(maintain_order=True)
    spelt = merge_spellings(pl.concat([own, found]), own)[0][len(own) :]
    return renamed(labels, {old: new for old, new in zip(found, spelt, strict=True) if old not in classes})


def _label_columns(table: Table, card: Card, found: Survey) -> list[str]:
    """The model's own, else `label`: whichever the file has, and has filled."""
    own = [as_in_training(name, found.columns) for name in each(card.label_column)]
    tried = [[*filter(None, own)]] * all(own) + [["label"]] * table.has("label")
    filled = (names for names in tried if any(table.series(n).str.contains(r"\S").any() for n in names))
    return next(filled, tried[0] if tried else card.label_names)


def _group_column(card: Card, found: Survey, taken: list[str]) -> str | None:
    names = (name for name in (card.group_column, GROUP) if name and not name.isdecimal())
    return next(
        (own for name in names for own in match_column(name, found.columns) if own not in taken), None
    )


def _chosen(table: Table, conditions: Where, taken: list[str]) -> Table:
    """The rows that training would have taken, as far as the file has the columns that chose them."""
    where = {column: values for column, values in conditions.items() if table.has(column)}
    if not where and len(answer := match_column(ANSWER, table.columns)) == 1 and answer[0] not in taken:
        where = accepted(table.series(ANSWER))
    return filtered([table], where)[0]


def _labels(card: Card, table: Table, columns: list[pl.Series], is_sheet: bool) -> pl.Series:
    """A cell for each row, which is null where nobody has labelled it."""
    if len(columns) > 1 and not card.multi_label:
        raise OutdomainError("This model gives one label a row, so `label` must name one column.")
    cells = (cells_of(columns, table.place) if len(columns) > 1 else columns[0]).str.strip_chars()
    missing = [name for name in SPREADSHEET_ERRORS if name not in card.classes]
    if set(_HIDDEN).isdisjoint(card.classes):
        missing += _HIDDEN
    # Among rows with several labels a blank means none, but in a sheet it has yet to be filled.
    is_set = card.multi_label and len(columns) == 1 and not is_sheet and (cells != "").any()
    return cells.set(cells.is_in(missing if is_set and blank_means_none(cells) else ["", *missing]), None)


def _from_folder(folder: Path, card: Card, text: Any, label: Any, options: Mapping[str, Any]) -> Labelled:
    given = {
        "text": text,
        "label": label,
        "encoding": options.get("encoding") or card.reading.get("encoding"),
    }
    corpus = Corpus.model_validate({"data": folder} | {key: value for key, value in given.items() if value})
    rows, findings = read_corpus(corpus)
    if card.multi_label:
        rows = rows.with_columns(pl.concat_list("label"))
    rows = rows.with_columns(_matched(rows["label"], card.classes))
    return Labelled(shown(folder.resolve().name), rows, each(text), each(label), None, findings.lines())


def read_labelled(
    card: Card,
    data: Any,
    labels: Any,
    text: Any,
    label: Any,
    group: str | bool | None,
    trees: str | None,
    options: Mapping[str, Any],
) -> Labelled:
    is_path = isinstance(data, str | PathLike) and len(str(data)) < 1000
    if is_path and labels is None and Path(data).expanduser().is_dir():
        return _from_folder(Path(data).expanduser(), card, text, label, options)
    label = label if labels is None else "label"
    wanted = [*(each(label) or card.label_names), *each(group if isinstance(group, str) else None)]
    # A dotted path is a column only if it is asked for.
    conditions = annotated(wanted) | card.where
    paths = [name for name in (*conditions, card.group_column or "") if "." in name]
    found = surveyed(data, card, text, options, [*wanted, *paths], labels)
    scan, frames = found.start()
    table = collect(frames, scan, limits.Allowance())
    if not (is_sheet := table.has(sheet.STANDS_FOR) and sheet.is_sheet(table.series(sheet.STANDS_FOR))):
        table = _chosen(table, conditions, [*wanted, *found.text])
    columns = [table.series(name, "label") for name in each(label) or _label_columns(table, card, found)]
    names = [column.name for column in columns]
    if set(names) & set(found.text):
        raise OutdomainError(f"{found.name}: `text` and `label` name the same column. Change one.")
    if group is None:
        group = _group_column(card, found, [*names, *found.text])
    group = find_column(str(group), table.columns, found.name, "group") if group else None

    def optional(name: str | None) -> pl.Series:
        cells = table.series(name) if name else pl.Series(dtype=pl.String).clear(len(table))
        return cells.str.strip_chars().replace("", None)

    rows = pl.DataFrame(
        {
            "text": found.texts(table.frame),
            "tree": optional(trees_column(found, card, trees)),
            "label": _labels(card, table, columns, is_sheet),
            "group": merge_spellings(optional(group))[0],
            "place": pl.Series(table.places, dtype=pl.String),
        }
        | ({sheet.STANDS_FOR: optional(sheet.STANDS_FOR)} if is_sheet else {})
    ).drop_nulls("label")
    unlabelled, empty = len(table) - len(rows), int((rows["text"] == "").sum())
    if (rows := rows.filter(pl.col("text") != "")).is_empty():
        raise OutdomainError(
            f"{found.name} has no row with both a text and a label in {listed(names)}. Fill that in, or set "
            "`label` to the column that holds the labels. For a file with none, use `outdomain check`."
        )
    own = rows["label"]
    if card.multi_label:
        own = parted(label_sets(own, card.multi_label, rows["place"].__getitem__), card.classes)
    rows = rows.with_columns(label=_matched(own, card.classes))
    return Labelled(found.name, rows, found.text, names, group, scan.findings.lines(), unlabelled, empty)
