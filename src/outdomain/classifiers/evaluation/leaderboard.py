"""A leaderboard: the models trained on one task, compared on one task's test rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, stdev

import numpy as np
import polars as pl

from outdomain.classifiers.evaluation.held_out import HeldOut
from outdomain.classifiers.evaluation.runs import Run, TaskResults, read_runs
from outdomain.classifiers.evaluation.study import RunFiles, Study
from outdomain.stats.comparisons import Ranking, against, beating, rank
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import METRICS, Metric, Outcomes, value


def dev_accuracy(runs: list[Run]) -> float | None:
    """The mean over folds of the mean over seeds."""
    by_fold = defaultdict(list)
    for run in runs:
        if run.dev:
            by_fold[run.files.fold].append(value(run.dev, "accuracy"))
    return fmean(map(fmean, by_fold.values())) if by_fold else None


@dataclass(frozen=True)
class Entry:
    """One model's runs on a leaderboard."""

    name: str
    runs: list[Run]
    missing: int  # runs that did not finish
    scored: list[Outcomes]  # each run's answers that count
    views: dict[str, dict[Metric, Estimate]]  # as in `HeldOut.views`

    @property
    def figures(self) -> dict[Metric, Estimate]:
        return self.views[""]

    @property
    def without_leaks(self) -> dict[Metric, Estimate]:
        """Empty if no test row leaks, or all do."""
        return self.views.get("_without_leaks", {})

    @property
    def with_leaks(self) -> dict[Metric, Estimate]:
        return self.views.get("_with_leaks", self.figures)

    @property
    def method(self) -> str:
        return self.runs[0].card.method

    @property
    def is_baseline(self) -> bool:
        return self.runs[0].settings.is_baseline

    @cached_property
    def collapsed(self) -> int:
        return sum(run.collapsed for run in self.runs)

    @property
    def spread(self) -> float | None:
        """The standard deviation of the runs' accuracies."""
        return stdev(value(run, "accuracy") for run in self.scored) if len(self.runs) > 1 else None

    @cached_property
    def dev_accuracy(self) -> float | None:
        return dev_accuracy(self.runs)


class Leaderboard(HeldOut):
    metric: Metric = "accuracy"  # what ranks and tests

    def __init__(self, trained: TaskResults, tested: TaskResults, listed: list[RunFiles]) -> None:
        super().__init__(trained, tested)
        self.trained, self.tested = trained, tested
        self.title = f"{trained.name} → {tested.name}" if self.transfer else trained.name
        self.published = trained.files.published.get(tested.name, {})
        ready = trained.ready and tested.ready
        self.classes, self.runs = read_runs(listed, self.documents) if ready else ([], [])
        self.expected = Counter(files.model for files in listed)  # in the config's order
        finished = {model: [run for run in self.runs if run.files.model == model] for model in self.expected}
        self.entries = {model: self._entry(model, runs) for model, runs in finished.items() if runs}
        self.missing = [model for model in self.expected if model not in self.entries]

    def _entry(self, model: str, runs: list[Run]) -> Entry:
        answers = defaultdict(list)
        for run in runs:
            for ending, view in self.views(run.test).items():
                answers[ending].append(view)
        views = {
            ending: {metric: estimate(own, metric, self.units) for metric in METRICS}
            for ending, own in answers.items()
        }
        return Entry(model, runs, self.expected[model] - len(runs), answers[""], views)

    @cached_property
    def folds(self) -> dict[int, Run]:
        """A run of each fold that has one, for what all of a fold's runs share: the rows and their labels."""
        return {run.files.fold: run for run in self.runs}

    @cached_property
    def test_rows(self) -> int:
        """Leaked or not, added up over the folds."""
        return sum(len(run.test.rows) for run in self.folds.values())

    @cached_property
    def leaked(self) -> int:
        return self.test_rows - sum(len(self.unleaked(run.test).rows) for run in self.folds.values())

    @cached_property
    def test_documents(self) -> pl.DataFrame:
        """Each document that is scored in some fold, once."""
        rows = np.concatenate([self.scored(run.test).rows for run in self.folds.values()])
        return self.documents[np.unique(rows)]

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
        """The figure of always answering the class that is most common in training."""
        guesses = []
        for fold, run in self.folds.items():
            common = self._trained_classes[fold].most_common(1)[0][0]
            answer = self.classes.index(common) if common in self.classes else len(self.classes)
            guesses.append(
                self.scored(replace(run.test, seed=0, predicted=np.full_like(run.test.truth, answer)))
            )
        return estimate(guesses, self.metric, self.units)

    @cached_property
    def ranking(self) -> Ranking:
        ranking = rank({name: entry.figures[self.metric] for name, entry in self.entries.items()})
        if ranking.leader in self.learners:
            # One test decides whether the leader beats the majority class, or the verdict could say both.
            p = against(self.learners, self.baseline)[ranking.leader]
            ranking.p_values.update(dict.fromkeys(self.entries.keys() - self.learners.keys(), p))
        return ranking

    @cached_property
    def learners(self) -> dict[str, Estimate]:
        entries = self.entries.items()
        return {name: entry.figures[self.metric] for name, entry in entries if not entry.is_baseline}

    @property
    def ranked(self) -> list[Entry]:
        return [self.entries[name] for name in self.ranking.order]

    @cached_property
    def no_better_than_baseline(self) -> list[str]:
        better = beating(self.learners, self.baseline)
        return [name for name in self.ranking.order if name in self.learners and name not in better]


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
