"""A leaderboard: the models trained on one task, compared on one task's test rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, stdev

import numpy as np
import polars as pl

from outdomain.classifiers.decision import answers, goal_of
from outdomain.classifiers.evaluation.held_out import SEEN, HeldOut
from outdomain.classifiers.evaluation.runs import Run, TaskResults, read_runs
from outdomain.classifiers.evaluation.study import RunFiles, Study
from outdomain.classifiers.objective import Objective
from outdomain.corpora.label_sets import classes_of, flat, named, targets, within
from outdomain.stats.comparisons import Ranking, against, beating, rank
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import METRICS, Metric, Outcomes, joined, metrics_for, value


def _on_development(runs: list[Run], metric: Metric, units: np.ndarray) -> float | None:
    scored = [run.dev for run in runs if run.dev]
    return estimate(scored, metric, units).value if scored else None


@dataclass(frozen=True)
class Entry:
    """One model's runs on a leaderboard."""

    name: str
    runs: list[Run]
    missing: int  # runs that did not finish
    scored: list[Outcomes]  # each run's answers that count
    views: dict[str, dict[Metric, Estimate]]  # as in `HeldOut.views`
    dev: float | None  # the task's metric on development rows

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

    def spread(self, metric: Metric) -> float | None:
        """The standard deviation of the runs' figures."""
        return stdev(value(run, metric) for run in self.scored) if len(self.runs) > 1 else None

    @cached_property
    def by_seed(self) -> list[Outcomes]:
        """Each seed's answers that count, over all folds."""
        seeds = sorted({run.seed for run in self.scored})
        return [joined([run for run in self.scored if run.seed == seed]) for seed in seeds]


class Leaderboard(HeldOut):
    def __init__(self, trained: TaskResults, tested: TaskResults, listed: list[RunFiles]) -> None:
        super().__init__(trained, tested)
        self.trained, self.tested = trained, tested
        self.title = f"{trained.name} → {tested.name}" if self.transfer else trained.name
        self.published = trained.files.published.get(tested.name, {})
        ready = trained.ready and tested.ready and any(files.predictions.exists() for files in listed)
        self.objective = trained.objective if ready else Objective()
        self.classes, self.runs = (
            read_runs(listed, self.documents, self.objective.positive) if ready else ([], [])
        )
        self.multi_label = self.objective.multi_label
        self.metrics = metrics_for(any(run.test.has_positive for run in self.runs), self.multi_label)
        self.plain: Metric = "micro_f1" if self.multi_label else "accuracy"  # it fits any set of rows
        # What ranks and tests. A class that is never tested has no figure.
        self.metric: Metric = self.objective.metric if self.objective.metric in self.metrics else self.plain
        self.expected = Counter(files.model for files in listed)  # in the config's order
        finished = {model: [run for run in self.runs if run.files.model == model] for model in self.expected}
        self.entries = {model: self._entry(model, runs) for model, runs in finished.items() if runs}
        self.missing = [model for model in self.expected if model not in self.entries]

    def _entry(self, model: str, runs: list[Run]) -> Entry:
        found = defaultdict(list)
        for run in runs:
            for ending, view in self.views(run.test).items():
                found[ending].append(view)
        views = {
            ending: {metric: estimate(own, metric, self.units) for metric in self.metrics}
            for ending, own in found.items()
        }
        # Development rows that lack the positive class would tie every model.
        can_tell = not METRICS[self.metric].of_positive or any(r.dev and r.dev.has_positive for r in runs)
        dev = _on_development(runs, self.metric if can_tell else self.plain, self.units)
        return Entry(model, runs, self.expected[model] - len(runs), found[""], views, dev)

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
    def sources(self) -> tuple[pl.Series, np.ndarray]:
        """The groups' names, and each document's position among them: one past the last, if it has none."""
        groups = self.documents["group"]
        names = groups.drop_nulls().unique().sort()
        return names, (groups.rank("dense") - 1).fill_null(len(names)).to_numpy().astype(np.int64)

    @cached_property
    def seen_groups(self) -> list[str]:
        """The groups that some fold is both trained and tested on."""
        seen: set[str] = set()
        for fold, run in self.folds.items():
            trained = self.trained.documents["group"].gather(self.trained.rows_where(fold, SEEN))
            tested = self.documents["group"].gather(run.test.rows).drop_nulls()
            seen |= set(tested.unique()) & set(trained.unique())
        return sorted(seen)

    def _trained_labels(self, fold: int) -> pl.Series:
        return self.trained.documents["label"].gather(
            self.trained.rows_where(fold, pl.col("part") == "train")
        )

    @property
    def unknown_labels(self) -> dict[str, int]:
        """Test rows of each class that no fold was trained on."""
        known = {label for fold in self.folds for label in classes_of(self._trained_labels(fold))}
        return dict(Counter(label for label in flat(self.test_documents["label"]) if label not in known))

    def _guess(self, fold: int) -> np.ndarray:
        """What the baseline answers: the class that is most common in training, or the best set of labels."""
        labels = self._trained_labels(fold)
        known = classes_of(labels)
        goal = goal_of(self.objective, known, targets(labels, known))
        guess = named(answers(goal.blind(), goal.shares[None].astype(np.float32)), known)
        return (
            targets(guess, self.classes)[0] if within(guess, self.classes)[0] else np.array(len(self.classes))
        )

    @cached_property
    def _guesses(self) -> list[Outcomes]:
        guesses = []
        for fold, run in self.folds.items():
            predicted, scores = np.full_like(run.test.truth, self._guess(fold)), np.zeros(len(run.test.truth))
            guesses.append(self.scored(replace(run.test, seed=0, predicted=predicted, scores=scores)))
        return guesses

    @cached_property
    def baseline(self) -> Estimate:
        """The figure of the majority class."""
        return estimate(self._guesses, self.metric, self.units)

    def chance(self, entry: Entry) -> float:
        """What can be had without the text: by the majority class, or by a model's answers in any order."""
        random = np.random.default_rng(0)

        def shuffled(run: Outcomes) -> Outcomes:
            return replace(run, truth=random.permutation(run.truth))

        draws = [estimate(list(map(shuffled, entry.scored)), self.metric, self.units).value for _ in range(3)]
        return max(self.baseline.value, fmean(draws))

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

    @cached_property
    def no_better_than_guessing(self) -> list[str]:
        """Those that beat the majority class on a metric where guesses do, and on no other evidence."""
        if self.multi_label or not METRICS[self.metric].guessable:  # there, the baseline is the best guess
            return []
        # No answer that ignores the text can do better than the majority class on balanced accuracy.
        own = {name: self.entries[name].figures["balanced_accuracy"] for name in self.learners}
        cleared = beating(own, estimate(self._guesses, "balanced_accuracy", self.units))
        return [name for name in own if name not in cleared and name not in self.no_better_than_baseline]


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
