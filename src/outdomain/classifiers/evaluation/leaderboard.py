"""A leaderboard: the models trained on one task, compared on one task's test rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, stdev

import numpy as np
import polars as pl

from outdomain.classifiers import schemas
from outdomain.classifiers.evaluation.runs import Run, TaskResults, read_runs
from outdomain.classifiers.evaluation.study import RunFiles, Study
from outdomain.corpora.duplicates import families
from outdomain.stats.comparisons import Ranking, against, beating, rank
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import METRICS, Metric, Outcomes, value
from outdomain.tables.text import fold as spelling


@dataclass(frozen=True)
class Entry:
    """One model's runs on a leaderboard."""

    name: str
    runs: list[Run]
    missing: int  # runs that did not finish
    figures: dict[Metric, Estimate]
    without_leaks: dict[Metric, Estimate]  # empty if no test row leaks, or all do

    @property
    def method(self) -> str:
        return self.runs[0].card.method

    @property
    def is_baseline(self) -> bool:
        return self.runs[0].settings.is_baseline

    @cached_property
    def collapsed(self) -> int:
        """Runs that give one answer throughout. The baseline is meant to."""
        return 0 if self.is_baseline else sum(run.test.collapsed for run in self.runs)

    @property
    def spread(self) -> float | None:
        """The standard deviation of the runs' accuracies."""
        return stdev(value(run.test, "accuracy") for run in self.runs) if len(self.runs) > 1 else None

    @cached_property
    def dev_accuracy(self) -> float | None:
        by_fold = defaultdict(list)
        for run in self.runs:
            if run.dev:
                by_fold[run.files.fold].append(value(run.dev, "accuracy"))
        return fmean(map(fmean, by_fold.values())) if by_fold else None


