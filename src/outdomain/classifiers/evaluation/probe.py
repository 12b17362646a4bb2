"""Trials with a cheap model: what it loses on unseen sources and with age, and what new labels buy."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel
from scipy import optimize, special

from outdomain.classifiers.evaluation.cheap import MOST_FOLDS, Bounded, CheapModel, Sides, sides_of
from outdomain.classifiers.objective import MetricName, Objective, objective
from outdomain.corpora.duplicates import codes, families
from outdomain.corpora.settings import Split
from outdomain.stats.intervals import Estimate, estimate
from outdomain.stats.metrics import Metric, Outcomes
from outdomain.tables import parquet

LABELLED = (25, 100, 400)
LEAST_TESTED = 50  # rows of a source that must be left once some are labelled
_MOST_SOURCES = 12  # that are labelled
_MOST_SCORES = 2_000_000  # test rows times classes
_MOST_TESTED = 25_000
_WORK = 2_000_000  # words times classes, in one training set
_TRAINED = (2_000, 20_000)  # the fewest and the most rows that this may come to
_TURNS = 3
_LEAST_FOR_SHARES = 30  # to be told the shares among fewer rows is nearly to be told their labels


class Loss(BaseModel):
    """The same test rows and as many training rows, with and without others from the test rows' sources."""

    seen: Bounded
    unseen: Bounded
    gap: Bounded
    from_shares: float | None  # the part of the gap, from 0 to 1, that goes if each source's shares are known


class Gain(BaseModel):
    """Before and after `rows` of a held-out source are added to training, on its other rows."""

    rows: int
    sources: int
    before: float
    gain: Bounded


class Ageing(BaseModel):
    """The last fold's test rows, under a model trained on as many rows before each cut point."""

    trained: int
    figures: list[tuple[float, Bounded]]  # by the median age in days, youngest first
    change: Bounded  # the oldest less the youngest


class Probe(BaseModel):
    """Empty unless sources or later rows are held out."""

    metric: Metric = "accuracy"
    trained: int = 0  # rows, as a mean over folds
    loss: Loss | None = None
    gains: list[Gain] = []
    ageing: Ageing | None = None


def probe(documents: pl.DataFrame, split: pl.DataFrame, settings: Split, goal: Objective) -> Probe:
    groups, is_dated = documents["group"], settings.kind == "temporal"
    if groups.is_null().all() and not is_dated:
        return Probe()
    split, found = (
        split.join(documents.select("id").with_row_index("row"), on="id"),
        Probe(metric=goal.metric),
    )
    every, named = sides_of(split, settings, MOST_FOLDS), groups.is_not_null().to_numpy()
    model, source = _Scored(documents, goal), codes(groups.fill_null(""))
    times = documents["time"].to_physical().to_numpy() if is_dated else np.arange(len(source))
    if is_dated and len(every) > 1:
        units = documents.select("id").join(split.filter(fold=0), on="id", maintain_order="left")["unit"]
        found.ageing = _ageing(model, every, times, codes(units))
    sides = [
        (train, new)
        for train, test in every
        if len(train) and len(new := test[named[test] & ~np.isin(source[test], source[train])])
    ]
    if not sides:
        return found
    trials = _Trials(model, documents["text"], source, sides)
    found.trained = round(np.mean([len(train) for train, _ in trials.sides]))
    if settings.in_time:
        # To have seen a source, a model would need rows that are later than some that it is tested on.
        found.gains = trials.gains(times)
        return found
    # Folds that were merged are scored apart again, so that they weigh as in the leaderboard.
    fold, tested = np.zeros(len(source), int), split.filter(part="test")
    if settings.folds:
        fold[tested["row"].to_numpy()] = tested["fold"].to_numpy()
    found.loss, found.gains = trials.loss(fold), trials.gains(model.random.random(len(source)))
    return found


