"""The rows that are most worth labelling, and how their labels speak for the whole file.

The file is cut into bands by confidence, and each band gets a random sample: larger where answers are in
doubt (Neyman's allocation). A row says which band it stands for, in words that no spreadsheet rewrites, so
the sheet may be sorted, saved again or left partly blank.
"""

import numpy as np
import polars as pl

from outdomain.errors import OutdomainError

ROW, STANDS_FOR = "row", "stands_for"
_FORM = r"band (?<band>\d{1,2}) of (?<bands>\d{1,2}): (?<rows>\d{1,12}) of (?<total>\d{1,12}) rows"
_MOST_BANDS, _ROWS_A_BAND = 8, 10
_LEAST_SPREAD = 0.2  # the surest answers are sampled too, since confidence may be misplaced


def draw(
    confidence: np.ndarray, kinds: np.ndarray, count: int, total: int, random: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Positions among some random rows of a file of `total`, and what each stands for.

    Within a band they are spread evenly over `kinds`. Any first few of them are a fair sample too.
    """
    order = np.argsort(confidence, kind="stable")
    spread = np.sqrt(confidence * (1 - confidence)).clip(_LEAST_SPREAD)[order]
    most = np.clip(min(count, len(order)) // _ROWS_A_BAND, 1, _MOST_BANDS)
    band = np.unique(((np.cumsum(spread) - spread) / spread.sum() * most).astype(int), return_inverse=True)[1]
    sizes = np.bincount(band)
    # The bands are worth the same, so they take turns until one has no rows left.
    turn = np.arange(len(band)) - (np.cumsum(sizes) - sizes)[band]
    dealt = band[np.lexsort((random.permutation(len(sizes))[band], turn))[:count]]
    chosen = np.empty(len(dealt), np.int64)
    for number, rows in enumerate(np.split(order, np.cumsum(sizes)[:-1])):
        rows, wanted = rows[np.argsort(kinds[rows], kind="stable")], int(np.sum(dealt == number))
        evenly = (random.integers(len(rows)) + np.arange(wanted) * len(rows)) // wanted
        chosen[dealt == number] = random.permutation(rows[evenly])
    stands = np.diff(np.round(np.cumsum(sizes) * total / len(order)), prepend=0).astype(np.int64)
    return chosen, [f"band {each + 1} of {len(sizes)}: {stands[each]} of {total} rows" for each in dealt]


def read_bands(cells: pl.Series, places: pl.Series) -> tuple[np.ndarray, np.ndarray, int]:
    """Of the labelled rows: each one's band, numbered from 0; those bands' rows in the file; and its own.

    A band with no labelled row is left out, so the sizes may add up to less than the file.
    """
    parts = cells.fill_null("").str.to_lowercase().str.extract_groups(_FORM).struct.unnest().cast(pl.Int64)
    if parts["band"].has_nulls():
        raise OutdomainError(
            f"{places.filter(parts['band'].is_null())[0]}: the column '{STANDS_FOR}' is not as "
            "`outdomain check` wrote it. Restore that cell, or delete the row."
        )
    bands = parts.unique().sort("band")
    if bands["band"].is_duplicated().any() or bands.n_unique(["bands", "total"]) > 1:
        raise OutdomainError(
            f"{places[0].rpartition(',')[0]} mixes the rows of several sheets. Evaluate each sheet by itself."
        )
    return np.searchsorted(bands["band"], parts["band"]), bands["rows"].to_numpy(), bands["total"][0]


def is_sheet(cells: pl.Series) -> bool:
    return cells.str.contains(f"(?i){_FORM}").any()
