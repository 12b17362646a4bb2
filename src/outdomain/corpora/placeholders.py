"""Labels that stand for "no label", and the test part that has nothing else."""

import polars as pl

from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.rows import drop
from outdomain.tables.findings import listed
from outdomain.tables.text import fold

_WORDS = ("unsup", "unlabelled", "unlabeled")
_NUMBERS = ("-1", "-1.0", "-100")


def _placeholders(frame: pl.DataFrame) -> list[str]:
    """-1 is a class among -1, 0 and 1. It is none among named classes, or where training never has it."""
    labels = frame["label"].unique().drop_nulls()
    keys = dict(zip(labels, map(fold, labels), strict=True))
    trained = set(frame["label"].filter(frame["part"].fill_null("train") == "train").unique())
    others = [key for key in keys.values() if key not in (*_NUMBERS, *_WORDS, "")]
    named = len(others) > 1 and not any(char.isdigit() for key in others for char in key)
    words = () if "sup" in others else _WORDS
    return [
        label
        for label, key in keys.items()
        if key in words or (key in _NUMBERS and (named or label not in trained))
    ]


def without_placeholders(frame: pl.DataFrame, findings: CorpusFindings) -> pl.DataFrame:
    """Published data often hides its test labels. Its development part is then the one to test on."""
    is_test = pl.col("part").eq_missing("test")
    hidden = frame.filter(is_test)["label"].str.strip_chars().fill_null("")
    findings.placeholders = found = sorted(_placeholders(frame))
    if found:
        findings.note(f"Rows labelled {listed(found)} were taken as unlabelled.")
        frame = drop(frame, findings, pl.col("label").is_in(found).fill_null(False), "unlabelled")
    if hidden.is_empty() or not hidden.is_in(["", "?", *_NUMBERS, *found]).all():
        return frame
    frame = drop(frame, findings, is_test, "unlabelled")
    findings.unlabelled_test = True
    if not (frame["part"] == "dev").any():
        findings.flags.append("the test part has no labels. Set `data` to the training part alone.")
        return frame
    findings.note("The test part has no labels, so models are tested on the development part.")
    return frame.with_columns(pl.col("part").replace("dev", "test"))
