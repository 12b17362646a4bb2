"""The judge's scores of some collections: each story rated, or set against the others for its prompt."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import polars as pl

from outdomain.errors import OutdomainError
from outdomain.settings import Precision
from outdomain.stats.means import FEWEST_PROMPTS
from outdomain.stories.evaluation.columns import JUDGE, STORY, distinct, gather, with_systems
from outdomain.stories.judge import orders, questions
from outdomain.stories.judge.cache import Backend, Cached
from outdomain.stories.judge.questions import Answer, Question
from outdomain.stories.judge.settings import Judge, ServerJudge
from outdomain.stories.schemas import JUDGED
from outdomain.tables import parquet
from outdomain.wording import series

EMPTY = "the story is empty"
NO_PROMPT = "the story has no prompt to be relevant to"
NO_RIVAL = "no other system has a story for this prompt that the judge could read"

Ask = Callable[[Sequence[Question]], list[Answer]]
Story = dict[str, Any]


class Outcome(NamedTuple):
    """One story's rating on one criterion, or its chance of beating one rival."""

    row: int
    criterion: str
    answer: Answer
    first_wins: float | None = None
    same_winner: float | None = None


def _backend(settings: Judge, precision: Precision) -> Backend:
    # Each needs a library that is slow to import.
    if isinstance(settings, ServerJudge):
        from outdomain.stories.judge.server import Server

        return Server(settings)
    from outdomain.stories.judge.local import Local

    return Local(settings.model, precision)


def _rated(stories: Mapping[int, Story], criteria: Mapping[str, str], ask: Ask) -> Iterator[Outcome]:
    asked = {
        (row, name): questions.rating(story["text"], story["prompt"], name, meaning)
        for row, story in stories.items()
        for name, meaning in criteria.items()
        if story["prompt"] or name.lower() != "relevance"
    }
    answers = dict(zip(asked, ask(list(asked.values())), strict=True))
    for row in stories:
        yield from (
            Outcome(row, name, answers.get((row, name), Answer(trouble=NO_PROMPT))) for name in criteria
        )


def _pairs(stories: Mapping[int, Story]) -> Iterator[tuple[int, int]]:
    """For each prompt and two systems: the first story of one with the first of the other, and so on."""
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(stories, key=lambda row: (stories[row]["group"] or "", stories[row]["text_id"])):
        if prompt := stories[row]["prompt"]:
            rows[prompt][stories[row]["system"]].append(row)
    for systems in rows.values():
        for ours, theirs in combinations(systems.values(), 2):
            for turn in range(max(len(ours), len(theirs))):
                yield ours[turn % len(ours)], theirs[turn % len(theirs)]


def _compared(stories: Mapping[int, Story], criteria: Mapping[str, str], ask: Ask) -> Iterator[Outcome]:
    pairs = list(_pairs(stories))
    asked = {
        (first, second, name): questions.comparison(
            stories[first]["text"], stories[second]["text"], stories[first]["prompt"], name, meaning
        )
        for pair in pairs
        for first, second in (pair, pair[::-1])
        for name, meaning in criteria.items()
    }
    answers = dict(zip(asked, ask(list(asked.values())), strict=True))
    for (row, rival, name), ahead in answers.items():
        behind = answers[rival, row, name]
        if ahead.value is None or behind.value is None:  # one order alone would carry the bias to position
            yield Outcome(row, name, Answer(trouble=ahead.trouble or behind.trouble))
            continue
        as_first, as_second = 2 - ahead.value, behind.value - 1  # the story's chances
        answer = Answer((as_first + as_second) / 2, ahead.weighted and behind.weighted)
        same = (as_first - 0.5) * (as_second - 0.5) > 0
        yield Outcome(row, name, answer, (as_first + 1 - as_second) / 2, float(same))


def _mean(values: Sequence[float | None]) -> float | None:
    return fmean(known) if (known := [value for value in values if value is not None]) else None


def _row(outcomes: Sequence[Outcome], criteria: Mapping[str, str]) -> dict[str, Any]:
    means = [_mean([each.answer.value for each in outcomes if each.criterion == name]) for name in criteria]
    troubles = (each.answer.trouble for each in outcomes if each.answer.trouble)
    return {
        JUDGE: None if None in means else _mean(means),  # a mean of some criteria would be on another scale
        **{f"{JUDGE}_{name}": mean for name, mean in zip(criteria, means, strict=True)},
        "unanswered": next(troubles, None if outcomes else NO_RIVAL),
        "weighted": _mean([each.answer.weighted for each in outcomes if not each.answer.trouble]),
        "first_wins": _mean([each.first_wins for each in outcomes]),
        "same_winner": _mean([each.same_winner for each in outcomes]),
    }


def judge(
    collections: Mapping[str, pl.DataFrame], settings: Judge, precision: Precision = "auto"
) -> pl.DataFrame:
    """A row for each of the collections' STORIES, in order: the judge's scores, and schemas.JUDGED."""
    every = gather(collections)
    unique = with_systems(distinct(every))
    stories = dict(enumerate(unique.rows(named=True)))
    if (
        settings.mode == "pairs"
        and len({stories[row]["prompt"] for row, _ in _pairs(stories)}) < FEWEST_PROMPTS
    ):
        raise OutdomainError(
            "The judge can compare pairs only where two systems share two prompts or more. "
            "Name the column of prompts as `prompt`, or have the judge rate each story with `mode: rate`."
        )
    ask, texts = Cached(_backend(settings, precision)).ask, unique["text"].unique(maintain_order=True)
    barred = {"": EMPTY} | {text: orders.GIVES_ORDERS for text in texts if orders.worded_as_orders(text)}
    noticed = (
        orders.screened([text for text in texts if text not in barred], ask) if settings.screen else None
    )
    barred |= noticed or {}

    fit = {row: story for row, story in stories.items() if story["text"] not in barred}
    outcomes: dict[int, list[Outcome]] = {row: [] for row in stories}
    for outcome in (_compared if settings.mode == "pairs" else _rated)(fit, settings.criteria, ask):
        outcomes[outcome.row].append(outcome)
    rows = [
        _row(outcomes[row], settings.criteria) | ({} if row in fit else {"unanswered": barred[story["text"]]})
        for row, story in stories.items()
    ]
    if all(row[JUDGE] is None for row in rows):
        reasons = Counter(row["unanswered"] for row in rows).most_common()
        raise OutdomainError(
            f"The judge scored no story: {series(f'{why} ({count:,})' for why, count in reasons)}."
        )
    scores = dict.fromkeys((JUDGE, *(f"{JUDGE}_{name}" for name in settings.criteria)), pl.Float64())
    judged = pl.DataFrame(rows, scores | JUDGED).with_columns(screened=noticed is not None)
    judged = unique.select(STORY).hstack(judged)
    return (
        every.select("origin", *STORY)
        .join(judged, STORY, nulls_equal=True, maintain_order="left")
        .drop(STORY)
    )


def write_judged(output: Path, stories: dict[str, Path], settings: Judge, precision: Precision) -> None:
    judged = judge({name: parquet.read(path) for name, path in stories.items()}, settings, precision)
    parquet.write(judged, output, judged.schema)
