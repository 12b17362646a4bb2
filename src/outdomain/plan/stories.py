"""The jobs of the story study. Each collection has its own, and meets the others only in the report."""

from pathlib import Path
from typing import Any

from outdomain.plan.job import Job
from outdomain.plan.planner import Cost, Planner, megabytes
from outdomain.stories.settings import AUTHORED, UNTUNED, Collection, Stories

_DOWNLOAD_MB = 1.0  # what a download is taken to weigh until it arrives
_SMALL_MB = 0.03  # less is scored in the time that the libraries take to load, so one thread is enough


def _size(collection: Collection) -> float:
    """Megabytes of stories, to scale requests by."""
    if generation := collection.generate:
        count = (len(generation.prompts) or 100) * len(generation.genres) * generation.samples
        return count * generation.max_tokens * 4e-6
    return megabytes([collection.data]) if isinstance(collection.data, Path) else _DOWNLOAD_MB


class StoryPlanner:
    def __init__(self, planner: Planner, settings: Stories, seeds: tuple[int, ...], spacy: str) -> None:
        self._planner, self._settings, self._spacy = planner, settings, spacy
        self._seeds = sorted(settings.seeds or seeds)
        self._sizes = {name: _size(collection) for name, collection in settings.every_collection.items()}
        self._stories = {name: self._read(name, source) for name, source in settings.every_collection.items()}
        self._parses = {name: self._parse(name) for name in self._stories}
        losses = settings.losses if settings.authored else ()
        self._models = {loss: [self._tune(loss, seed) for seed in self._seeds] for loss in losses}
        self.wanted = [job for jobs in self._models.values() for job in jobs]  # users open these themselves

    def study(self) -> dict[str, Any]:
        """The arguments of an `evaluation.stories.StoryStudy`."""
        return {
            "collections": {name: self._files(name) for name in self._stories},
            "reference": self._settings.baseline,
            "losses": list(self._models),
            "seeds": self._seeds,
            "models": self._models,
            "language_model": str(self._settings.language_model.name),
            "encoder": str(self._settings.encoder.name),
            "published": self._settings.published,
        }

    def _heavy(self, name: str, minutes_per_mb: float) -> Cost:
        size = self._sizes[name]
        threads = 1 if size < _SMALL_MB else self._planner.threads
        return Cost(4000 + 100 * size, 15 + minutes_per_mb * size, threads, gpu=True)

    def _checkpoints(self) -> list[Job]:
        models = (self._settings.language_model, self._settings.encoder)
        return [job for model in models for job in self._planner.checkpoint(model)]

    def _read(self, name: str, collection: Collection) -> Job:
        add, arguments = self._planner.add, {"collection": collection}
        after = self._planner.downloads(filter(None, [collection.data]))
        if collection.generate is None:
            cost = Cost(1000 + 20 * self._sizes[name])
            return add(
                "read_stories", "stories.reading:read", f"read {name}", arguments, after=after, cost=cost
            )
        after += self._planner.checkpoint(collection.generate.model)
        cost = self._heavy(name, 200)
        return add(
            "generate", "stories.generation:write", f"generate {name}", arguments, after=after, cost=cost
        )

    def _parse(self, name: str) -> Job:
        return self._planner.add(
            "parse_stories",
            "stories.parsing:write",
            f"parse {name}",
            {"stories": self._stories[name], "spacy": self._spacy, "tuples": self._settings.tuples},
            after=self._planner.pipeline(self._spacy),
            cost=Cost(2500 + 50 * self._sizes[name], 10 + 2 * self._sizes[name]),
        )

    def _tune(self, loss: str, seed: int) -> Job:
        settings = self._settings
        recipe = {
            "base": settings.language_model,
            "spacy": self._spacy,
            "tuples": settings.tuples,
            "held_out": settings.held_out,
            "loss": loss,
            "tuning": settings.tuning.model_dump(
                exclude=None if loss == "r3f" else {"r3f_weight", "r3f_noise"}
            ),
            "seed": seed,
        }
        # A step has a fixed cost in the optimiser, which small batches pay more often.
        minutes = settings.tuning.epochs * (20 + 200 / settings.tuning.batch_size)
        return self._planner.add(
            "tune_stories",
            "stories.tuning:tune",
            f"tune on the authored stories, {loss}/seed-{seed}",
            {"authored": self._parses[AUTHORED], "recipe": recipe},
            folder=f"stories/models/{loss}/seed-{seed}",
            after=self._planner.checkpoint(settings.language_model),
            cost=self._heavy(AUTHORED, minutes),
        )

    def _answer(self, name: str, by: str, call: str, **model: Any) -> Job:
        settings = self._settings
        return self._planner.add(
            "answer_tuples",
            f"stories.answering:{call}",
            f"predict the objects of {name}, {by}",
            {
                "parses": self._parses[name],
                "encoder": settings.encoder,
                "tokens": settings.object_tokens,
                **model,
            },
            after=self._checkpoints(),
            cost=self._heavy(name, 20),
        )

    def _files(self, name: str) -> dict[str, Any]:
        settings, files = self._settings, {"stories": self._stories[name], "parses": self._parses[name]}
        measures = self._planner.add(
            "measure_stories",
            "stories.measuring:write",
            f"measure {name}",
            {**files, "language_model": settings.language_model, "encoder": settings.encoder},
            after=self._checkpoints(),
            cost=self._heavy(name, 60),
        )
        answers: dict[str, list[Job]] = {
            loss: [
                self._answer(name, f"{loss}/seed-{seed}", "tuned", model=model)
                for seed, model in zip(self._seeds, models, strict=True)
            ]
            for loss, models in self._models.items()
        }
        if answers:
            split = {"authored": self._parses[AUTHORED], "held_out": settings.held_out}
            answers[UNTUNED] = [
                self._answer(name, UNTUNED, "untuned", model=settings.language_model, **split)
            ]
        return {**files, "measures": measures, "answers": answers}
