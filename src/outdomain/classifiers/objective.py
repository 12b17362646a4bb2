"""What a task's models are trained for and judged by."""

from typing import TYPE_CHECKING, Literal

from outdomain.errors import OutdomainError, suggest
from outdomain.settings import Settings

if TYPE_CHECKING:
    import polars as pl

MetricName = Literal["accuracy", "balanced_accuracy", "micro_f1", "macro_f1", "f1", "average_precision"]
OF_ONE_CLASS = ("f1", "average_precision")

_EVEN = 0.8  # the effective number of classes, as a share of their number: two classes at 3 to 1 have 0.8
_STRAY = 5  # a label with fewer rows is more often a slip than a class
_TESTABLE = 100  # rows of a label: with fewer, its own F1 is mostly noise, and so is their mean


class Objective(Settings):
    metric: MetricName = "accuracy"
    positive: str | None = None  # the class that matters, as the documents spell it
    chosen: bool = False  # whether the metric was chosen from the class balance, and not by the config
    multi_label: bool = False


def objective(
    documents: "pl.DataFrame", metric: MetricName | None = None, positive: str | None = None
) -> Objective:
    """Settle what the config leaves open. A test file's labels have no say."""
    from outdomain.corpora.label_sets import class_sizes, is_multi
    from outdomain.tables.text import fold

    known = documents.filter(documents["part"].ne_missing("test")) if "part" in documents else documents
    sizes = dict(sorted(class_sizes(known["label"]).items(), key=lambda item: item[::-1]))
    if positive is not None:
        alike = [name for name in sizes if fold(name).removesuffix(".0") == fold(positive).removesuffix(".0")]
        if not alike:
            raise OutdomainError(f"`positive`: there is no class '{positive}'. {suggest(positive, sizes)}")
        positive = positive if positive in alike else alike[0]
    multi_label, testable = is_multi(known["label"]), sum(size >= _TESTABLE for size in sizes.values())
    if len(real := {name: size for name, size in sizes.items() if size >= _STRAY}) >= 2:
        sizes = real
    uneven = sum(sizes.values()) ** 2 <= _EVEN * len(sizes) * sum(size**2 for size in sizes.values())
    if positive is None and len(sizes) == 2 and not multi_label and (uneven or metric in OF_ONE_CLASS):
        positive = next(iter(sizes))
    if positive is None and metric in OF_ONE_CLASS:
        raise OutdomainError(
            f"`metric: {metric}` is about one class, and there are {len(sizes)}. "
            "Name it with `positive`, or use `metric: macro_f1`."
        )
    fitting: MetricName = "accuracy" if not uneven else "macro_f1" if positive is None else "f1"
    if multi_label:
        fitting = "f1" if positive else "macro_f1" if uneven and testable >= 0.9 * len(sizes) else "micro_f1"
    elif metric == "micro_f1":  # with one label a row, they are the same
        metric = "accuracy"
    return Objective(
        metric=metric or fitting, positive=positive, chosen=metric is None, multi_label=multi_label
    )
