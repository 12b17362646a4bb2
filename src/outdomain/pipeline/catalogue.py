"""What the wildcards in the rules' paths stand for under one config. Any other name is a LookupError."""

import hashlib
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from outdomain.classifiers.kind import Kind
from outdomain.config import Config
from outdomain.errors import suggest
from outdomain.features.settings import Bleached, Feature, Parses, Vectors, built_on
from outdomain.files import files_under
from outdomain.settings import Checkpoint, Download, PathName, Settings
from outdomain.stories import settings as stories

Fetched = Download | Checkpoint | Parses | Vectors
"""What is fetched ahead. Parses stand for their spaCy pipeline."""

_NAMING = ("name", "spacy", "source", "url")  # settings that say what a thing is, and so are always shown
_UNSAID = ("kind", "sha256", "local")
_SHARD_MB = 2  # about 25,000 short texts
_SLOW_SHARD_MB = 0.5  # where a job has one thread and much to do
_DOWNLOAD_MB = 0.1  # what a download is taken to weigh: its size is unknown until it arrives
_MOST_SHARDS = 256


def _words(value: Any, key: str = "name") -> Iterator[str]:
    if isinstance(value, Settings):
        for name, field in type(value).model_fields.items():
            item = getattr(value, name)
            if (
                name in _NAMING
                or isinstance(item, Settings)
                or (name not in _UNSAID and item != field.default)
            ):
                yield from _words(item, name)
    elif isinstance(value, tuple):
        yield from (word for item in value for word in _words(item))
    elif isinstance(value, Path | PathName):
        yield Path(value).name
    elif key == "url":
        yield Path(urlsplit(value).path).name or str(urlsplit(value).hostname)
    elif value not in (None, {}):
        yield value if key in _NAMING else f"{key}-{value}"


def named(things: Iterable[Any]) -> dict[str, Any]:
    """Settings under names fit for a path, such as en_core_web_md+dimensions-1000."""
    alike: dict[str, dict[str, Any]] = {}
    for thing in things:
        words = (re.sub(r"[^\w.-]+", "-", word.replace("/", "--")).strip(".") for word in _words(thing))
        alike.setdefault("+".join(words)[:120] or "plain", {})[thing.model_dump_json()] = thing
    # Two folders, or two downloads, may share a name.
    return {
        name + f"+{hashlib.sha256(identity.encode()).hexdigest()[:8]}" * (len(same) > 1): thing
        for name, same in alike.items()
        for identity, thing in same.items()
    }


@cache
def megabytes(*sources: Path | Download | None) -> float:
    files = [file for source in sources if isinstance(source, Path) for file in files_under(source)]
    packed = (".gz", ".xlsx", ".parquet")
    local = sum(file.stat().st_size * (4 if file.suffix.lower() in packed else 1) for file in files) / 1e6
    return local + _DOWNLOAD_MB * sum(isinstance(source, Download) for source in sources)


def seed_and_fold(run: str) -> tuple[int, int]:
    """Of a run's name: seed-0, or seed-0/fold-2 in a task with several folds."""
    seed, *fold = map(int, re.findall(r"\d+", run))
    return seed, fold[0] if fold else 0


