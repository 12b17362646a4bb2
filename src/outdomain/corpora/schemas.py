"""The schemas of a corpus's parquet artifacts."""

import polars as pl

DOCUMENTS = pl.Schema(
    {
        "id": pl.String(),  # unique in its corpus
        "text_id": pl.String(),  # a hash of the text and its tree: features are stored once for each
        "text": pl.String(),
        "label": pl.String(),  # in a multi-label task, a list of them: see label_sets.py
        "group": pl.String(),  # null where the corpus has none
        "time": pl.Datetime("us"),  # in UTC; null where the corpus or the row has none
        "part": pl.String(),  # train, dev or test where the data names its parts, else null
        "place": pl.String(),  # the file and the line or record, for messages
        "tree": pl.String(),  # the corpus's own bracketed tree, else null
    }
)

SPLITS = pl.Schema(
    {
        "id": pl.String,
        "fold": pl.Int32,
        "part": pl.String,  # train, dev, test, or unused: a twin of a training row, or a row out of its time
        "unit": pl.String,  # rows that are not independent (one group, or twins) share a unit
        "leaked": pl.Boolean,  # a test row with a twin among this fold's training or development rows
    }
)
