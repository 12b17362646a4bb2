"""Studies drawn from known populations, for measuring the intervals' coverage and the tests' false alarms.

A model is right on a row if a latent normal is positive: its skill, plus effects of the group, the row and
the training run. The true figures are those of all the studies' rows together.

    python tests/stats/simulation.py [TRIALS [SEED [TABLE]]]  prints the tables in docs/methods/statistics.md
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from outdomain.stats.comparisons import rank
from outdomain.stats.intervals import estimate, is_pooled
from outdomain.stats.metrics import Outcomes, metrics_for

METRICS = metrics_for(has_positive=False)


def figures(counts):
    """Each metric of (..., truth, predicted) counts, as scikit-learn defines it."""
    right, rows, answers = np.einsum("...ii->...i", counts), counts.sum(-1), counts.sum(-2)
    with np.errstate(invalid="ignore"):
        by_class = np.nanmean(right / rows, -1), np.nanmean(2 * right / (rows + answers), -1)
    return dict(zip(METRICS, (right.sum(-1) / rows.sum(-1), *by_class), strict=True))


@dataclass(frozen=True)
class World:
    groups: int = 40
    size: float = 10  # the median rows in a group
    uneven: float = 0.6  # the SD of the log of a group's size
    accuracy: float = 0.8
    group_effect: float = 0.5  # shared by the models; each has its own too, 0.6 times as large
    seeds: int = 3
    seed_effect: float = 0.1  # the same in every fold
    run_effect: float = 0  # drawn afresh in each fold
    classes: int = 2
    pure: bool = False  # a group has one label, as a page does
    rare: tuple[float, float] | None = None  # the first class's share of the rows, and its recall
    mix: float = 0  # the SD of the log of a class's weight in a group
    lacking: float = 0  # the chance that a group lacks one class
    folds: int = 1  # groups are dealt to them in turn
    draws: int = 1  # each tests a random half of the groups, so that rows recur
    models: int = 2
    differing: float | None = None  # if set, the models' answers are the same but on about this many rows

    def _labels(self, random, units):
        if self.pure:
            return units % self.classes
        shares = np.full(self.classes, 1.0)
        if self.rare:
            shares[0] = self.rare[0] / (1 - self.rare[0]) * (self.classes - 1)
        shares = shares * random.lognormal(0, self.mix, (self.groups, self.classes))
        short = np.flatnonzero(random.random(self.groups) < self.lacking)
        shares[short, random.integers(self.classes, size=len(short))] = 0
        edges = shares.cumsum(axis=1) / shares.sum(axis=1, keepdims=True)
        return (random.random((len(units), 1)) > edges[units]).sum(axis=1)

    def study(self, random):
        """Each row's group, and each model's runs. The models are equally good, but not on the same rows."""
        sizes = np.maximum(1, np.round(self.size * random.lognormal(0, self.uneven, self.groups))).astype(int)
        units = np.repeat(np.arange(self.groups), sizes)
        truth = self._labels(random, units)
        group, row, own_group, own_row, noise = self.group_effect, 0.6, 0.6 * self.group_effect, 0.4, 0.35
        scale = np.linalg.norm([group, row, own_group, own_row, noise, self.seed_effect, self.run_effect])
        recall = np.where(truth == 0, self.rare[1], self.accuracy) if self.rare else self.accuracy

        def hardness(of_group, of_row):
            return random.normal(0, of_group, self.groups)[units] + random.normal(0, of_row, len(units))

        def answers(rows, right):
            wrong = (truth[rows] + random.integers(1, self.classes, len(rows))) % self.classes
            return np.where(right, truth[rows], wrong)

        shared = special.ndtri(recall) * scale + hardness(group, row)
        if self.draws > 1:
            tested = [random.permutation(self.groups)[units] < self.groups / 2 for _ in range(self.draws)]
        else:
            tested = [units % self.folds == fold for fold in range(self.folds)]
        tested = [np.flatnonzero(rows) for rows in tested]
        study = []
        for _ in range(1 if self.differing else self.models):
            own, runs = shared + hardness(own_group, own_row), []
            for seed, luck in enumerate(random.normal(0, self.seed_effect, self.seeds)):
                for fold, rows in enumerate(tested):
                    latent = own[rows] + random.normal(
                        luck + random.normal(0, self.run_effect), noise, len(rows)
                    )
                    runs.append(Outcomes(seed, fold, truth[rows], answers(rows, latent > 0), rows))
            study.append(runs)
        if self.differing:
            # Each model tosses a coin on the same few rows.
            tossed, runs = random.random(len(units)) < 2 * self.differing / len(units), study.pop()
            for _ in range(self.models):
                own = answers(np.arange(len(units)), random.random(len(units)) < 0.5)
                study.append(
                    [replace(r, predicted=np.where(tossed[r.rows], own[r.rows], r.predicted)) for r in runs]
                )
        return units, study

    def _counts(self, runs):
        """(seed, fold, truth, predicted)."""
        cells = [np.bincount(r.truth * self.classes + r.predicted, minlength=self.classes**2) for r in runs]
        return np.reshape(cells, (self.seeds, -1, self.classes, self.classes))

    metrics, figures = METRICS, staticmethod(figures)

    def _rows(self, counts):
        return counts.sum(axis=(-1, -2), keepdims=True)

    def measure(self, trials, metrics=None, seed=0):
        """For each metric: the coverage, how often some model is declared behind the leader, and, with one
        source a fold, the intervals' mean width over that of a t interval over the sources."""
        metrics = metrics or self.metrics
        random, counts, found = np.random.default_rng(seed), [], {metric: [] for metric in metrics}
        for _ in range(trials):
            units, study = self.study(random)
            counts.append(self._counts(study[0]))
            for metric in metrics:
                models = {str(model): estimate(runs, metric, units) for model, runs in enumerate(study)}
                pooled = is_pooled(study[0], metric)
                found[metric].append((*models["0"].interval(), bool(rank(models).behind), pooled))
        counts, rates = np.array(counts), {}
        if self.folds == self.groups:  # sources count alike
            counts = counts / self._rows(counts)
        for metric in metrics:
            low, high, alarms, pooled = np.array(found[metric]).T
            truth, width = np.full(trials, self.figures(counts.sum(axis=(0, 1, 2)))[metric]), None
            if self.folds == self.groups:
                sources = self.figures(counts)[metric].mean(axis=1)
                if not pooled.all():  # the figure is then that of an average source
                    truth[pooled == 0] = sources[pooled == 0].mean()
                half = (
                    special.stdtrit(self.groups - 1, 0.975) * sources.std(axis=1, ddof=1) / self.groups**0.5
                )
                width = (high - low).mean() / (2 * half).mean()
            rates[metric] = Rates(np.mean((low <= truth) & (truth <= high)), alarms.mean(), width)
        return rates


