"""How long a run will take. It is said once the corpora are read, and corrected as jobs finish."""

import logging
import time
from collections.abc import Mapping
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

from outdomain import runtime
from outdomain.classifiers.kind import Size
from outdomain.corpora.findings import CorpusFindings
from outdomain.pipeline.run import Invocation
from outdomain.pipeline.tracking import job_name
from outdomain.wording import counted

_SLOW_CORE = 4  # costs are stated for a core with bfloat16; one with only AVX2 takes this much longer
_STARTING, _LOADING_TORCH = 0.25, 6.0
_TESTED = 0.2  # the usual share of a corpus in one test
_FIXED = {"evaluate": 0.5, "report": 1.5}
_OVERRUN = 0.2  # a job that is late is taken to need this share of its time again


class _Running(NamedTuple):
    name: str
    since: float
    threads: int

    def spent(self, now: float) -> float:
        return (now - self.since) * self.threads


def rounded(seconds: float) -> tuple[int, str]:
    """A number of seconds, minutes or hours that does not look more exact than it is."""
    unit, length = ("second", 1) if seconds < 55 else ("minute", 60) if seconds < 5400 else ("hour", 3600)
    step = 5 if unit == "second" or seconds / length > 12 else 1
    return step * max(round(seconds / length / step), 1), unit


def span(least: float, most: float) -> str:
    low, high = rounded(least), rounded(most)
    if low == high:
        return counted(*high)
    return f"{low[0] if low[1] == high[1] else counted(*low)} to {counted(*high)}"


class TimeEstimate:
    def __init__(self, run: Invocation) -> None:
        self._run, self._size = run, cache(self._size_of)
        self._due: dict[str, tuple[str, Mapping[str, str]]] = {}
        self._costs: dict[str, float] = {}
        self._running: dict[int | None, _Running] = {}  # under Snakemake's numbers
        self._cores, self._expected, self._spent = 1, 0.0, 0.0  # the last two, of the jobs that have ended
        self.tell = runtime.tell

    def _size_of(self, task: str) -> Size:
        from pyarrow.parquet import read_metadata

        path = self._run.results / "corpora" / self._run.catalogue.corpus_of[task] / "documents.parquet"
        with path.open("rb") as file:
            return Size.of(CorpusFindings.model_validate_json(read_metadata(file).metadata[b"reading"]))

    def seconds(self, rule: str, wildcards: Mapping[str, str]) -> float:
        """Roughly what a job takes one fast core."""
        names, gpu = self._run.catalogue, self._run.has_gpu
        if "shard" in wildcards:
            settings = self._run.tracker.stages[rule].settings(SimpleNamespace(**wildcards))
            characters = self._size(wildcards["corpus"]).characters / settings["shard"][1]
            return _LOADING_TORCH * (rule == "embed") + float(settings["feature"].seconds(characters, gpu))
        if rule == "adapt":  # about as long as the fine-tuning that follows it
            adapted = [model for model in self._run.config.models.values() if model.adaptation()]
            return max(model.training_seconds(self._size(wildcards["task"]), gpu) for model in adapted)
        if rule == "train_final":  # at most, an ensemble of them all
            size, models = self._size(wildcards["task"]), self._run.config.models.values()
            return sum(model.training_seconds(size, gpu) for model in models)
        if "run" not in wildcards or rule == "score":
            return _FIXED.get(rule, 0)
        parts = names.parts(wildcards["task"], wildcards["model"])
        if "test" in wildcards:
            work = _TESTED * sum(
                part.prediction_seconds(self._size(wildcards["test"]), gpu) for part in parts
            )
            return _LOADING_TORCH * any(part.needs_gpu for part in parts) + work
        learner = names.learner(wildcards["task"], wildcards["model"])
        return _LOADING_TORCH * learner.needs_gpu + learner.training_seconds(
            self._size(wildcards["task"]), gpu
        )

    def start(self, cores: int) -> None:
        """It counts the jobs that are out of date, and not those that are only forced."""
        self._due = {
            name: job for name, job in self._run.wanted.items() if self._run.tracker.is_outdated(*job)
        }
        self._cores = min(cores, runtime.cpus())
        self._announce()

    def follow(self, record: logging.LogRecord) -> bool:
        """A logging filter that lets everything through, and notes the jobs that begin and end."""
        facts, now = vars(record), time.monotonic()
        if (event := facts.get("event")) == "job_info":
            name = job_name(facts["rule_name"], facts["wildcards"])
            self._running[facts["jobid"]] = _Running(name, now, min(facts["threads"], self._cores))
        elif event in ("job_finished", "job_error"):
            if job := self._running.pop(facts.get("job_id", facts.get("jobid")), None):
                self._due.pop(job.name, None)
                if event == "job_finished" and job.name in self._costs:
                    self._expected += self._costs[job.name]
                    self._spent += job.spent(now)
            self._announce()
        return True

    def _announce(self) -> None:
        rules = {rule for rule, _ in self._due.values()}
        # Stories have no estimate: their time depends on what the models write.
        if (
            self._costs
            or "read" in rules
            or not any("task" in wildcards for _, wildcards in self._due.values())
        ):
            return
        try:
            self._costs = {
                name: _STARTING + self.seconds(rule, wildcards)
                for name, (rule, wildcards) in self._due.items()
                if rule in _FIXED or not {"task", "shard"}.isdisjoint(wildcards)
            }
        except FileNotFoundError:  # a corpus that was deleted, or that could not be read
            return
        least = sum(self._costs.values()) / self._cores
        apart = ["downloads"] * ("fetch" in rules) + ["the stories"] * ("evaluate_stories" in rules)
        self.tell(
            f"This should take {span(least, _SLOW_CORE * least)} on {counted(self._cores, 'core')}"
            + (f", not counting {' and '.join(apart)}." if apart else ".")
        )

    def left(self) -> str:
        """The time left, by the pace of the jobs that have ended; or nothing, if it is not known."""
        due, now = dict(self._due), time.monotonic()  # Snakemake's thread goes on changing them
        costs = {name: cost for name, cost in self._costs.items() if name in due}
        has_stories = any(rule == "evaluate_stories" for rule, _ in due.values())
        if not costs or (has_stories and all(due[name][0] in _FIXED for name in costs)):
            return ""
        # A few small jobs say little of the large ones, so the pace starts in the middle of the range.
        prior = 0.1 * sum(self._costs.values())
        pace = (self._spent + _SLOW_CORE**0.5 * prior) / (self._expected + prior)
        work, alone = {name: pace * cost for name, cost in costs.items()}, 0.0
        for job in (job for job in list(self._running.values()) if job.name in work):
            work[job.name] = max(work[job.name] - job.spent(now), _OVERRUN * job.spent(now))
            alone = max(alone, work[job.name] / job.threads)
        seconds = max(sum(work.values()) / self._cores, alone)
        return f"About {counted(*rounded(seconds))} left{', plus the stories' * has_stories}."
