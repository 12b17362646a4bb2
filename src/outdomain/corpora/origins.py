"""Where and when each row of a corpus came from: its group and its date."""

import polars as pl

from outdomain.corpora.dates import read_dates
from outdomain.corpora.findings import CorpusFindings
from outdomain.corpora.labels import (
    merge_spellings,
)
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError


def read_groups(frame: pl.DataFrame, corpus: Corpus, findings: CorpusFindings) -> pl.Series:
    """Each row's group. A column that the config does not name must tell some rows apart to count."""
    named = bool(corpus.group)
    if not (column := findings.group_column):
        return frame["group"]
    groups = merge_spellings(frame["group"])[0]
    if not named and (values := groups.drop_nulls().n_unique()) < 2:
        findings.group_column = None
        findings.note(f"Column '{column}' {'has one value' if values else 'is empty'}, so it is not used.")
        return groups.clear(len(groups))
    if groups.null_count() == len(groups):
        raise OutdomainError(f"{corpus.names}: column '{column}' is empty. Check `group`.")
    if loose := groups.null_count():
        findings.flags.append(f"{loose:,} rows have no group, and are taken as independent.")
    return groups


def read_times(frame: pl.DataFrame, corpus: Corpus, findings: CorpusFindings) -> pl.Series:
    """Each row's date. A column that the config does not name is passed over if it cannot be read."""
    nothing = pl.Series(dtype=pl.Datetime("us")).clear(len(frame))
    if not (column := findings.time_column):
        return nothing
    try:
        times = read_dates(frame["time"], frame["place"], corpus.date_order)
        if times.null_count() == len(times):
            raise OutdomainError(f"{corpus.names}: column '{column}' is empty. Check `time`.")
    except OutdomainError as error:
        if corpus.time is not True:
            raise
        findings.time_column = None
        findings.flags.append(f"the file's own order is taken for that of time, since {error}")
        return nothing
    if corpus.time is True:
        findings.note(f"Rows are ordered by the dates in '{column}'. `time: false` keeps the file's order.")
    if undated := times.null_count():
        findings.flags.append(f"{undated:,} rows have no date, so a split by time leaves them out.")
    return times
