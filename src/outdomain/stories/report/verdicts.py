"""The verdict on stories: who is ahead, by what measure, and how far that measure can be trusted here."""

from collections.abc import Sequence
from dataclasses import replace

from outdomain.report.parts import Note, Section
from outdomain.stories.evaluation.columns import JUDGE, RATING, ratings_in, scores_in
from outdomain.stories.evaluation.ranking import Row, Standings
from outdomain.stories.report import doubts
from outdomain.stories.report.cells import called, quoted, sentence
from outdomain.wording import counted, series

MOST_LINES = 5
TERMS = {
    "quality": "a score from 0 to 1 of how well a story hangs together, from a small model that is fitted to "
    "people's ratings of other stories.",
    "correlation": "how closely two figures rise together: 1 is perfectly, 0 not at all, and -1 in reverse.",
    "95% interval": "the range in which the true figure lies, 19 times in 20. A small test makes it wide.",
    "Holm's method": "it raises each p to allow for the number of pairs that are compared.",
    "Spearman": "the correlation of ranks, in place of values.",
    "Perplexity": "how surprising a text is to a language model. Lower is more predictable.",
    "Flesch ease": "how easy a text is to read, from its sentences' and words' lengths. Higher is easier.",
    "Kruskal-Wallis test": "it asks whether several groups differ in their ranks by more than luck.",
    "transfer rate": "how near a model that is tuned on the authored stories comes to the object of "
    "a clause, given its subject and verb.",
    "tuple": "the subject, verb and object of a clause.",
    "BLEU": "the share of words and phrases that a prediction has in common with the truth.",
}


def verdict(standings: Standings, failures: Sequence[str] = (), transfer: Sequence[Note] = ()) -> Section:
    """The verdict, with every doubt as its findings. `failures` are the gravest doubts."""
    warnings = [Note(doubt, "warning") for doubt in (*failures, *doubts.doubts(standings))]
    worst = [replace(note, label="Doubt") for note in warnings[:1]]
    if (lead := standings.lead) is None:
        unscored = Note("No story could be scored, so nothing is ranked.", label="Result")
        return Section("Stories", verdicts=[unscored, *worst], findings=warnings, terms=TERMS)
    rows, at_odds = standings.by(lead), doubts.disagreements(standings, lead)
    conflicts = [Note(text, "warning") for text in at_odds]
    lines = [
        *(_ahead(lead, rows) if len(rows) > 1 else _alone(lead, rows[0])),
        Note(_trust(standings, lead), label="Trust"),
        *(replace(note, label="Conflict") for note in conflicts[:1]),
        *worst,
        *transfer,
    ]
    if not lead.startswith(RATING):
        step = (
            "Have people rate ten or more random stories of each system, and name that column as `ratings`."
        )
        lines.append(Note(step, label="Next"))
    return Section("Stories", verdicts=lines[:MOST_LINES], findings=[*conflicts, *warnings], terms=TERMS)


def _partly_rated(lead: str, rows: list[Row]) -> str:
    rated, stories = (sum(row[count] for row in rows) for count in ("n", "stories"))
    is_partial = lead.startswith(RATING) and rated < stories
    return (
        f" People rated {rated:,} of {stories:,} stories, and the scores help to estimate the rest."
        * is_partial
    )


def _alone(lead: str, row: Row) -> list[Note]:
    likely = "" if row["low"] is None else f", and very likely {row['low']:.2f} to {row['high']:.2f}"
    text = f"{quoted(row['system'])} gets {row['mean']:.2f} on {called(lead)}{likely}."
    return [Note(text + _partly_rated(lead, [row]), label="Result")]


def _ahead(lead: str, rows: list[Row]) -> list[Note]:
    first, second = rows[:2]
    leader, rival = quoted(first["system"]), quoted(second["system"])
    close = [quoted(row["system"]) for row in rows[1:] if row["system"] not in first["beats"]]
    others = series((f"{quoted(row['system'])} {row['mean']:.2f}" for row in rows[1:]), 4)
    ahead = (
        f"{leader}{', but not clearly,' * bool(close)} on {called(lead)}: {first['mean']:.2f}, then {others}."
    )
    basis = f" on the same {second['pairs']:,} prompts" if second["pairs"] else ""
    gap = f"Its lead over {rival} is {second['behind']:z.2f}{basis}"
    if second["behind_low"] is None:
        margin = f"{gap}, from too few stories to tell whether that is luck."
    else:
        margin = f"{gap}, and very likely {second['behind_low']:z.2f} to {second['behind_high']:z.2f}. "
        unclear = "Among so many pairs, it" if second["behind_low"] > 0 and rival in close else "It"
        margin += f"{unclear} cannot be told from {series(close, 3)}." if close else "That is more than luck."
    return [Note(ahead, label="Ahead"), Note(margin + _partly_rated(lead, rows), label="Margin")]


def _trust(standings: Standings, lead: str) -> str:
    """How the scores did against the ratings, beside length alone."""
    rating = lead if lead.startswith(RATING) else next(iter(standings.agreement["rating"]), None)
    found = {row["measure"]: row for row in standings.agreement.rows(named=True) if row["rating"] == rating}
    criterion = f"{JUDGE}_{str(rating).removeprefix(RATING)}"  # the judge's answer to people's own question
    scores = [name for name in scores_in(standings.stories) if not name.startswith(f"{JUDGE}_")]
    scores = [criterion if name == JUDGE and criterion in found else name for name in scores]
    if not (scores := [name for name in scores if name in found][:3]):
        if any(standings.by(name) for name in ratings_in(standings.stories)):
            return "Too few rated stories have a score, or their ratings are too alike, to check any score."
        return f"With no ratings, nothing here shows that people would agree with {called(lead)}."
    rows = [found[name] for name in (*scores, "words") if name in found]
    text = f"Over {counted(rows[0]['n'], 'story', 'stories')}, the correlation with "
    text += "the ratings" if rating == lead else called(str(rating))
    text += " is " + series(f"{row['by_story']:z.2f} for {called(row['measure'])}" for row in rows) + "."
    if all(row["pairs"] for row in rows):
        (own, *others), alike = rows, "{pairs_alike} of {pairs}".format_map
        text += f" Of the pairs of systems, {called(own['measure'])} orders {alike(own)} as people do"
        text += "".join(f", {called(row['measure'])} {alike(row)}" for row in others) + "."
    return f"{_reliance([found[name] for name in scores], found.get('words'))} {text}"


def _reliance(scores: list[Row], length: Row | None) -> str:
    """A score has earned some trust if its whole interval is above zero, and above length alone."""
    bar = max(length["by_story"], 0) if length else 0
    if weak := [called(row["measure"]) for row in scores if row["low"] <= bar]:
        return f"Do not rely on {series(weak)} here: {'length alone' if bar else 'chance'} may do as well."
    names = series(called(row["measure"]) for row in scores)
    return sentence(f"{names} {'follows' if len(scores) == 1 else 'follow'} people better than length does.")