class _Scored(CheapModel):
    """The cheap model under a task's objective, with the bounds on its work."""

    def __init__(self, documents: pl.DataFrame, goal: Objective) -> None:
        super().__init__(documents, balanced=goal.metric != "accuracy")
        self.metric, self.random = goal.metric, np.random.default_rng(0)
        self.positive = self.names.index(goal.positive) if goal.positive else None
        work = max(1, self.counts.nnz) / len(documents) * max(self.classes - 1, 1)
        self.most_trained = int(np.clip(_WORK / work, *_TRAINED))
        self.most_tested = min(_MOST_TESTED, _MOST_SCORES // self.classes)

    def figure(self, rows: np.ndarray, margins: np.ndarray, fold: np.ndarray, units: np.ndarray) -> Estimate:
        """`fold` and `units` have an entry for each row of the corpus."""
        scores = None if self.positive is None else margins[:, self.positive]
        answers = Outcomes(0, 0, self.labels[rows], self.answers(margins), rows, self.positive, scores)
        runs = [replace(answers.where(fold[rows] == each), fold=each) for each in np.unique(fold[rows])]
        return estimate(runs, self.metric, units)


def _ageing(model: _Scored, sides: Sides, times: np.ndarray, units: np.ndarray) -> Ageing | None:
    """`times` are in microseconds."""
    test = model.random.permutation(sides[-1][1])[: model.most_tested]
    pasts = [past for train, _ in sides if len(past := train[~np.isin(units[train], units[test])])]
    if len(pasts) < 2:
        return None
    count, found = min(map(len, pasts)), []
    for train in reversed(pasts):
        train = model.random.permutation(train)
        train = train[np.argsort(times[train], kind="stable")][-count:]
        margins = model.fit(model.sample(train, model.most_trained, model.random))(test)
        days = float(np.median(times[test]) - times[train].max()) / 86_400e6
        found.append((days, model.figure(test, margins, np.zeros_like(units), units)))
    return Ageing(
        trained=min(count, model.most_trained),
        figures=[(days, Bounded.of(figure)) for days, figure in found],
        change=Bounded.of(found[-1][1] - found[0][1], gap=True),
    )


class _Trials:
    """`sides` are folds whose test rows all come from sources that their training rows lack."""

    def __init__(self, model: _Scored, texts: pl.Series, source: np.ndarray, sides: Sides) -> None:
        self.model, self.source, self.random, self.whole = model, source, model.random, sides
        self.sides = [(model.sample(train, model.most_trained, self.random), test) for train, test in sides]
        self.unseen = [model.fit(train) for train, _ in self.sides]
        self.family, tested = np.zeros(len(source), int), np.unique(np.concatenate([t for _, t in sides]))
        self.family[tested] = families(texts.gather(tested))

    def _figure(self, rows: np.ndarray, margins: np.ndarray, fold: np.ndarray) -> Estimate:
        return self.model.figure(rows, margins, fold, self.source)

    def loss(self, fold: np.ndarray) -> Loss:
        """Each third of a fold's test rows is tested in turn, with the other two among the training rows."""
        turn, found = self.random.integers(_TURNS, size=self.family.max() + 1)[self.family], []
        for (train, test), (every, _), apart in zip(self.sides, self.whole, self.unseen, strict=True):
            tested = self.random.permutation(test)[: self.model.most_tested // len(self.sides)]
            for each in np.unique(turn[tested]):
                mixed = self.model.sample(np.r_[every, test[turn[test] != each]], len(train), self.random)
                rows = tested[turn[tested] == each]
                found.append((rows, self.model.fit(mixed)(rows), apart(rows)))
        rows, *margins = map(np.concatenate, zip(*found, strict=True))
        seen, unseen = (self._figure(rows, each, fold) for each in margins)
        return Loss(
            seen=Bounded.of(seen),
            unseen=Bounded.of(unseen),
            gap=Bounded.of(seen - unseen, gap=True),
            from_shares=self._from_shares(rows, margins, fold),
        )

    def _from_shares(self, rows: np.ndarray, margins: list[np.ndarray], fold: np.ndarray) -> float | None:
        """Both models are told each source's class shares. What is left of the gap comes from the text."""
        large = np.bincount(self.source[rows])[self.source[rows]] >= _LEAST_FOR_SHARES
        if large.mean() < 0.5 or self.model.multi_label:
            return None
        rows, margins = rows[large], [each[large] for each in margins]
        truth, source = self.model.labels[rows], self.source[rows]
        logits = [each * _sharpness(margins[0], truth) for each in margins]
        told = [with_shares(each, truth, source) for each in logits]
        seen, unseen, seen_told, unseen_told = (self._figure(rows, m, fold).value for m in (*margins, *told))
        return (
            float(np.clip(1 - (seen_told - unseen_told) / (seen - unseen), 0, 1)) if seen > unseen else None
        )

    def gains(self, order: np.ndarray) -> list[Gain]:
        """A source's rows are labelled in this order. They count once, as if added to the data."""
        held: dict[int, tuple[int, np.ndarray]] = {}
        for side, (_, test) in enumerate(self.sides):
            for source in np.flatnonzero(np.bincount(self.source[test]) >= LABELLED[0] + LEAST_TESTED):
                held[int(source)] = side, test
        sizes = np.bincount(self.source).clip(max=LABELLED[-1] + LEAST_TESTED)
        largest = sorted(self.random.permutation(list(held)), key=lambda source: -sizes[source])
        found: dict[int, list[tuple[np.ndarray, ...]]] = {count: [] for count in LABELLED}
        for source in largest[:_MOST_SOURCES]:
            side, test = held[source]
            own = test[self.source[test] == source]
            own = own[np.argsort(order[own], kind="stable")]
            counts = [count for count in LABELLED if count + LEAST_TESTED <= len(own)]
            rest = own[~np.isin(self.family[own], self.family[own[: counts[-1]]])]
            rest = self.random.permutation(rest)[: self.model.most_tested // _MOST_SOURCES]
            for count in counts if len(rest) else ():
                after = self.model.fit(np.r_[self.sides[side][0], own[:count]])
                found[count].append((rest, self.unseen[side](rest), after(rest)))
        gains = []
        for count, trials in found.items():
            if trials:
                rows, *margins = map(np.concatenate, zip(*trials, strict=True))
                before, then = (self._figure(rows, each, self.source) for each in margins)
                gain = Bounded.of(then - before, gap=True)
                gains.append(Gain(rows=count, sources=len(trials), before=before.value, gain=gain))
        return gains


def _sharpness(margins: np.ndarray, truth: np.ndarray) -> float:
    """The factor that turns margins into logits."""

    def loss(factor: float) -> float:
        return -special.log_softmax(factor * margins, axis=1)[np.arange(len(truth)), truth].mean()

    return float(optimize.minimize_scalar(loss, bounds=(0.1, 10), options={"xatol": 0.05}).x)


def with_shares(logits: np.ndarray, truth: np.ndarray, source: np.ndarray) -> np.ndarray:
    """The logits, shifted in each source until the mean probabilities there are its classes' shares."""
    shifted = logits.astype(float)
    for rows in (source == each for each in np.unique(source)):
        own, shares = shifted[rows], np.bincount(truth[rows], minlength=logits.shape[1]) / rows.sum()
        for _ in range(30):
            own += np.log((shares + 1e-9) / (special.softmax(own, axis=1).mean(axis=0) + 1e-9))
        shifted[rows] = own
    return shifted


def write_probe(
    output: Path,
    documents: Path,
    split: Path,
    settings: Split,
    metric: MetricName | None,
    positive: str | None,
) -> None:
    rows = parquet.read(documents)
    found = probe(rows, parquet.read(split), settings, objective(rows, metric, positive))
    output.write_text(found.model_dump_json(), encoding="utf-8")
