"""What the quality of the story collections shows, in sentences."""

from collections.abc import Iterator

import polars as pl
from scipy import special

from outdomain.report.parts import Note
from outdomain.stats.comparisons import pairs_needed
from outdomain.stats.intervals import ALPHA
from outdomain.stories.evaluation.export import StoryTables
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report.cells import QUALITY, WHOLE, with_interval
from outdomain.wording import series

_CLEAR = (pl.col("p") < ALPHA).fill_null(False)
_FEW_PROMPTS = 5


def sentences(results: Results, findings: StoryTables) -> list[Note]:
    reference, levels = results.reference, findings.summary.filter(QUALITY)
    gaps = findings.comparisons.filter(QUALITY, WHOLE).sort("difference", descending=True)
    others = gaps.filter(pl.col("against") != reference)
    said = [
        *_against_reference(levels.filter(WHOLE, collection=reference), gaps.filter(against=reference)),
        *_among_others(others),
        *_too_few_prompts(gaps),
        *_groups(levels),
    ]
    return list(map(Note, said))


def _against_reference(level: pl.DataFrame, gaps: pl.DataFrame) -> Iterator[str]:
    outcomes = {
        "above it": gaps.filter(_CLEAR, pl.col("difference") > 0),
        "below it": gaps.filter(_CLEAR, pl.col("difference") < 0),
        "not told apart from it": gaps.filter(~_CLEAR),
    }
    clauses = "; ".join(
        f"{outcome}: "
        + ", ".join(f"{name} ({gap:+z.2f})" for name, gap in rows["collection", "difference"].rows())
        for outcome, rows in outcomes.items()
        if len(rows)
    )
    for name, *figures in level["collection", "mean", "low", "high"].rows():
        rest = f" {clauses[0].upper()}{clauses[1:]}." if clauses else ""
        yield f"The quality of {name} is {with_interval(*figures)}.{rest}"


def _among_others(gaps: pl.DataFrame) -> Iterator[str]:
    clear = gaps.filter(_CLEAR).sort(pl.col("difference").abs(), descending=True)
    pairs = [
        f"{name} is {'above' if gap > 0 else 'below'} {other} ({gap:+z.2f})"
        for name, other, gap in clear["collection", "against", "difference"].rows()
    ]
    if pairs:
        yield f"Among the others, {series(pairs, 6)}."
    elif len(gaps):
        yield "No two of the others can be told apart."


def _too_few_prompts(gaps: pl.DataFrame) -> Iterator[str]:
    unclear = gaps.filter(~_CLEAR, pl.col("pairs") < _FEW_PROMPTS, pl.col("high") > pl.col("difference"))
    pairs = []
    for name, other, count, gap, high in unclear[
        "collection", "against", "pairs", "difference", "high"
    ].rows():
        spread = (high - gap) / special.stdtrit(count - 1, 1 - ALPHA / 2) * count**0.5
        needed = pairs_needed(gap / spread, len(gaps))
        pairs.append(f"{name} from {other}" + f" (about {needed} would do)" * bool(needed))
    if pairs:
        yield f"There are too few shared prompts to tell {series(pairs)}."


def _groups(levels: pl.DataFrame) -> Iterator[str]:
    for name in levels.filter(pl.col("groups_p") < ALPHA)["collection"]:
        groups = levels.filter(~WHOLE, collection=name).sort("mean", descending=True)
        means = [f"{group} {mean:.2f}" for group, mean in groups["group", "mean"].rows()]
        yield f"The groups of {name} differ in quality: {series(means, 10)}."
