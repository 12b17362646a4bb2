"""The wording that the story tables share."""

import re

import polars as pl

from outdomain.stories.evaluation.columns import GIVEN, JUDGE, RATING

_NAMES = {"flesch": "Flesch ease", "transfer": "Transfer rate", "transfer_gain": "Transfer over shuffled"}
_NAMES[f"{RATING}rating"] = "Rating"
_CALLED = {JUDGE: "the judge's score", "words": "length alone", f"{RATING}rating": "people's ratings"}
# How a measure that the user named is called: in a heading, and in a sentence.
_OWN = {
    RATING: ("Rated {}", "people's {} ratings"),
    f"{JUDGE}_": ("Judged {}", "the judge's {} score"),
    GIVEN: ("Score {}", "the score '{}'"),
}

CONTROLS = {
    "transfer_shuffled": "Shuffled",
    "transfer_constant": "Constant",
    "transfer_untuned": "Untuned",
    "transfer_held_out": "Held-out authored",
}
QUALITY = pl.col("measure") == "quality"
WHOLE = pl.col("group").is_null()
SET = ["collection", "group"]
SET_NAME = pl.concat_str(SET, separator=" / ", ignore_nulls=True)
SPREAD = {"Min": pl.col("min"), "Max": pl.col("max"), "Mean": pl.col("mean"), "SD": pl.col("sd")}


def _own(measure: str, form: int) -> str | None:
    prefix = next(filter(measure.startswith, _OWN), None)
    return prefix and _OWN[prefix][form].format(measure.removeprefix(prefix))


def measure_name(measure: str) -> str:
    return _NAMES.get(measure) or _own(measure, 0) or measure.replace("_", " ").capitalize()


def called(measure: str) -> str:
    if measure.startswith(RATING) and not re.fullmatch(r"[a-z_]+", measure):  # a heading such as Score (1-5)
        return f"people's ratings in {quoted(measure.removeprefix(RATING))}"
    return _CALLED.get(measure) or _own(measure, 1) or measure


def quoted(name: object) -> str:
    return f"'{name}'"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def measure_names() -> pl.Expr:
    return pl.col("measure").map_elements(measure_name, pl.String)


def spans(low: str = "low", high: str = "high") -> pl.Expr:
    return pl.struct(low=low, high=high)


def figure(value: str, low: str, high: str) -> pl.Expr:
    return pl.struct(value=value, low=low, high=high)


def with_interval(value: float, low: float | None, high: float | None, spec: str = ".2f") -> str:
    spec = spec.replace(".", "z.")  # no -0.00
    return f"{value:{spec}}" + ("" if low is None else f" ({low:{spec}} to {high:{spec}})")


def wide(summary: pl.DataFrame, measures: dict[str, str]) -> pl.DataFrame:
    """A row for each collection and group, with the means of `measures` under their headings."""
    means = {
        heading: pl.col("mean").filter(pl.col("measure") == measure).first()
        for measure, heading in measures.items()
    }
    return summary.group_by(SET, maintain_order=True).agg(**means)