@dataclass(frozen=True)
class Rates:
    coverage: float
    alarms: float
    width: float | None


@dataclass(frozen=True)
class MultiLabelWorld(World):
    """A row has each label by chance, and a model gives it if a noisy score passes a threshold."""

    classes: int = 8
    shares: tuple[float, float] = (0.4, 0.05)  # of the commonest and the rarest label
    skill: float = 2.5  # how far a label raises the score, in standard deviations

    metrics = metrics_for(has_positive=False, multi_label=True)

    def study(self, random):
        sizes = np.maximum(1, np.round(self.size * random.lognormal(0, self.uneven, self.groups))).astype(int)
        units = np.repeat(np.arange(self.groups), sizes)
        shape, shares = (len(units), self.classes), np.geomspace(*self.shares, self.classes)

        def effect(of_group, of_row):
            return (random.normal(0, of_group, self.groups)[units] + random.normal(0, of_row, len(units)))[
                :, None
            ]

        # Labels go together within a row, and so do errors.
        leaning = random.normal(0, self.mix, (self.groups, self.classes))[units] + effect(0, 0.7)
        truth = random.random(shape) < special.expit(special.logit(shares) + leaning)
        shared, noise, study = effect(0.6 * self.group_effect, 0.3), random.normal(0, 0.8, shape), []
        threshold = -special.logit(shares) / self.skill / 2
        tested = [np.flatnonzero(units % self.folds == fold) for fold in range(self.folds)]
        for _ in range(self.models):
            own, runs = shared + effect(0.3 * self.group_effect, 0.2), []
            own_noise = noise + random.normal(0, 0.5, shape)
            for seed, luck in enumerate(random.normal(0, self.seed_effect, self.seeds)):
                for fold, rows in enumerate(tested):
                    margin = self.skill / 2 + own[rows] + luck + random.normal(0, self.run_effect)
                    scores = np.where(truth[rows], margin, -margin) + own_noise[rows]
                    given = scores + random.normal(0, 0.3, scores.shape) > threshold
                    runs.append(Outcomes(seed, fold, truth[rows], given, rows))
            study.append(runs)
        return units, study

    def _counts(self, runs):
        """(seed, fold, label, count): right answers, rows and answers; then all right rows, and all rows."""
        cells = []
        for run in runs:
            truth, given = run.truth, run.predicted
            exact = (truth == given).all(axis=1, keepdims=True) | np.zeros_like(truth)
            cells.append(np.stack([truth & given, truth, given, exact, np.ones_like(truth)], -1).sum(axis=0))
        return np.reshape(cells, (self.seeds, -1, self.classes, 5))

    def _rows(self, counts):
        return counts[..., -1:]

    @staticmethod
    def figures(counts):
        right, rows, answers, exact, every = np.moveaxis(counts, -1, 0)
        with np.errstate(invalid="ignore"):
            return {
                "accuracy": exact[..., 0] / every[..., 0],
                "micro_f1": 2 * right.sum(-1) / (rows + answers).sum(-1),
                "macro_f1": np.nanmean(2 * right / (rows + answers), -1),
            }


