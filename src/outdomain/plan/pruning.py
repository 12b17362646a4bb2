"""The record of which seeds `keep: best` has deleted, so that their absence is not taken for work to do."""

import json
from pathlib import Path

from outdomain.plan.job import Job

RECORD = "pruned.json"


def is_pruned(model: Job, rivals: list[Job], folder: Path) -> bool:
    """Whether the model was deleted for losing to a seed that is still in the running."""
    if not (folder / RECORD).exists():
        return False
    record = json.loads((folder / RECORD).read_text())
    return Path(model.output).name in record["pruned"] and any(
        Path(job.output).name == record["best"] for job in rivals
    )
