"""The whole plan for a config."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from outdomain.config import Config
from outdomain.plan.job import Job
from outdomain.plan.planner import Cost, Planner, Unkeyed
from outdomain.plan.snapshot import Plan
from outdomain.plan.stories import StoryPlanner
from outdomain.plan.tasks import TaskPlanner
from outdomain.runtime import cpus, gpus

_MOST_THREADS = 8  # small batches gain nothing from more


def _seeds_together(jobs: dict[str, Job], most: int) -> list[Job]:
    """Jobs that each stand for several seeds still to be fine-tuned. Each seed keeps its own output."""
    alike: dict[str, list[Job]] = {}
    for job in jobs.values():
        if job.rule == "fine_tune" and not job.done:
            alike.setdefault(job.about.replace(f"/seed-{job.arguments['seed']}", ""), []).append(job)
    joint = []
    for name, pending in alike.items():
        for first, *others in (pending[start : start + most] for start in range(0, len(pending), most)):
            if others:
                seeds = ", ".join(str(job.arguments["seed"]) for job in (first, *others))
                joint.append(
                    replace(
                        first,
                        key=f"{first.key}_joint",
                        about=f"{name}, seeds {seeds}",
                        arguments={
                            **first.arguments,
                            "with_seeds": {job.arguments["seed"]: job.output for job in others},
                        },
                        minutes=first.minutes * (1 + len(others)),
                        also_writes=[job.output for job in others],
                    )
                )
    return joint


def _results_folder(config: Config) -> Path:
    # Relative where it can be: Snakemake would read braces in the folders above as wildcards.
    folder = config.results.absolute()
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def build_plan(config: Config, cluster: bool = False) -> Plan:
    results = _results_folder(config)
    planner = Planner(
        results, config.threads or (_MOST_THREADS // 2 if cluster else min(cpus(), _MOST_THREADS))
    )
    tasks = TaskPlanner(planner, config)
    arguments: dict[str, Any] = {"study": tasks.study(), "stories": None}
    wanted = tasks.wanted
    if config.stories:
        stories = StoryPlanner(planner, config.stories, config.seeds, config.spacy)
        arguments["stories"], wanted = stories.study(), wanted + stories.wanted
    arguments["provenance"] = Unkeyed(
        {
            "config": config.model_dump(mode="json", exclude_none=True),
            "data": {path: found for job in planner.jobs.values() for path, found in job.sources.items()},
        }
    )
    size = len(arguments["study"]["runs"])
    report = planner.add(
        "report",
        "report:write",
        "write the tables and the report",
        {**arguments, "settings": config.report, "results": Unkeyed(str(results))},
        folder="work/report",
        cost=Cost(3000 + 5 * size, 20 + size / 50),
    )
    report.also_writes.extend(
        str(results / name) for name in ("report.html", "metrics.parquet", "summary.txt")
    )
    if config.stories:
        report.also_writes.append(str(results / "stories" / "scores.parquet"))
    joint = _seeds_together(planner.jobs, config.seeds_together or (5 if cluster or gpus() else 1))
    jobs = planner.jobs | {job.key: job for job in joint}
    targets = [job.output for job in (report, *wanted)]
    return Plan(str(results), targets, [job.key for job in joint], config.slurm.queues(), jobs)