class Catalogue:
    def __init__(self, config: Config, corpora_in_use: Collection[str], folds: Mapping[str, int]) -> None:
        self.config = config
        self.splits = {
            name: task.splitting.with_folds(folds[name]) if name in folds else task.splitting
            for name, task in config.tasks.items()
        }
        self.features, self.runs = cache(self._features), cache(self._runs)
        # Tasks on the same data share a corpus. It is named for one of them, and stays so as more are added.
        first: dict[str, str] = {}
        names = sorted(config.tasks, key=lambda name: (name not in corpora_in_use, name))
        self.corpus_of = {name: first.setdefault(repr(config.tasks[name].corpus), name) for name in names}
        self.corpora = sorted(first.values())

    def learner(self, task: str, model: str) -> Kind:
        settings = self.config.models[model]
        return settings.with_given_trees() if self.config.tasks[task].trees else settings

    def parts(self, task: str, model: str) -> list[Kind]:
        """The learners that make up a model: itself, or those that it combines."""
        return [self.learner(task, name) for name in self.config.models[model].built_on() or [model]]

    def models_of(self, task: str) -> list[str]:
        models = self.config.models.items()
        return [name for name, model in models if task in (model.given_predictions() or [task])]

    def tests(self, task: str, model: str) -> list[str]:
        others = () if self.config.models[model].given_predictions() else self.config.tasks[task].also_test_on
        return list(dict.fromkeys([task, *others]))

    def _runs(self, task: str, model: str) -> list[str]:
        folds = self.splits[task].count
        seeds = self.config.seeds if any(part.seeded for part in self.parts(task, model)) else (0,)
        return [f"seed-{seed}" + f"/fold-{fold}" * (folds > 1) for fold in range(folds) for seed in seeds]

    def runs_of_fold(self, task: str, model: str, fold: int) -> list[str]:
        return [run for run in self.runs(task, model) if seed_and_fold(run)[1] == fold]

    def like(self, run: str, task: str, model: str) -> str:
        """The model's run of the same fold and seed. One that takes no seed has a single run a fold."""
        runs = self.runs_of_fold(task, model, seed_and_fold(run)[1])
        return run if run in runs else runs[0]

    def read_by(self, task: str, model: str) -> list[Feature]:
        """The features that the model reads, each once."""
        return list({f.identity: f for part in self.parts(task, model) for f in part.features()}.values())

    def _features(self, kind: str) -> dict[str, Feature]:
        """Parses and bleached text can be asked for though no model reads them."""
        read = [
            f for task in self.config.tasks for model in self.config.models for f in self.read_by(task, model)
        ]
        read += [*filter(None, map(built_on, read)), Parses(spacy=self.config.spacy), Bleached()]
        return named(feature for feature in read if feature.kind == kind)

    def feature(self, kind: str, variant: str) -> Feature:
        if variant not in self.features(kind):
            raise LookupError(f"There are no {kind} '{variant}'. {suggest(variant, self.features(kind))}")
        return self.features(kind)[variant]

    def variant(self, feature: Feature) -> str:
        return next(name for name, other in self.features(feature.kind).items() if other == feature)

    def shards(self, corpus: str, feature: Feature) -> int:
        size = _SLOW_SHARD_MB if feature.kind in ("parses", "corenlp", "trees") else _SHARD_MB
        return min(max(math.ceil(megabytes(*self.config.tasks[corpus].sources()) / size), 1), _MOST_SHARDS)

    @cached_property
    def collections(self) -> dict[str, stories.Collection]:
        return self.config.stories.every_collection if self.config.stories else {}

    @cached_property
    def tuned(self) -> dict[str, list[int]]:
        """The seeds of each loss."""
        settings = self.config.stories
        losses = settings.losses if settings and settings.authored else ()
        return {loss: sorted(settings.seeds or self.config.seeds) for loss in losses if settings}

    def story_megabytes(self, name: str) -> float:
        if generation := self.collections[name].generate:
            count = (len(generation.prompts) or 100) * len(generation.genres) * generation.samples
            return count * generation.max_tokens * 4e-6
        return megabytes(self.collections[name].data)

    def resources_in(self, *values: Any) -> Iterator[Fetched]:
        """All that some settings name and that has to be fetched."""
        for value in values:
            if isinstance(value, Checkpoint | Parses):
                is_local = isinstance(value.name if isinstance(value, Checkpoint) else value.spacy, PathName)
                yield from () if is_local else [value]
            elif isinstance(value, Download | Vectors):
                yield value
            elif isinstance(value, Settings):
                yield from self.resources_in(*dict(value).values())
            elif isinstance(value, dict | list | tuple):
                yield from self.resources_in(*(value.values() if isinstance(value, dict) else value))

    @cached_property
    def resources(self) -> dict[str, Fetched]:
        config = self.config
        features = [feature for model in config.models.values() for feature in model.features()]
        pipelines = [f.source for f in features if isinstance(f, Vectors) and f.origin == "spaCy"]
        parsers = [Parses(spacy=name) for name in (config.spacy, *pipelines)]
        scorers = stories.QUALITY_MODELS if config.stories else ()
        found = list(self.resources_in(config, features, parsers, scorers))
        folders = {Download: "files", Checkpoint: "checkpoints", Parses: "pipelines", Vectors: "vectors"}
        return {
            f"{folder}/{name}": resource
            for kind, folder in folders.items()
            for name, resource in named(each for each in found if isinstance(each, kind)).items()
        }
