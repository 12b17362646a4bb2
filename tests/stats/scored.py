"""Studies with scores, for the metrics of one class, a new source's range and the choice of model.

python tests/stats/scored.py [TRIALS [SEED]]    prints their tables in docs/methods/statistics.md
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
from sklearn import metrics as oracle

from outdomain.stats.comparisons import rank
from outdomain.stats.intervals import estimate, is_pooled
from outdomain.stats.metrics import Outcomes, joined, value
from outdomain.stats.ranges import new_source_range
from outdomain.stats.selection import selection_bias

ORACLES = {
    "average_precision": lambda run: oracle.average_precision_score(run.truth == run.positive, run.scores),
    "precision": lambda run: oracle.precision_score(*_binary(run), zero_division=0),
    "recall": lambda run: oracle.recall_score(*_binary(run), zero_division=0),
    "f1": lambda run: oracle.f1_score(*_binary(run), zero_division=0),
}


def _binary(run):
    return run.truth == run.positive, run.predicted == run.positive


@dataclass(frozen=True)
class World:
    """Two classes. A score is normal, and a positive row's is higher by its group's separation."""

    groups: int
    size: float = 1  # the median rows in a group
    uneven: float = 0  # the SD of the log of a group's size
    share: float = 0.05  # of the positive class
    mix: float = 0  # the SD of the log of that share, over groups
    separation: float = 2
    spread: float = 0  # its SD over groups
    odd: float = 0  # the chance that a group is one on which no model does better than chance
    own: float = 0  # the SD of what each model adds to it in each group
    folds: int = 1
    draws: int = 1  # each tests a random half of the groups
    models: int = 2
    step: float = 0  # each model's separation is lower than the last one's by this much

    def study(self, random):
        sizes = np.maximum(1, np.round(self.size * random.lognormal(0, self.uneven, self.groups))).astype(int)
        units = np.repeat(np.arange(self.groups), sizes)
        shares = (self.share * random.lognormal(0, self.mix, self.groups)).clip(0, 0.9)
        truth = (random.random(len(units)) < shares[units]).astype(int)
        apart = random.normal(self.separation, self.spread, self.groups) * (
            random.random(self.groups) > self.odd
        )
        tested = [units % self.folds == fold for fold in range(self.folds)]
        if self.draws > 1:
            tested = [(random.random(self.groups) < 0.5)[units] for _ in range(self.draws)]
        hardness, study = random.normal(0, 0.8, len(units)), []
        for model in range(self.models):
            own = apart + random.normal(-model * self.step, self.own, self.groups)
            scores = (truth - 0.5) * own[units] + hardness + random.normal(0, 0.6, len(units))
            answers = (scores > 1 - 2 * self.share).astype(int)
            run = Outcomes(0, 0, truth, answers, np.arange(len(units)), 1, scores)
            study.append([replace(run.where(rows), fold=fold) for fold, rows in enumerate(tested)])
        return units, study

    def intervals(self, trials, seed=0):
        """Each metric's coverage, and how often one of two equal models is declared behind."""
        random, every, found = np.random.default_rng(seed), [], {metric: [] for metric in ORACLES}
        for _ in range(trials):
            units, study = self.study(random)
            every += study[0]
            for metric, trial in found.items():
                models = {str(model): estimate(runs, metric, units) for model, runs in enumerate(study)}
                trial.append(
                    (*models["0"].interval(), bool(rank(models).behind), is_pooled(study[0], metric))
                )
        rates = {}
        for metric, trial in found.items():
            low, high, alarms, pooled = np.array(trial).T
            truth = np.full(trials, ORACLES[metric](joined(every)))
            if self.folds == self.groups:  # unless they are pooled, the figure is that of an average source
                own = np.reshape([value(run, metric) for run in every], (trials, -1))
                truth[pooled == 0] = own[pooled == 0].mean() if not pooled.all() else 0
            rates[metric] = np.mean((low <= truth) & (truth <= high)), alarms.mean()
        return rates

    def ranges(self, trials, metric, seed=0):
        """How often the range from `groups` sources holds one more source's figure, and its mean width."""
        random, found = np.random.default_rng(seed), []
        world = replace(self, groups=self.groups + 1, folds=self.groups + 1, models=1)
        for _ in range(trials):
            runs = world.study(random)[1][0]
            figures, rows = np.array([(value(run, metric), len(run.rows)) for run in runs]).T
            low, high = new_source_range(figures[1:], rows[1:])
            found.append((low <= figures[0] <= high, high - low))
        return np.mean(found, axis=0)

    def choices(self, trials, seed=0):
        """The mean error of the chosen model's own accuracy and of the quoted one, and its coverage."""
        random, values, found = np.random.default_rng(seed), [], []
        for _ in range(trials):
            units, study = self.study(random)
            models = [estimate(runs, "accuracy", units) for runs in study]
            values.append([model.value for model in models])
            best = models[chosen := int(np.argmax(values[-1]))]
            quoted = replace(best, value=best.value - selection_bias(models, self.draws == 1))
            found.append((chosen, best.value, quoted.value, *quoted.interval()))
        chosen, own, quoted, low, high = np.array(found).T
        truth = np.mean(values, axis=0)[chosen.astype(int)] if self.step else np.mean(values)
        return np.mean(own - truth), np.mean(quoted - truth), np.mean((low <= truth) & (truth <= high))


