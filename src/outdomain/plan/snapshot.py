"""A plan, and the file that carries it to jobs, so that editing the config cannot affect queued ones."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from outdomain.files import remove, write_text
from outdomain.plan.job import Job


@dataclass(frozen=True)
class Plan:
    results: str
    targets: list[str]
    joint: list[str]  # keys of the jobs that train several seeds
    slurm: dict[str, str | None]
    jobs: dict[str, Job]

    @cached_property
    def report(self) -> Job:
        return next(job for job in self.jobs.values() if job.rule == "report")

    @cached_property
    def _text(self) -> str:
        lines = [[self.results, self.targets, self.joint, self.slurm], *map(vars, self.jobs.values())]
        return "".join(json.dumps(line) + "\n" for line in lines)

    @cached_property
    def path(self) -> Path:
        return Path(
            self.results, "work", "plans", f"{hashlib.sha256(self._text.encode()).hexdigest()[:16]}.jsonl"
        )

    def save(self) -> None:
        write_text(self.path, self._text)

    @classmethod
    def load(cls, path: Path) -> "Plan":
        with path.open(encoding="utf-8") as lines:
            results, targets, joint, slurm = json.loads(next(lines))
            jobs = [Job(**json.loads(line)) for line in lines]
        return cls(results, targets, joint, slurm, {job.key: job for job in jobs})


def tidy(snapshot: Path) -> list[Path]:
    """Delete, and return, the intermediate files and logs that the plan does not use. Saved models stay."""
    plan = Plan.load(snapshot)
    results, keys = Path(plan.results), {*plan.jobs, snapshot.stem}
    found = [*results.glob("work/*/[!.]*"), *results.glob("logs/**/*.log")]
    unused = [path for path in found if path.name.split(".")[0] not in keys]
    for path in unused:
        remove(path)
    return unused
