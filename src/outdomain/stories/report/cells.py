"""The wording that the story tables share."""

import polars as pl

_NAMES = {"flesch": "Flesch ease", "transfer": "Transfer rate", "transfer_gain": "Transfer over shuffled"}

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


def measure_name(measure: str) -> str:
    return _NAMES.get(measure) or measure.replace("_", " ").capitalize()


def measure_names() -> pl.Expr:
    return pl.col("measure").map_elements(measure_name, pl.String)


def span(low: float | None, high: float | None, spec: str = ".2f") -> str | None:
    return None if low is None or high is None else f"{low:{spec}} to {high:{spec}}"


def spans(low: str = "low", high: str = "high", spec: str = ".2f") -> pl.Expr:
    return pl.struct(low, high).map_elements(lambda ends: span(ends[low], ends[high], spec), pl.String)


def with_interval(value: float, low: float | None, high: float | None, spec: str = ".2f") -> str:
    return f"{value:{spec}}" + (f" ({ends})" if (ends := span(low, high, spec)) else "")


def wide(summary: pl.DataFrame, measures: dict[str, str]) -> pl.DataFrame:
    """A row for each collection and group, with the means of `measures` under their headings."""
    means = {
        heading: pl.col("mean").filter(pl.col("measure") == measure).first()
        for measure, heading in measures.items()
    }
    return summary.group_by(SET, maintain_order=True).agg(**means)
