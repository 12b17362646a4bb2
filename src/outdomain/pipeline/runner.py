"""Runs one job: in its share of the machine, with a log, and with errors fit to show."""

import fcntl
import json
import os
import resource
import socket
import sys
import threading
import time
import traceback
import uuid
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from outdomain import runtime
from outdomain.errors import OutdomainError
from outdomain.files import digest, remove
from outdomain.pipeline.ledger import Ledger, Record
from outdomain.pipeline.script import BRIEF, OWNER, Job, clear_line, take

ERROR, DONE = "Error: ", ": done in "
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
)


def limit_threads(count: int) -> None:
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(count)))


def claim_gpu(folder: Path) -> dict[str, IO[str]]:
    """Snakemake counts GPU jobs but picks no card. This keeps one that no other job holds."""
    cards = runtime.gpus()
    if len(cards) < 2:
        return {}
    held = take(folder, cards, 1)  # with more jobs allowed than there are cards, none may be free
    os.environ["CUDA_VISIBLE_DEVICES"] = next(iter(held), cards[os.getpid() % len(cards)])
    return held


def _stop_with_the_workflow(lock: Path) -> None:
    """A job that outlived a killed Snakemake would write into the next run's results."""

    def watch() -> None:
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            os._exit(1)

    if os.environ.get(OWNER) == socket.gethostname():
        threading.Thread(target=watch, daemon=True).start()


def _cause(error: Exception) -> str:
    if isinstance(error, OutdomainError):
        return str(error)
    if "No space left on device" in str(error) or "Disk quota exceeded" in str(error):
        return "the disk is full. Free some space."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "there is not enough memory. Run with fewer --cores, or on a larger machine."
    return f"{type(error).__name__}: {error}"


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def call(job: Job) -> None:
    """Make the job's call, with its outputs in a folder of its own, and publish what it wrote there."""
    from pydantic import validate_call

    ledger = Ledger(job["results"])
    ledger.folder.mkdir(exist_ok=True)  # results inside a folder of data are then no part of it
    for source, expected in job["sources"].items():
        if not Path(source).exists() or digest(Path(source)) != expected:
            raise OutdomainError(f"{source} has changed since this run began.")
    staged, outputs = ledger.scratch_for(uuid.uuid4().hex), [ledger.name(path) for path in job["outputs"]]
    made_from = (
        ledger.get(ledger.name(path)) for path in job["inputs"] if Path(path).is_relative_to(ledger.results)
    )
    inputs = {record.outputs[0]: record.content for record in made_from if record}

    def redirected(value: Any) -> Any:
        return staged / ledger.name(value) if value in job["outputs"] else value

    module, name = job["call"].split(":")
    try:
        for output in outputs:
            (staged / output).parent.mkdir(parents=True, exist_ok=True)
        arguments = {key: redirected(value) for key, value in job["arguments"].items()}
        validate_call(getattr(import_module(module), name))(**arguments)
        if outputs:
            log = ledger.name(job["log"])
            ledger.publish(Record(outputs=outputs, inputs=inputs, log=log, **job["record"]), staged)
    finally:
        remove(staged)


def run_job(job: Job) -> int:
    """Returns the exit status."""
    ledger, about, path = Ledger(job["results"]), job["about"], Path(job["log"])
    brief = BRIEF in os.environ
    limit_threads(job["threads"])
    _stop_with_the_workflow(ledger.lock)
    cards = claim_gpu(Path(job["places"])) if job["gpu"] else {}
    terminal, start = os.fdopen(os.dup(2), "w", buffering=1), time.monotonic()

    def say(line: str) -> None:
        print(f"{clear_line(terminal) * brief}{about}: {line}", file=terminal)

    with path.open("w", buffering=1, encoding="utf-8") as log:
        log.write(about + ledger.signature(path))
        if job["record"]["rule"] != "fetch":  # downloads draw their progress bars on the terminal
            runtime.listeners.append(say)
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        try:
            call(job)
        except KeyboardInterrupt:
            return 130
        except Exception as error:
            sys.stdout.flush()
            if not isinstance(error, OutdomainError):
                traceback.print_exc(file=log)
            print(f"{ERROR}{_cause(error)}", file=log)
            say("FAILED")
            return 1
        finally:
            cards.clear()
        print(f"processor time: {time.process_time():.2f} s", file=log)
        print(f"peak memory: {_peak_megabytes():.0f} MB", file=log)
        for file in [log] if brief else [log, terminal]:
            print(f"{about}{DONE}{time.monotonic() - start:.1f} s", file=file)
    return 0


if __name__ == "__main__":
    sys.exit(run_job(json.load(sys.stdin)))
