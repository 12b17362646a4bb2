"""The workflow's overhead: a whole run on one core, against the same jobs called in turn in one process.

    OUTDOMAIN_DATA=FOLDER python benchmarks/workflow.py [CONFIG]

CONFIG is the DarkNet study by default, or without the data the example. The lone process imports each library
and loads each parser once, and has no scheduler. Both write every result, and their metrics must agree.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from outdomain.home import bundle
from outdomain.pipeline import runner


def in_one_process(scripts: Path) -> None:
    """Run the scripts that Snakemake wrote for each job, in the order in which it wrote them."""
    runner.limit_threads(1)
    runner.run_job = runner.call  # with no log and no fork
    Path("results").mkdir()
    for script in sorted(scripts.iterdir(), key=os.path.getmtime):
        with suppress(SystemExit):
            runpy.run_path(str(script))


def timed(folder: Path, *arguments: object) -> float:
    folder.mkdir(exist_ok=True)
    start = time.perf_counter()
    with (folder / "run.log").open("w") as log:
        subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, stdout=log, stderr=log, check=True)
    return time.perf_counter() - start


def main(scratch: Path) -> None:
    import polars as pl

    if sys.argv[1:]:
        config = Path(sys.argv[1]).absolute()
    elif "OUTDOMAIN_DATA" not in os.environ:
        config = bundle() / "config.yaml"
    else:
        study = {"study": "darknet", "local_copy": str(Path(os.environ["OUTDOMAIN_DATA"]).absolute())}
        (config := scratch / "config.yaml").write_text(json.dumps(study))
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    run = ["-m", "outdomain.cli", "run", config, "--skip-script-cleanup", "--config", "threads=1"]
    workflow = timed(scratch / "workflow", *run)
    print(f"A run with nothing to do: {timed(scratch / 'workflow', *run):.1f} s.")
    assert "Nothing to be done" in (scratch / "workflow" / "run.log").read_text()
    scripts = scratch / "workflow" / ".snakemake" / "scripts"
    alone = timed(scratch / "alone", Path(__file__).absolute(), "--alone", scripts)
    first, second = (
        pl.read_parquet(scratch / way / "results/metrics.parquet") for way in ("alone", "workflow")
    )
    jobs = len(list((scratch / "workflow/results/logs").rglob("*.log")))
    print(f"{jobs} jobs. One process: {alone:.0f} s. The workflow: {workflow:.0f} s.")
    assert first.equals(second), "the metrics differ"
    print(f"Overhead: {workflow / alone - 1:.0%}, with equal metrics.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--alone"]:
        in_one_process(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