def sources(count, kind=World, **changes):
    """One source a fold."""
    usual = {"size": 200, "uneven": 0, "group_effect": 0.25, "seeds": 1, "seed_effect": 0, "run_effect": 0.05}
    return kind(groups=count, folds=count, **usual | changes)


_ONE_RUN = {"seeds": 1, "seed_effect": 0}
_ROWS = {"size": 1, "uneven": 0, **_ONE_RUN}

# The method was chosen on these, with other seeds than `main`'s.
WORLDS = {
    "40 groups, 3 seeds": World(),
    "12 groups": World(groups=12),
    "200 groups": World(groups=200),
    "Very uneven groups": World(groups=60, uneven=1.2),
    "One label a group": World(pure=True),
    "10 classes": World(classes=10),
    "Accuracy 0.95": World(accuracy=0.95),
    "No seed effect, one run": World(**_ONE_RUN),
    "Large seed effect, 5 seeds": World(seeds=5, seed_effect=0.3),
    "Large seed effect, 3 seeds": World(seed_effect=0.3),
    "5 overlapping draws": World(draws=5),
    "115 rows, no groups": World(groups=115, **_ROWS),
    "8 equal models": World(models=8),
    "A 5% class": World(rare=(0.05, 0.6), accuracy=0.95),
    "A 5% class, 300 rows, no groups": World(groups=300, rare=(0.05, 0.8), accuracy=0.95, **_ROWS),
    "A 5% class, 115 rows, no groups": World(groups=115, rare=(0.05, 0.85), accuracy=0.95, **_ROWS),
    "Models 5 rows apart, no groups": World(groups=500, differing=5, **_ROWS),
    "3 sources": sources(3),
    "5 sources": sources(5),
    "10 sources": sources(10),
    "22 sources": sources(22),
    "3 sources, 3 seeds": sources(3, seeds=3, seed_effect=0.1),
    "3 sources that do not differ": sources(3, group_effect=0, run_effect=0),
    "3 sources, accuracy 0.95": sources(3, accuracy=0.95),
    "5 sources, accuracy 0.95": sources(5, accuracy=0.95),
    "10 sources that differ widely": sources(10, group_effect=0.6, accuracy=0.9),
    "5 uneven sources": sources(5, uneven=1),
    "5 sources, half lack a class": sources(5, classes=3, lacking=0.5),
    "10 uneven sources, half lack a class": sources(10, classes=4, lacking=0.5, uneven=1, mix=0.7),
    "5 sources, a 5% class": sources(5, rare=(0.05, 0.6), accuracy=0.95),
    "3 sources, models 5 rows apart": sources(3, differing=5, uneven=0.1),
    "10 sources in 5 folds": replace(sources(10, uneven=0.6), folds=5),
    "30 sources in 5 folds": replace(sources(30, size=50, uneven=0.8), folds=5),
    "3 uneven sources in one test set": replace(sources(3, uneven=0.6), folds=1),
}

