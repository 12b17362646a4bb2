"""Labels: merging the spellings of one, and catching a column that cannot be a corpus's classes."""

import json
import re
from collections import Counter

import polars as pl

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.label_forms import Form, label_sets, recognise
from outdomain.corpora.label_sets import flat, renamed
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.files import shown
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

MOST_CLASSES = 2_000
_WHOLE = re.compile(r"-?\d+(\.0)?")
_JOINED = re.compile(r"\s*[,;|#+&/\n]\s*")
SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!")


def count_values(values: pl.Series) -> dict[str, int]:
    counted = values.drop_nulls().to_frame("value").group_by("value", maintain_order=True).len()
    return dict(counted.iter_rows())


def merge_spellings(
    values: pl.Series, trusted: pl.Series | None = None
) -> tuple[pl.Series, dict[str, list[str]]]:
    """Give values that differ only in case, spacing or a full stop their commonest spelling.

    Only those in `trusted` have a vote, so that test labels do not decide what a class is called.
    """
    counts = count_values(values)
    preferred = counts if trusted is None else count_values(trusted)
    spellings: dict[str, list[str]] = {}
    keys = {value: fold(value) for value in counts}
    # A data frame writes whole numbers as 1.0 once their column has a gap.
    whole = all(_WHOLE.fullmatch(key) for key in keys.values())
    for value, key in keys.items():
        key = key.removesuffix(".0") if whole else re.sub(r"(?<=[^\W\d])\.$", "", key)
        spellings.setdefault(key, []).append(value)
    chosen: dict[str, str] = {}
    merged = {}
    for alike in spellings.values():
        best = max(alike, key=lambda value: (preferred.get(value, 0), value == value.strip(" .")))
        best = " ".join(shown(best).split())
        if others := [value for value in alike if value != best]:
            chosen |= dict.fromkeys(others, best)
            if len(alike) > 1:
                merged[best] = others
    return values.replace(chosen) if chosen else values, merged


def totals_row() -> pl.Expr:
    """The last row of a part, if it says Total and its label is like no other."""
    total = pl.col("text", "label").str.contains(r"\A(?i:(?:grand )?totals?|sum):?\z")
    return pl.any_horizontal(total) & pl.col("part").is_last_distinct() & pl.col("label").is_unique()


def check_count(labels: pl.Series, column: str) -> None:
    """Refuse ids, and more classes than the limit. This is quick, however many there are."""
    rows, classes = len(labels), labels.n_unique()
    if rows >= 20 and classes > 0.9 * rows:
        raise OutdomainError(
            f"{column} looks like ids or free text, not classes: it has {classes:,} values in {rows:,} rows. "
            "Set `label` to the column that holds the classes."
        )
    if classes > MOST_CLASSES:
        raise OutdomainError(
            f"{column} has {classes:,} classes, over the limit of {MOST_CLASSES:,}. Merge the rare ones."
        )


def single_class(label: str) -> str:
    return f"there is a single class, {listed([label])}. Check `label`, or add rows of another class."


def _several(cells: pl.Series, places: pl.Series, form: Form) -> OutdomainError:
    row = label_sets(cells, form, places.__getitem__).list.len().arg_max() or 0
    return OutdomainError(
        f"{places[row]} has several labels, {listed([cells[row]])}. Set `multi_label: {json.dumps(form)}` to "
        "learn each of them, or `multi_label: false` to take each different cell as one class."
    )


def read_labels(frame: pl.DataFrame, corpus: Corpus, column: str, findings: CorpusFindings) -> pl.Series:
    """The rows' labels, from their cells. `column` names these in a message."""
    labels, places = frame["label"], frame["place"]
    if findings.multi_label:
        labels = label_sets(labels, corpus.multi_label or True, places.__getitem__)
        if not (labels.list.len() > 1).any() and isinstance(form := recognise(frame["label"]), str):
            raise _several(frame["label"], places, form)
        for (part,), own in frame.with_columns(label=labels).group_by("part", maintain_order=True):
            if flat(own["label"]).is_empty():
                raise OutdomainError(f"{column} has no label in any {part or 'of its'} rows. Check `label`.")
    elif corpus.multi_label is None and (form := recognise(labels)):
        raise _several(labels, places, form)
    every = flat(labels)
    check_count(every, column)
    spelt, findings.merged = merge_spellings(every, flat(labels.filter(frame["part"].ne_missing("test"))))
    _flag_slips(spelt, findings, may_be_joined=corpus.multi_label is not False)
    respelt = pl.DataFrame({"old": every, "new": spelt}).filter(pl.col("old") != pl.col("new")).unique()
    return renamed(labels, dict(respelt.rows())) if len(respelt) else labels


def _flag_slips(labels: pl.Series, findings: CorpusFindings, may_be_joined: bool) -> None:
    counts = Counter(count_values(labels))
    if len(counts) == 1:
        findings.flags.append(single_class(labels[0]))
    folded = {fold(label) for label in counts}
    parts = {label: _JOINED.split(fold(label)) for label in counts}
    uses = Counter(name for label, names in parts.items() if re.search("[,;|#]", label) for name in names)
    known = folded | {name for name, count in uses.items() if count > 1}
    joined = [label for label, names in parts.items() if len(names) > 1 and not known.isdisjoint(names)]
    doubts = {
        "seem to be multi-label cells, and each was taken as a class of its own": joined * may_be_joined,
        "differ only in punctuation or in how a number is written, and were kept apart": _alike(counts),
    }
    if len(labels) >= 20:
        doubts["have one row each"] = [label for label, count in counts.items() if count == 1]
    elif len(counts) == len(labels) > 4:
        doubts["are all different, and look like ids"] = list(counts)
    findings.flags += [f"labels {listed(found)} {doubt}." for doubt, found in doubts.items() if found]


def _alike(counts: Counter[str]) -> list[str]:
    def bare(label: str) -> str:
        text = re.sub(r"(?<=\d)\.0+$", "", fold(label))
        return re.sub(r"(?<=\D)[\s._-]+|\.$", "", text)

    shapes = Counter(map(bare, counts))
    return sorted((label for label in counts if shapes[bare(label)] > 1), key=bare)
