"""What casts doubt on a ranking of stories, in sentences."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import stats

from outdomain.stats.means import difference, mean
from outdomain.stories.evaluation.columns import JUDGE, RATING, ratings_in, scores_in
from outdomain.stories.evaluation.ranking import Standings
from outdomain.stories.judge.orders import GIVES_ORDERS
from outdomain.stories.report.cells import called, quoted, sentence
from outdomain.stories.schemas import UNFINISHED
from outdomain.wording import counted, series

_LENGTH_BIAS = 0.15  # a correlation whose whole interval lies beyond this is worth a warning
_POSITION_BIAS = 0.1  # and so is a share of wins that is this far from a half
_NOT_RANDOM = 0.005  # the p below which the rated stories are not taken for a random sample
_FEW_RATINGS = 5
_ALIKE = 0.5  # points between the judge's lowest and highest rating, but for a twentieth at each end
_OFTEN_CUT = 0.2  # a larger share of unfinished stories points to the generator's settings


def doubts(standings: Standings) -> list[str]:
    """The gravest comes first."""
    stories, lead = standings.stories, standings.lead or "quality"
    found = list(_other_prompts(standings, lead))
    if lead.startswith(RATING):
        found += [*_unrated(standings, lead), *_not_random(stories, lead)]
    judged, is_judged = [], JUDGE in stories.columns
    if is_judged and standings.is_useless(JUDGE):
        found.append(
            "The judge is useless here: it gave every story the same score, so it ranks nothing. "
            "Try a larger model."
        )
        judged = [*_unanswered(stories)]
    elif is_judged:
        judged = [*_unanswered(stories), *_position(stories), *_alike(stories)]
    unscored = [*_cut_short(stories), *_unscored(stories)]
    found += [*unscored, *judged] if lead == "quality" else [*judged, *unscored]
    found += [*_length(standings, lead), *_length_bias(standings, lead)]
    if is_judged and not stories["screened"].any():
        found.append(
            "A story could tell the judge what to answer. Only orders in plain English would be noticed."
        )
    return found


def disagreements(standings: Standings, lead: str) -> list[str]:
    """For each other score and rating: whether it reverses a clear gap, or a score has another leader."""
    rows, found = standings.by(lead), []
    means = {row["system"]: row["mean"] for row in rows}
    for measure in (*scores_in(standings.stories), *ratings_in(standings.stories)):
        theirs = {row["system"]: row["mean"] for row in standings.by(measure) if row["system"] in means}
        order = list(theirs)
        if measure == lead or len(order) < 2 or standings.is_useless(measure):
            continue
        clear = [
            (row["system"], low) for row in rows for low in row["beats"] if {row["system"], low} <= {*order}
        ]
        turned = [(high, low) for high, low in clear if order.index(high) > order.index(low)]
        turned = [(high, low) for high, low in turned if theirs[high] != theirs[low]]
        leader = next(name for name in means if name in order)
        is_overruled = lead.startswith(RATING) and not measure.startswith(RATING)
        is_tied = math.isclose(means[order[0]], means[leader]) or theirs[order[0]] == theirs[leader]
        if not is_tied and (turned or is_overruled):
            example = f"{quoted(order[0])} comes first"
        elif turned:
            high, low = max(turned, key=lambda pair: means[pair[0]] - means[pair[1]])
            example = f"{quoted(low)} is above {quoted(high)}"
        else:
            continue
        rival = "the ratings. Go by them" if is_overruled else called(lead)
        found.append(f"By {called(measure)}, {example}, which disagrees with {rival}.")
    return found


def _other_prompts(standings: Standings, lead: str) -> Iterator[str]:
    rows = standings.by(lead)
    if higher := [quoted(row["system"]) for row in rows[1:] if row["mean"] > rows[0]["mean"] + 1e-9]:
        yield (
            f"The mean is higher for {series(higher)} than for the leader, but on other prompts. "
            "The ranking goes by the prompts that systems share."
        )


def _unrated(standings: Standings, rating: str) -> Iterator[str]:
    rows = standings.by(rating)
    rated = {row["system"] for row in rows}
    if left := [
        name for name in standings.stories["system"].unique(maintain_order=True) if name not in rated
    ]:
        yield (
            f"The ranking leaves out {series(map(quoted, left))}, with no rated story. "
            "A score cannot stand in, since it may flatter one system. Rate some of each."
        )
    if few := [quoted(row["system"]) for row in rows if row["n"] < min(_FEW_RATINGS, row["stories"])]:
        yield f"Fewer than {_FEW_RATINGS} stories are rated for {series(few)}, so the figures are rough."


def _not_random(stories: pl.DataFrame, rating: str) -> Iterator[str]:
    is_rated = pl.col(rating).is_not_null()
    partly = stories.filter(is_rated.n_unique().over("system") > 1)
    for measure in (*scores_in(stories), "words"):
        rank = (pl.col(measure).rank() / (pl.col(measure).count() + 1)).over("system")
        ranks = partly.drop_nulls(measure).with_columns(rank=rank - 0.5)
        rated, rest = ranks.filter(is_rated), ranks.remove(is_rated)
        if min(len(rated), len(rest)) < _FEW_RATINGS:
            continue
        # Mann-Whitney's test alone would count a rated prompt once for each system.
        shift = mean(rated, "rank")
        over_prompts = shift.p_value if shift and shift.p_value is not None else 0
        if max(stats.mannwhitneyu(rated["rank"], rest["rank"]).pvalue, over_prompts) < _NOT_RANDOM:
            yield (
                f"The rated stories do not look like a random sample: they differ from the rest in "
                f"{called(measure).removesuffix(' alone')}. The estimates hold only for a random one."
            )
            return


def _shares(stories: pl.DataFrame, which: pl.Expr, least: float = 0) -> str:
    """How many of each system's stories these are, where that is over `least` of them. The worst is first."""
    counts = stories.group_by("system", maintain_order=True).agg(some=which.sum(), of=pl.len())
    share = pl.col("some") / pl.col("of")
    rows = counts.filter(share > least).sort(share, descending=True, maintain_order=True).rows()
    shares = [f"{some:,} of the {count:,} stories of {quoted(name)}" for name, some, count in rows]
    return series(shares, 3) if shares else ""