# These played no part in choosing the method.
FRESH = {
    "2 sources": sources(2),
    "4 sources of 30 rows": sources(4, size=30),
    "4 sources, 8 equal models": sources(4, models=8),
    "6 sources, accuracy 0.55, 6 classes": sources(6, accuracy=0.55, classes=6, group_effect=0.4),
    "7 very uneven sources, 3 seeds": sources(7, uneven=1.5, seeds=3, seed_effect=0.1),
    "8 sources, class shares differ": sources(8, classes=3, mix=1),
    "12 sources, one label each": sources(12, classes=3, pure=True, size=60),
    "16 sources, a 5% class, shares differ": sources(16, rare=(0.05, 0.5), accuracy=0.93, mix=0.8),
    "22 uneven sources, 6 classes, some lacking": sources(22, classes=6, uneven=0.8, mix=0.8, lacking=0.3),
    "22 sources, models 8 rows apart": sources(22, differing=8, uneven=0.5),
    "48 sources in 6 folds": replace(sources(48, size=30, uneven=0.5, run_effect=0.08), folds=6),
    "12 sources in 3 folds, 3 seeds": replace(sources(12, size=100, uneven=0.8, seeds=3), folds=3),
    "6 sources in one test set": replace(sources(6, uneven=0.8), folds=1),
    "1,000 rows in 5 folds, no groups": World(groups=1000, folds=5, classes=4, **_ROWS),
    "5,000 rows, a 5% class, no groups": World(groups=5000, rare=(0.05, 0.6), accuracy=0.97, **_ROWS),
}


MULTI_LABEL = {
    "400 rows, 8 labels": MultiLabelWorld(groups=400, **_ROWS),
    "100 rows, 8 labels": MultiLabelWorld(groups=100, **_ROWS),
    "400 rows, 48 labels, down to 1%": MultiLabelWorld(
        groups=400, classes=48, shares=(0.25, 0.01), skill=4, **_ROWS
    ),
    "2,000 rows, 28 hard labels": MultiLabelWorld(groups=2000, classes=28, shares=(0.3, 0.003), **_ROWS),
    "Most rows have no label": MultiLabelWorld(
        groups=1000, classes=4, shares=(0.05, 0.01), skill=3.5, **_ROWS
    ),
    "40 groups, 3 seeds": MultiLabelWorld(),
    "12 groups, label shares differ": MultiLabelWorld(groups=12, size=30, mix=0.7),
    "3 sources": sources(3, MultiLabelWorld),
    "5 uneven sources, label shares differ": sources(5, MultiLabelWorld, uneven=0.8, mix=0.7),
    "30 sources in 5 folds": replace(sources(30, MultiLabelWorld, size=50, uneven=0.8), folds=5),
}


def main(trials=2000, seed=3, table=None):
    tables = [WORLDS, FRESH, MULTI_LABEL]
    for worlds in tables if table is None else [tables[table]]:
        for name, world in worlds.items():
            rates = world.measure(trials, seed=seed).values()
            cells = [f"{100 * rate.coverage:.1f}" for rate in rates]
            alarms, width = max(rate.alarms for rate in rates), max(rate.width or 0 for rate in rates)
            cells += [f"{100 * alarms:.1f}", f"{width:.2f}" if width else "–"]
            print(f"| {name} | {' | '.join(cells)} |")
        print(flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