class Leaderboard:
    def __init__(self, trained: TaskResults, tested: TaskResults, listed: list[RunFiles]) -> None:
        self.trained, self.tested = trained, tested
        self.transfer = trained is not tested
        self.title = f"{trained.name} → {tested.name}" if self.transfer else trained.name
        self.published = trained.files.published.get(tested.name, {})
        ready = trained.ready and tested.ready
        self.classes, self.runs = read_runs(listed, self.documents) if ready else ([], [])
        self.expected = Counter(files.model for files in listed)  # in the config's order
        finished = {model: [run for run in self.runs if run.files.model == model] for model in self.expected}
        self.entries = {model: self._entry(model, runs) for model, runs in finished.items() if runs}
        self.missing = [model for model in self.expected if model not in self.entries]

    @cached_property
    def documents(self) -> pl.DataFrame:
        """The tested task's documents, with its labels spelt as the training task spells them."""
        known = {spelling(label): label for label in self.trained.documents["label"].unique()}
        documents = self.tested.documents
        labels = documents["label"].unique().to_list() if self.transfer else []
        respelt = {label: known.get(spelling(label), label) for label in labels}
        return documents.with_columns(pl.col("label").replace(respelt))

    def _entry(self, model: str, runs: list[Run]) -> Entry:
        clean = [kept for run in runs if len((kept := self.unleaked(run)).truth)] if self.leaked else []
        figures = self._figures([run.test for run in runs])
        return Entry(model, runs, self.expected[model] - len(runs), figures, self._figures(clean))

    def _figures(self, runs: list[Outcomes]) -> dict[Metric, Estimate]:
        return {metric: estimate(runs, metric, self._units) for metric in METRICS} if runs else {}

    @cached_property
    def _units(self) -> int:
        return int(self.documents["unit"].to_numpy().max()) + 1

    @cached_property
    def folds(self) -> dict[int, Run]:
        """A run of each fold that has one, for what all of a fold's runs share: the rows and their labels."""
        return {run.files.fold: run for run in self.runs}

    @cached_property
    def _leaks(self) -> dict[int, np.ndarray]:
        """For each fold, whether each of the tested task's documents has a twin that the model has seen."""
        documents = self.documents
        if not self.transfer:
            leaked = {fold: self.tested.rows_where(fold, pl.col("leaked")) for fold in self.folds}
            return {fold: np.isin(documents["row"], rows) for fold, rows in leaked.items()}
        family = families(pl.concat([documents["text"], self.trained.documents["text"]]))
        own, other = np.split(family, [len(documents)])
        seen = pl.col("part").is_in(["train", "dev"])
        return {fold: np.isin(own, other[self.trained.rows_where(fold, seen)]) for fold in self.folds}

    def unleaked(self, run: Run) -> Outcomes:
        return run.test.where(~self._leaks[run.files.fold][run.rows[run.is_test]])

    @cached_property
    def scored(self) -> int:
        """Test rows, added up over the folds."""
        return sum(len(run.test.truth) for run in self.folds.values())

    @cached_property
    def leaked(self) -> int:
        return self.scored - sum(len(self.unleaked(run).truth) for run in self.folds.values())

    @cached_property
    def test_documents(self) -> pl.DataFrame:
        """Each document that is tested in some fold, once."""
        return self.documents[
            np.unique(np.concatenate([run.rows[run.is_test] for run in self.folds.values()]))
        ]

    @cached_property
    def _trained_classes(self) -> dict[int, Counter[str]]:
        labels = self.trained.documents["label"]
        rows = {fold: self.trained.rows_where(fold, pl.col("part") == "train") for fold in self.folds}
        return {fold: Counter(sorted(labels.gather(chosen))) for fold, chosen in rows.items()}

    @property
    def unknown_labels(self) -> dict[str, int]:
        """Test rows of each class that no fold was trained on."""
        known = set().union(*self._trained_classes.values())
        return dict(Counter(label for label in self.test_documents["label"] if label not in known))

    @cached_property
    def baseline(self) -> Estimate:
        """The accuracy of always answering the class that is most common in training."""
        guesses = []
        for fold, run in self.folds.items():
            common = self._trained_classes[fold].most_common(1)[0][0]
            answer = self.classes.index(common) if common in self.classes else len(self.classes)
            guesses.append(replace(run.test, seed=0, predicted=np.full_like(run.test.truth, answer)))
        return estimate(guesses, "accuracy", self._units)

    @cached_property
    def ranking(self) -> Ranking:
        ranking = rank({name: entry.figures["accuracy"] for name, entry in self.entries.items()})
        if ranking.leader in self._learners:
            # One test decides whether the leader beats the majority class, or the verdict could say both.
            p = against(self._learners, self.baseline)[ranking.leader]
            ranking.p_values.update(dict.fromkeys(self.entries.keys() - self._learners.keys(), p))
        return ranking

    @cached_property
    def _learners(self) -> dict[str, Estimate]:
        entries = self.entries.items()
        return {name: entry.figures["accuracy"] for name, entry in entries if not entry.is_baseline}

    @property
    def ranked(self) -> list[Entry]:
        return [self.entries[name] for name in self.ranking.order]

    @cached_property
    def no_better_than_baseline(self) -> list[str]:
        better = beating(self._learners, self.baseline)
        return [name for name in self.ranking.order if name in self._learners and name not in better]

    def metrics(self) -> Iterator[tuple[str, str, str, int, int, str, float, int]]:
        """Rows of `METRICS`."""
        for entry in self.entries.values():
            for run in entry.runs:
                key = (self.trained.name, self.tested.name, entry.name, run.files.seed, run.files.fold)
                views = {"": run.test, **({"_without_leaks": self.unleaked(run)} if self.leaked else {})}
                for suffix, outcomes in views.items():
                    for metric in METRICS if len(outcomes.truth) else ():
                        yield *key, metric + suffix, value(outcomes, metric), len(outcomes.truth)
                yield (
                    *key,
                    "collapsed",
                    float(run.test.collapsed and not entry.is_baseline),
                    len(run.test.truth),
                )


def read_study(study: Study) -> tuple[list[TaskResults], list[Leaderboard]]:
    """The tasks, and their leaderboards: first those within a task, then those across tasks."""
    tasks = {name: TaskResults(name, files) for name, files in study.tasks.items()}
    listed = defaultdict(list)
    for files in study.runs:
        listed[files.task, files.test].append(files)
    pairs = sorted(listed, key=lambda pair: pair[0] != pair[1])
    return list(tasks.values()), [
        Leaderboard(tasks[task], tasks[test], listed[task, test]) for task, test in pairs
    ]


def metrics_table(boards: list[Leaderboard]) -> pl.DataFrame:
    return pl.DataFrame([row for board in boards for row in board.metrics()], schemas.METRICS, orient="row")
