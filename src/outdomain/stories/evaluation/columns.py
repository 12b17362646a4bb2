"""A row a story, with a column for each rating and score that came with it, and the systems set apart."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from outdomain.stories.settings import AUTHORED

# Users name these columns, so a prefix keeps them apart from the measures.
RATING, GIVEN = "rating_", "score_"
JUDGE = "judge"  # the judge's mean over its criteria, each of which has a column judge_NAME
STORY = ["collection", "group", "prompt", "text_id"]  # what a table that repeats a story has alike
NO_SYSTEM = "(no system)"


def ratings_in(stories: pl.DataFrame) -> list[str]:
    return [name for name in stories.columns if name.startswith(RATING)]


def further_scores(stories: pl.DataFrame) -> list[str]:
    """The judge's, and those that the user's table holds."""
    return [name for name in stories.columns if name.startswith((JUDGE, GIVEN))]


def scores_in(stories: pl.DataFrame) -> list[str]:
    """All that claim to say how good a story is. The first leads where there are no ratings."""
    further = further_scores(stories)
    judged = [name for name in further if name.startswith(JUDGE)]
    # With one criterion, the mean over criteria is that criterion.
    return [
        *(judged[:1] if len(judged) == 2 else judged),
        "quality",
        *(n for n in further if n not in judged),
    ]


def gather(collections: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """One table of schemas.STORIES and whatever stands beside them.

    Each system of a collection that has several becomes a `collection` itself, and `origin` keeps the name
    that the config gave. A system has its own name, unless that is taken: then it is `origin/system`.
    """
    systems = {
        name: rows["system"].fill_null(NO_SYSTEM)
        for name, rows in collections.items()
        if rows["system"].drop_nulls().n_unique() > 1 and name != AUTHORED  # which are tuned on as one
    }
    names = Counter(name for own in systems.values() for name in own.unique())
    names.update(name for name in collections if name not in systems)
    parts = []
    for name, rows in collections.items():
        own = systems.get(name, pl.lit(name))
        if name in systems and any(names[system] > 1 for system in systems[name].unique()):
            own = f"{name}/" + systems[name]
        parts.append(rows.with_columns(collection=own, origin=pl.lit(name)).drop("system"))
    stories = pl.concat(parts, how="diagonal")
    for column, prefix in (("ratings", RATING), ("scores", GIVEN)):
        cells = stories.select(pl.row_index(), column).filter(pl.col(column).list.len() > 0)
        cells = cells.explode(column).unnest(column)
        for (label,), part in cells.group_by("name", maintain_order=True):
            values = pl.repeat(None, len(stories), dtype=pl.Float64, eager=True)
            values = values.scatter(part["index"], part["value"]).alias(f"{prefix}{label}")
            # A story that is listed once for each rater has the mean of their ratings.
            stories = stories.with_columns(values).with_columns(pl.col(values.name).mean().over(STORY))
    return stories.drop("ratings", "scores")


def with_judged(stories: pl.DataFrame, judged: pl.DataFrame) -> pl.DataFrame:
    """One collection's stories beside the judge's rows for them, whose reasons join the `notes`."""
    notes = pl.concat_str("notes", "judge: " + pl.col("unanswered"), separator="; ", ignore_nulls=True)
    return stories.hstack(judged.drop("origin")).with_columns(notes.replace("", None))


def distinct(stories: pl.DataFrame) -> pl.DataFrame:
    """A story that a table lists several times is one story."""
    return stories.unique(STORY, keep="first", maintain_order=True)


def with_systems(stories: pl.DataFrame) -> pl.DataFrame:
    """The collections are what is ranked. Where there is only one, its groups are."""
    by_group = stories["collection"].n_unique() == 1 and stories["group"].drop_nulls().n_unique() > 1
    return stories.with_columns(system=pl.coalesce("group", "collection") if by_group else "collection")
