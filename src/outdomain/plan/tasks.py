"""The jobs of the classification study: for each task, its split and audit, then its models' runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outdomain.classifiers.kind import Kind
from outdomain.classifiers.learners.transformer.settings import Transformer
from outdomain.classifiers.settings import Ensemble, External, Frozen, Majority, Network
from outdomain.config import Config, Task
from outdomain.plan.features import Documents, FeaturePlanner
from outdomain.plan.job import Job
from outdomain.plan.planner import Cost, Planner, Unkeyed
from outdomain.plan.pruning import is_pruned


@dataclass(frozen=True)
class _Data:
    name: str
    task: Task
    documents: Documents
    split: Job

    def fold(self, fold: int | None) -> dict[str, Any]:
        return {"documents": self.documents.job, "split": self.split, "fold": fold}


class TaskPlanner:
    def __init__(self, planner: Planner, config: Config) -> None:
        self._planner, self._config, self._features = planner, config, FeaturePlanner(planner)
        self.wanted: list[Job] = []  # what users open themselves, so it must exist though no job needs it
        # In order of name, so that the order of the config's keys decides nothing.
        self._data = {name: self._split(name, config.tasks[name]) for name in sorted(config.tasks)}
        self._trained: dict[tuple[str, str, int, int], Job] = {}

    def study(self) -> dict[str, Any]:
        """Plan everything. Returns the arguments of an `evaluation.study.Study`, but for its provenance."""
        models = self._config.models
        runs = {
            (task, model): self._runs(self._data[task], model)
            for task in self._data
            for model in sorted(models)
        }
        for data in self._data.values():
            for model in models:
                self._keep(data, model, runs)
        return {
            "tasks": {name: self._task_files(self._data[name]) for name in self._config.tasks},
            # A mapping, unlike a list, has the same key in any order.
            "runs": {
                run["predictions"].key: run
                for task in self._config.tasks
                for model in models
                for run in runs[task, model]
            },
        }

    def _split(self, name: str, task: Task) -> _Data:
        documents = self._features.documents(name, task.corpus)
        arguments = {"documents": documents.job, "settings": task.splitting}
        job = self._planner.add("split", "splits:split", f"split {name}", arguments, cost=_light(documents))
        return _Data(name, task, documents, job)

    def _task_files(self, data: _Data) -> dict[str, Any]:
        files = {"documents": data.documents.job, "split": data.split}
        add, settings, cost = self._planner.add, data.task.splitting, _light(data.documents)
        return {
            **files,
            "audit": add("audit", "audits:write", f"audit {data.name}", files, suffix=".json", cost=cost),
            "optimism": add(
                "optimism",
                "optimism:write",
                f"optimism gap of {data.name}",
                {**files, "settings": settings},
                suffix=".json",
                cost=cost,
            ),
            "settings": settings,
            "published": {
                test: {model: percent / 100 for model, percent in figures.items()}
                for test, figures in data.task.published.items()
            },
        }

    def _parts(self, data: _Data, model: str) -> dict[str, Kind]:
        """The learners that make up a model, as they apply to this task: itself, or an ensemble's members."""
        settings = self._config.models[model]
        names = settings.members if isinstance(settings, Ensemble) else [model]
        return {name: self._settings(data, name) for name in names}

    def _settings(self, data: _Data, model: str) -> Kind:
        settings = self._config.models[model]
        if isinstance(settings, Network) and settings.trees and data.task.trees:
            settings = settings.model_copy(
                update={"trees": settings.trees.model_copy(update={"parser": None})}
            )
        return settings

    def _seeds(self, data: _Data, model: str) -> tuple[int, ...]:
        return self._config.seeds if any(part.seeded for part in self._parts(data, model).values()) else (0,)

    def _runs(self, data: _Data, model: str) -> list[dict[str, Any]]:
        settings, runs = self._config.models[model], []
        for fold in range(data.task.splitting.count):
            if isinstance(settings, External):
                runs += (
                    [self._enter(data, model, settings, fold)] if data.name in settings.predictions else []
                )
                continue
            for seed in self._seeds(data, model):
                for test in dict.fromkeys([data.name, *data.task.also_test_on]):
                    runs.append(self._predict(data, self._data[test], model, seed, fold))
        return runs

    def _enter(self, data: _Data, model: str, settings: External, fold: int) -> dict[str, Any]:
        run = {"task": data.name, "test": data.name, "model": model, "seed": 0, "fold": fold}
        arguments = {
            "run": run,
            "settings": settings,
            **data.fold(fold),
        }
        job = self._planner.add("enter", "elsewhere:enter", f"enter {model} for {data.name}", arguments)
        return {**run, "folder": None, "predictions": job}

    def _adapt(self, data: _Data, settings: Transformer, fold: int) -> Job:
        return self._planner.add(
            "adapt",
            "adaptation:adapt",
            f"adapt {settings.checkpoint.name} to {data.name}",
            {"settings": settings.adaptation(), **data.fold(fold)},
            suffix="/config.json",
            after=self._planner.checkpoint(settings.checkpoint)
            + self._planner.downloads(settings.unlabelled),
            cost=self._heavy(data.documents, minutes=600),
        )

    def _heavy(self, documents: Documents, minutes: int) -> Cost:
        size = documents.megabytes
        return Cost(6000 + 20 * size, 30 + minutes * size**0.5 / 4, self._planner.threads, gpu=True)

    def _train(self, data: _Data, model: str, seed: int, fold: int) -> Job:
        seed = seed if self._seeds(data, model) != (0,) else 0
        if (run := (data.name, model, seed, fold)) in self._trained:
            return self._trained[run]
        settings, size = self._settings(data, model), data.documents.megabytes
        rule, built_on, after = "train", {}, []
        cost = Cost(2000 + 250 * size, 15 + 10 * size)
        if isinstance(settings, Ensemble | Majority):
            members = settings.members if isinstance(settings, Ensemble) else ()
            built_on = {name: self._train(data, name, seed, fold) for name in members}
            rule, cost = "tally", _light(data.documents)
        elif isinstance(settings, Transformer):
            built_on = {"adapted": self._adapt(data, settings, fold)} if settings.regime == "adapted" else {}
            rule, cost = "fine_tune", self._heavy(data.documents, minutes=600)
        if isinstance(settings, Transformer | Frozen):
            after = self._planner.checkpoint(settings.checkpoint)
        arguments = {
            "settings": settings,
            "seed": seed,
            **data.fold(fold),
            "stored": self._features.stored(settings.features(), data.documents),
            "built_on": built_on,
        }
        name = f"{data.name}/{model}/seed-{seed}" + f"/fold-{fold}" * (data.task.splitting.count > 1)
        self._trained[run] = self._planner.add(
            rule,
            "training:train",
            f"train {name}",
            arguments,
            folder=f"models/{name}",
            after=after,
            code=[settings.module],
            cost=cost,
        )
        return self._trained[run]

    def _predict(self, data: _Data, test: _Data, model: str, seed: int, fold: int) -> dict[str, Any]:
        trained, parts = self._train(data, model, seed, fold), self._parts(data, model).values()
        run = {"task": data.name, "test": test.name, "model": model, "seed": seed, "fold": fold}
        paired = test.task.splitting.count == data.task.splitting.count
        arguments = {
            "run": run,
            "model": trained,
            **test.fold(fold if paired else None),
            "stored": self._features.stored([f for part in parts for f in part.features()], test.documents),
        }
        rule, cost = "predict", _light(test.documents)
        if any(isinstance(part, Transformer) for part in parts):
            rule, cost = "predict_transformer", self._heavy(test.documents, minutes=20)
        about = trained.about.replace("train", "test", 1) + f" on {test.name}" * (test is not data)
        job = self._planner.add(rule, "prediction:predict", about, arguments, cost=cost)
        return {**run, "folder": str(Path(trained.output).parent), "predictions": job}

    def _keep(self, data: _Data, model: str, runs: dict[tuple[str, str], list[dict[str, Any]]]) -> None:
        """Ask for the model's saved seeds: all of them, or the best of each fold."""
        own = [run for run in runs[data.name, model] if run["folder"] and run["test"] == data.name]
        for fold in sorted({run["fold"] for run in own}):
            rivals = [run for run in own if run["fold"] == fold]
            trained = [self._train(data, model, run["seed"], fold) for run in rivals]
            if self._config.keep == "all" or len(rivals) == 1:
                self.wanted += trained
                continue
            # Whatever reads these models must finish first, ensembles among them.
            users = [
                name for name in self._config.models if name == model or model in self._parts(data, name)
            ]
            readers = [
                run["predictions"] for name in users for run in runs[data.name, name] if run["fold"] == fold
            ]
            folder = f"models/{data.name}/{model}/.kept-{fold}"
            kept = [job for job in trained if not is_pruned(job, trained, self._planner.results / folder)]
            arguments = {
                "models": Unkeyed([job.output for job in trained]),
                "predictions": [run["predictions"] for run in rivals],
                "documents": data.documents.job,
                "readers": sorted(job.key for job in readers),
            }
            about = f"keep the best seed of {data.name}/{model}"
            self.wanted.append(
                self._planner.add(
                    "prune", "pruning:prune", about, arguments, folder=folder, after=readers + kept
                )
            )


def _light(documents: Documents) -> Cost:
    return Cost(1500 + 100 * documents.megabytes, 10 + documents.megabytes)