def _cut_short(stories: pl.DataFrame) -> Iterator[str]:
    is_cut = pl.col("weakness").str.contains(UNFINISHED, literal=True)
    if shares := _shares(stories, is_cut, _OFTEN_CUT):
        yield (
            f"{shares} stop in mid-sentence, as at a token limit. "
            "That costs a short story up to two thirds of its quality, and a long one little."
        )


def _unscored(stories: pl.DataFrame) -> Iterator[str]:
    missing = pl.col("quality").is_null()
    if shares := _shares(stories, missing):
        reasons = Counter(str(notes).partition("; ")[0] for notes in stories.filter(missing)["notes"])
        why = "; ".join(reason for reason, _ in reasons.most_common(2))
        yield f"Quality leaves out {shares}: {why}."


def _unanswered(stories: pl.DataFrame) -> Iterator[str]:
    parts = stories.drop_nulls("unanswered").group_by("unanswered", maintain_order=True)
    for (reason,), own in sorted(parts, key=lambda part: (part[0] != (GIVES_ORDERS,), -len(part[1]))):
        counts = own["system"].value_counts(sort=True).rows()
        whose = series((f"{count:,} of {quoted(name)}" for name, count in counts), 3)
        missing = counted(len(own), "story", "stories")
        yield f"The judge's answers are missing for {missing} ({whose}): {reason}."


def _alike(stories: pl.DataFrame) -> Iterator[str]:
    """A small model gives every story about the same rating, and its ranking is then close to noise."""
    ratings = stories.filter(pl.col("first_wins").is_null())[JUDGE].drop_nulls().to_numpy()
    strays = len(ratings) // 20
    middle = np.sort(ratings)[strays : len(ratings) - strays]
    if len(middle) > 1 and middle[-1] - middle[0] < _ALIKE:
        span = " to ".join(dict.fromkeys(f"{end:.1f}" for end in (middle[0], middle[-1])))
        yield f"The judge barely tells the stories apart: nearly all get {span} out of 5. Try a larger model."


def _position(stories: pl.DataFrame) -> Iterator[str]:
    first, same = mean(stories, "first_wins"), mean(stories, "same_winner")
    if first and same and (abs(first.value - 0.5) > _POSITION_BIAS or same.value < 0.5):
        yield (
            f"The judge goes by position: it gives the story shown first {first.value:.0%} of the wins, and "
            f"picks the same story in both orders in {same.value:.0%} of pairs. Both orders are averaged."
        )


def _length(standings: Standings, lead: str) -> Iterator[str]:
    """People may like a longer story. A score's lead is in doubt if it is gone at equal length."""
    systems = standings.stories.partition_by("system", as_dict=True)
    for first in [] if lead.startswith(RATING) else standings.by(lead)[:1]:
        shrunk, unknown = list[str](), list[str]()
        for other in first["beats"]:
            gap = difference(systems[first["system"],], systems[other,], lead)
            low, high = gap.at_equal_length.interval if gap and gap.at_equal_length else (None, None)
            if gap and low is not None and high is not None and low <= 0:
                (shrunk if high < gap.plain.value else unknown).append(quoted(other))
        ahead = f"the lead of {quoted(first['system'])} over"
        if shrunk:
            yield f"Length may explain {ahead} {series(shrunk)}: at equal length it is not clear."
        if unknown:
            yield f"Too few stories are of like length to rule length out of {ahead} {series(unknown)}."


def _length_bias(standings: Standings, lead: str) -> Iterator[str]:
    rows = standings.agreement.filter(rating=lead).drop_nulls("length_bias")
    for measure, bias, low, high in rows["measure", "length_bias", "length_low", "length_high"].rows():
        if max(low, -high) > _LENGTH_BIAS:
            yield sentence(
                f"{called(measure)} favours {'longer' if bias > 0 else 'shorter'} stories: "
                f"among those that people rate alike, its correlation with length is {bias:.2f}."
            )
