"""An audit's findings, as data and as sentences."""

from collections.abc import Iterator

from pydantic import BaseModel

from outdomain.wording import counted, series


class Distance(BaseModel):
    """How far a test set's words are from those of the training and development rows."""

    unseen_words: float  # the share of running words
    divergence: float  # Jensen-Shannon, in bits: 0 for the same frequencies, 1 for no word in common


class Sides(BaseModel):
    """One fold."""

    train: dict[str, int]  # label -> rows
    dev: dict[str, int]
    test: dict[str, int]
    sizes: dict[str, int] = {}  # part -> rows; format 1 has none
    leaked: int  # test rows with a twin among the training or development rows
    leaked_exactly: int  # those whose twin is an exact duplicate
    test_in_trained_groups: int
    dev_in_trained_groups: int
    train_length: float  # the median, in words
    test_length: float
    distance: Distance
    distance_if_shuffled: Distance  # the yardstick: small samples differ by chance alone

    def rows(self, part: str) -> int:
        return self.sizes.get(part, sum(getattr(self, part).values()))


class Audit(BaseModel):
    rows: int
    classes: dict[str, int]  # label -> rows, largest first
    rows_by_labels: list[int] = []  # in a multi-label task: the rows with no label, with one, and so on
    groups: int
    duplicates: int  # rows that repeat another, but for case and spacing
    near_duplicates: int  # further rows that are a twin of another
    largest_family: int
    conflicts: int  # texts under several labels
    conflicting_ids: list[list[str]]  # the rows of the first of these
    unavoidable_errors: int  # rows that the conflicts force any model to get wrong
    untested_twins: int  # held-out rows that no fold tests, for a twin in training
    folds: list[Sides]

    def lines(self) -> list[str]:
        """The whole audit."""
        return [*self.facts(), *self.warnings()]

    def facts(self) -> list[str]:
        sizes = list(self.classes.values()) or [0]
        span = f"{sizes[-1]:,}" + (f" to {sizes[0]:,}" if sizes[0] > sizes[-1] else "")
        groups = f", in {counted(self.groups, 'group')}" if self.groups else ""
        classes = counted(len(self.classes), "class", "classes")
        facts = [
            f"{counted(self.rows, 'row')} in {classes} of {span} rows each{groups}.",
            f"{counted(self.duplicates, 'exact duplicate')} and "
            f"{counted(self.near_duplicates, 'near-duplicate')} of other rows.",
        ]
        if counts := self.rows_by_labels:
            facts.append(
                f"A row has {sum(self.classes.values()) / self.rows:.1f} labels on average, and at most "
                f"{len(counts) - 1}; {counted(counts[0], 'row has', 'rows have')} none."
            )
        if self.untested_twins:
            rows = counted(self.untested_twins, "held-out row has", "held-out rows have")
            facts.append(f"{rows} a twin in training, and so no part in any figure.")
        return facts

    def warnings(self) -> list[str]:
        """What needs the user's attention."""
        return [*self.corpus_warnings(), *self._twins(), *self.split_warnings()]

    def corpus_warnings(self, by_accuracy: bool = True) -> Iterator[str]:
        if self.conflicts:
            what = "set of labels" if self.rows_by_labels else "label"
            yield (
                f"{counted(self.conflicts, 'text has', 'texts have')} more than one {what}, so any model "
                f"gets at least {self.unavoidable_errors:,} of the {self.rows:,} rows wrong."
            )
        sizes = list(self.classes.values())
        if by_accuracy and not self.rows_by_labels and len(sizes) > 1 and sizes[0] >= 0.75 * self.rows:
            yield (
                f"Class '{next(iter(self.classes))}' has {sizes[0] / self.rows:.0%} of the rows: "
                "read balanced accuracy and macro-F1 rather than accuracy."
            )
        if small := [f"'{label}' ({size})" for label, size in self.classes.items() if size < 10]:
            yield f"Too small to learn and test well, with under 10 rows: {series(small)}."
        if self.largest_family > max(0.2 * self.rows, 10):
            yield f"{self.largest_family:,} of the {self.rows:,} rows are copies or near-copies of one text."

    def _total(self, finding: str) -> int:
        return sum(getattr(fold, finding) for fold in self.folds)

    def _of_test_rows(self, count: int) -> str:
        over = f" (over {len(self.folds)} folds)" if len(self.folds) > 1 else ""
        return f"{count:,} of {sum(fold.rows('test') for fold in self.folds):,} test rows{over}"

    def _twins(self) -> Iterator[str]:
        if leaked := self._total("leaked"):
            yield (
                f"{self._of_test_rows(leaked)} {'has' if leaked == 1 else 'have'} a twin in training; "
                f"for {self._total('leaked_exactly'):,} it is an exact duplicate."
            )

    def split_warnings(self) -> Iterator[str]:
        """Faults of the split other than twins, whose effect the report measures."""
        if shared := self._total("test_in_trained_groups"):
            yield f"Groups sit on both sides: training holds the group of {self._of_test_rows(shared)}."
        elif self._total("dev_in_trained_groups"):
            yield (
                "Development rows come from groups that are trained on, so their scores are those of seen "
                "groups. The test figures are of unseen ones."
            )
        untrained = {
            label for fold in self.folds for label in (fold.test | fold.dev) if label not in fold.train
        }
        if untrained:
            names = series(f"'{label}'" for label in sorted(untrained))
            where = " in a fold, so never predicted there" if len(self.folds) > 1 else ", so never predicted"
            yield f"Missing from training{where}: {names}."
        tested = {label for fold in self.folds for label in fold.test}
        if tested and (untested := [f"'{label}'" for label in self.classes if label not in tested]):
            yield (
                f"Missing from the test set, so no figure speaks for them: {series(untested)}. "
                "A class needs rows, in separate groups, for both sides."
            )