def sources(count, **changes):
    """One source a fold."""
    return World(count, folds=count, **{"size": 200, "share": 0.5, "spread": 0.4, "own": 0.2} | changes)


INTERVALS = {
    "200 rows, a 5% class": World(200),
    "1,000 rows, a 5% class": World(1000),
    "1,000 rows in 5 folds, a 5% class": World(1000, folds=5),
    "400 rows, a 20% class, weak models": World(400, share=0.2, separation=0.8),
    "500 rows, a 10% class, strong models": World(500, share=0.1, separation=3.5),
    "40 uneven groups, shares differ": World(40, 20, 0.6, 0.1, 0.7, spread=0.5, own=0.2),
    "4 sources, a 20% class": sources(4, share=0.2),
    "12 sources, a 5% class, shares differ": sources(12, share=0.05, mix=0.8),
}
RANGES = {
    "2 sources": sources(2),
    "3 sources that do not differ": sources(3, spread=0, own=0),
    "5 uneven sources": sources(5, uneven=0.9),
    "6 sources, strong models": sources(6, separation=3.8, spread=0.7),
    "8 sources, the models fail on one in ten": sources(8, odd=0.1),
    "12 sources, a 15% class, shares differ": sources(12, share=0.15, mix=0.6),
    "22 sources that differ widely": sources(22, spread=0.9),
    "25 sources, the models fail on one in ten": sources(25, odd=0.1),
    "60 sources of 30 rows": sources(60, size=30, uneven=0.2),
}
CHOICES = {
    "20 equal models, 500 rows in 5 folds": World(500, share=0.5, folds=5, models=20),
    "20 equal models, 500 rows in 5 overlapping draws": World(500, share=0.5, draws=5, models=20),
    "20 equal models, 3 sources": sources(3, models=20, own=0.4),
    "20 equal models, 12 sources": sources(12, size=80, models=20, own=0.4),
    "6 models a little apart, 8 sources": sources(8, models=6, step=0.05),
    "6 models far apart, 8 sources": sources(8, models=6, step=0.4),
}


def main(trials=1000, seed=2027):
    def show(name, shares):
        print(f"| {name} | {' | '.join(f'{100 * share:z.1f}' for share in shares)} |", flush=True)

    for name, world in INTERVALS.items():
        coverage, alarms = zip(*world.intervals(trials, seed).values(), strict=True)
        show(name, [*coverage, max(alarms)])
    print()
    for name, world in RANGES.items():
        show(name, [*world.ranges(trials, "accuracy", seed), *world.ranges(trials, "macro_f1", seed)])
    print()
    for name, world in CHOICES.items():
        show(name, world.choices(trials, seed))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
