"""The workflow's overhead: a whole run, one job at a time, against the same jobs called in one process.

    OUTDOMAIN_DATA=FOLDER python benchmarks/workflow.py [CONFIG] [--keep FOLDER]

CONFIG is the DarkNet study by default, or without the data the example. The lone process imports each library
and loads each parser once, and has no scheduler. It follows the workflow, running the script that Snakemake
wrote for each job, so that both meet the same machine. Each is charged the CPU time of all its processes.
Both write every result, and their metrics must agree. It needs Linux.
"""

import argparse
import ctypes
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

PR_SET_CHILD_SUBREAPER = 36


def follow(workflow: subprocess.Popen, scripts: Path) -> None:
    runner.run_job = runner.call  # with no log and no fork
    Path("results").mkdir()
    done: set[Path] = set()
    while workflow.poll() is None or set(scripts.glob("*.py")) - done:
        due = sorted(set(scripts.glob("*.py")) - done, key=os.path.getmtime)
        time.sleep(1)  # until the last of them is written whole
        for script in due:
            with suppress(SystemExit):
                runpy.run_path(str(script))
            done.add(script)


def main(config: Path | None, scratch: Path) -> None:
    if not config and "OUTDOMAIN_DATA" in os.environ:
        study = {"study": "darknet", "local_copy": str(Path(os.environ["OUTDOMAIN_DATA"]).absolute())}
        (config := scratch / "config.yaml").write_text(json.dumps(study))
    command = [sys.executable, "-m", "outdomain.cli", "run", config or bundle() / "config.yaml"]
    command += ["--cores", "1", "--skip-script-cleanup", "--config", "threads=1"]
    folder = scratch / "workflow"
    folder.mkdir()
    (scratch / "alone").mkdir()
    os.chdir(scratch / "alone")
    runner.limit_threads(1)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # the fork server outlives Snakemake by a moment
    with (scratch / "run.log").open("w") as log:
        workflow = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        follow(workflow, folder / ".snakemake" / "scripts")
    with suppress(ChildProcessError):
        while True:
            os.wait()
    assert workflow.returncode == 0, (scratch / "run.log").read_text()[-2000:]
    times = os.times()
    alone, whole = times.user + times.system, times.children_user + times.children_system

    import polars as pl

    first, second = (
        pl.read_parquet(scratch / way / "results/metrics.parquet") for way in ("alone", "workflow")
    )
    jobs = len(list((folder / "results/logs").rglob("*.log")))
    print(f"{jobs} jobs. One process: {alone:.0f} s. The workflow: {whole:.0f} s.")
    assert first.equals(second), "the metrics differ"
    print(f"Overhead: {whole / alone - 1:.0%}, with equal metrics.")
    start = time.perf_counter()
    assert b"Nothing to be done" in subprocess.run(command, cwd=folder, capture_output=True).stderr
    print(f"A run with nothing to do: {time.perf_counter() - start:.1f} s on the clock.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("config", nargs="?", type=os.path.abspath)
    parser.add_argument("--keep", type=os.path.abspath, help="an empty folder in which to leave both runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(given.config, Path(given.keep or temporary))
