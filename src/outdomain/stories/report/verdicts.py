"""The verdict on stories: who is ahead, by what measure, and how far that measure can be trusted here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from outdomain.report.parts import Note, Section
from outdomain.stats.intervals import ALPHA
from outdomain.stories.evaluation.columns import RATING, ratings_in, scores_in
from outdomain.stories.evaluation.ranking import Row, Standings
from outdomain.stories.report import doubts
from outdomain.stories.report.cells import called, quoted, sentence
from outdomain.wording import counted, series

MOST_LINES = 5
_NEXT = "Have ten random stories of each system rated, and name that column as `ratings`."
TERMS = {
    "quality": "a score from 0 to 1 of how well a story hangs together, from a small model that is fitted to "
    "people's ratings of other stories.",
    "correlation": "how closely two figures rise together: 1 is perfectly, 0 not at all, and -1 in reverse.",
    "95% interval": "the range in which the true figure lies, 19 times in 20. A small test makes it wide.",
    "Holm's method": "it raises each p to allow for the number of pairs that are compared.",
    "Pearson": "the usual correlation, of the values themselves.",
    "SD": "the standard deviation, which is how far a value typically lies from the mean.",
    "burstiness": "how much the lengths of a story's sentences vary.",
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
        unscored = Note("No story has a usable score, so nothing is ranked.", label="Result")
        return Section("Stories", verdicts=[unscored, *worst], findings=warnings, terms=TERMS)
    rows, trust = standings.by(lead), list(_trust(standings, lead))
    conflicts = [Note(text, "warning") for text in doubts.disagreements(standings, lead)]
    lines = [
        *(_ahead(lead, rows) if len(rows) > 1 else _alone(lead, rows[0])),
        Note(trust[0], label="Trust"),
        *(replace(note, label="Conflict") for note in conflicts[:1]),
        *worst,
        *transfer,
        *[Note(_NEXT, label="Next")] * (not lead.startswith(RATING)),
    ]
    findings = [*conflicts, *warnings, *map(Note, [*_gap(rows), *trust[1:]])]
    return Section("Stories", verdicts=lines[:MOST_LINES], findings=findings, terms=TERMS)


def _partly_rated(lead: str, rows: list[Row]) -> str:
    rated, stories = (sum(row[count] for row in rows) for count in ("n", "stories"))
    is_partial = lead.startswith(RATING) and rated < stories
    return f" This rests on {rated:,} rated stories of {stories:,}." * is_partial


def _alone(lead: str, row: Row) -> list[Note]:
    likely = "" if row["low"] is None else f", and very likely {row['low']:.2f} to {row['high']:.2f}"
    text = f"{quoted(row['system'])} gets {row['mean']:.2f} by {called(lead)}{likely}."
    return [Note(text + _partly_rated(lead, [row]), label="Result")]


def _ahead(lead: str, rows: list[Row]) -> list[Note]:
    first, second = rows[:2]
    close = [quoted(row["system"]) for row in rows[1:] if row["system"] not in first["beats"]]
    others = series(f"{quoted(row['system'])} ({row['mean']:.2f})" for row in rows[1:3])
    leader = f"{quoted(first['system'])} by {called(lead)} ({first['mean']:.2f})"
    if second["behind_low"] is None:
        margin = "There are too few stories to tell the lead from luck."
    elif close:
        margin = f"The lead may be luck: {series(close, 3)} may be as good."
    else:
        margin = (
            f"The lead is clear, and very likely {second['behind_low']:.2f} to {second['behind_high']:.2f}."
        )
    return [
        Note(f"{leader}{', but not clearly; then' if close else ', then'} {others}.", label="Ahead"),
        Note(margin + _partly_rated(lead, rows), label="Margin"),
    ]


def _gap(rows: list[Row]) -> Iterator[str]:
    for second in rows[1:2]:
        text = f"{quoted(rows[0]['system'])} leads {quoted(second['system'])} by {second['behind']:z.2f}"
        text += f" on the same {second['pairs']:,} prompts" if second["pairs"] else ""
        if second["behind_low"] is not None:
            text += f", with a 95% interval of {second['behind_low']:z.2f} to {second['behind_high']:z.2f}"
        yield f"{text}."
        if second["behind_low"] is not None and second["behind_low"] > 0 and second["p"] >= ALPHA:
            yield (
                f"That interval is above zero, but among {math.comb(len(rows), 2):,} pairs of systems "
                f"luck gives such a gap too often to call it clear (p = {second['p']:.2f})."
            )


def _trust(standings: Standings, lead: str) -> Iterator[str]:
    """How each score did against the ratings, beside length alone. There is always one sentence."""
    rating = lead if lead.startswith(RATING) else next(iter(standings.agreement["rating"]), "")
    found = {row["measure"]: row for row in standings.agreement.filter(rating=rating).rows(named=True)}
    useful = (name for name in scores_in(standings.stories) if not standings.is_useless(name))
    if scores := [found[name] for name in useful if name in found]:
        yield from (_agreement(row, found.get("words")) for row in scores)
    elif any(standings.by(name) for name in ratings_in(standings.stories)):
        yield "Too few rated stories have a score, or their ratings are too alike, to check any score."
    else:
        yield f"With no ratings, nothing here shows that people would agree with {called(lead)}."


def _agreement(score: Row, length: Row | None) -> str:
    """A score has earned some trust if its whole interval is above zero, and above length alone."""
    name, bar = called(score["measure"]), max(length["by_story"], 0) if length else 0
    text = f"{name} is unproven here" if score["by_story"] > bar else f"do not rely on {name} here"
    text = f"{name} follows people" if score["low"] > bar else text
    text += f": its correlation with the ratings is {score['by_story']:z.2f}"
    text += f" (length alone {length['by_story']:z.2f})" if length else ""
    if score["pairs"]:
        pairs = counted(score["pairs"], "pair")
        text += f", and it orders {score['pairs_alike']} of {pairs} of systems as they do"
        text += (
            f" (length {length['pairs_alike']} of {length['pairs']})" if length and length["pairs"] else ""
        )
    return sentence(f"{text}.")
