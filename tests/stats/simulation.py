"""Test sets drawn from a known population, for measuring the intervals' coverage and the tests' false alarms.

A model is right on a row if a latent normal is positive: its skill, plus effects of the group, the row and
the seed. The true accuracy is then a normal probability, known exactly.

    python tests/stats/simulation.py    prints the table in docs/statistics.md
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from outdomain.stats.comparisons import rank
from outdomain.stats.intervals import estimate
from outdomain.stats.metrics import METRICS, Outcomes


@dataclass(frozen=True)
class World:
    groups: int = 40
    size: float = 10  # the median rows in a group
    uneven: float = 0.6  # the SD of the log of a group's size
    accuracy: float = 0.8
    seeds: int = 3
    seed_effect: float = 0.1
    classes: int = 2
    pure: bool = False  # a group has one label, as a page does
    draws: int = 1  # each tests a random half of the groups, so that rows recur
    models: int = 2

    def study(self, random):
        """Each model's runs. The models are equally good, but find different groups and rows hard."""
        sizes = np.maximum(1, np.round(self.size * random.lognormal(0, self.uneven, self.groups))).astype(int)
        units = np.repeat(np.arange(self.groups), sizes)
        truth = units % self.classes if self.pure else random.integers(self.classes, size=len(units))
        effects = [0.5, 0.6, 0.3, 0.4, 0.35, self.seed_effect]
        group, row, own_group, own_row, noise, seed = effects
        skill = norm.ppf(self.accuracy) * np.linalg.norm(effects)

        def hardness(of_group, of_row):
            return random.normal(0, of_group, self.groups)[units] + random.normal(0, of_row, len(units))

        shared = skill + hardness(group, row)
        tested = [
            random.permutation(self.groups)[units] < self.groups / min(self.draws, 2)
            for _ in range(self.draws)
        ]
        study = []
        for _ in range(self.models):
            own, runs = shared + hardness(own_group, own_row), []
            for number in range(self.seeds):
                luck = random.normal(0, seed)
                for fold, rows in enumerate(tested):
                    right = own + luck + random.normal(0, noise, len(units)) > 0
                    wrong = (truth + random.integers(1, self.classes, len(units))) % self.classes
                    runs.append(
                        Outcomes(number, fold, truth, np.where(right, truth, wrong), units).where(rows)
                    )
            study.append(runs)
        return study

    def measure(self, trials, metrics=METRICS):
        """Each metric's coverage, and under "alarms" how often some model is declared behind the leader.

        Classes are equally common and equally hard, so every metric's true value is the accuracy.
        """
        random = np.random.default_rng(0)
        covered, alarms = dict.fromkeys(metrics, 0), 0
        for _ in range(trials):
            study = self.study(random)
            for metric in metrics:
                low, high = estimate(study[0], metric, self.groups).interval()
                covered[metric] += low <= self.accuracy <= high
            accuracies = {
                str(model): estimate(runs, "accuracy", self.groups) for model, runs in enumerate(study)
            }
            alarms += bool(rank(accuracies).behind)
        return {name: count / trials for name, count in {**covered, "alarms": alarms}.items()}


WORLDS = {
    "40 groups, 3 seeds": World(),
    "12 groups": World(groups=12),
    "200 groups": World(groups=200),
    "Very uneven groups": World(groups=60, uneven=1.2),
    "One label a group": World(pure=True),
    "10 classes": World(classes=10),
    "Accuracy 0.95": World(accuracy=0.95),
    "No seed effect, one run": World(seeds=1, seed_effect=0),
    "Large seed effect, 5 seeds": World(seeds=5, seed_effect=0.3),
    "Large seed effect, 3 seeds": World(seed_effect=0.3),
    "5 overlapping draws": World(draws=5),
    "115 rows, no groups": World(groups=115, size=1, uneven=0, seeds=1, seed_effect=0),
    "8 equal models": World(models=8),
}

if __name__ == "__main__":
    import sys

    for name, world in WORLDS.items():
        rates = world.measure(int(sys.argv[1]) if sys.argv[1:] else 2000)
        print(f"| {name} |", " | ".join(f"{100 * rate:.1f}" for rate in rates.values()), "|", flush=True)
