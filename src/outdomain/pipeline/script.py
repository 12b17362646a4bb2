"""How a rule's script makes its library call. Every job starts here, so this imports next to nothing."""

import fcntl
import json
import os
import socket
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NoReturn

from outdomain import runtime

SERVER = "OUTDOMAIN_SERVER"  # the variable that holds the path of the fork server's socket
OWNER = "OUTDOMAIN_OWNER"  # and the one that holds the host of the process that runs the workflow
BRIEF = "OUTDOMAIN_BRIEF"  # `outdomain run` sets this one, to show stages and not each job
CALLER = "OUTDOMAIN_CALLER"  # `compare` sets this one to the folder that its config's paths are relative to

Job = dict[str, Any]
"""JSON values: the rule's `job` param, with the call and what Snakemake has granted."""


def clear_line(stream: IO[str]) -> str:
    """What erases the line of progress, on a terminal. Nothing, elsewhere."""
    return "\r\x1b[K" if stream.isatty() and os.environ.get("TERM") != "dumb" else ""


def by_folder(names: Iterable[str], paths: Iterable[str]) -> dict[str, list[str]]:
    """A name for each run of paths that share a folder, as a feature's shards do."""
    return dict(zip(names, (list(run) for _, run in groupby(paths, os.path.dirname)), strict=True))


def take(folder: Path, names: Sequence[str], count: int) -> dict[str, IO[str]]:
    """Lock up to `count` of the named places on this host. A place is held while its file is open."""
    folder.mkdir(parents=True, exist_ok=True)
    held: dict[str, IO[str]] = {}
    for name in names:
        file = (folder / f"{socket.gethostname()}-{name.replace('/', '-')}").open("w")
        with suppress(BlockingIOError):
            if len(held) < count:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held[name] = file
    return held


def _wait_for_cores(folder: Path, count: int) -> dict[str, IO[str]]:
    """Snakemake starts as many jobs as --cores says, also on a smaller machine, where they would thrash."""
    cores = [f"core-{number}" for number in range(runtime.cpus())]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "queue").open("w") as queue:
        fcntl.flock(queue, fcntl.LOCK_EX)
        held = take(folder, cores, count)
        while len(held) < count:
            time.sleep(0.005)
            held |= take(folder, cores, count - len(held))
    return held


def _hand_over(job: Job) -> int | None:
    """The job's exit status, or None if there is no fork server to run it."""
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ[SERVER])
            socket.send_fds(server, [b"!"], [1, 2])
            server.sendall(json.dumps(job).encode() + b"\n")
        except (KeyError, OSError):
            return None
        return (server.recv(1) or b"\1")[0]  # no reply: the job was killed


def run(snakemake: Any, call: str, /, **arguments: Any) -> NoReturn:
    """Call "module:function" with the arguments, which pydantic converts to the function's annotated types.

    The call has the job's log, threads and card. What it writes at or beside the rule's outputs appears there
    only once it has succeeded, and is entered in the ledger.
    """
    waited_for = set(snakemake.input.get("after", ()))
    job = snakemake.params.job | {
        "call": call,
        "arguments": json.loads(json.dumps(arguments, default=str)),
        "inputs": [path for path in snakemake.input if path not in waited_for],
        "outputs": list(snakemake.output),
        "log": snakemake.log[0],
        "threads": min(snakemake.threads, runtime.cpus()),
        "is_neural": snakemake.resources.get("gpu") is not None,  # its rule asks for one where there is one
        "gpu": bool(snakemake.resources.get("gpu")),
    }
    try:
        local = os.environ.get(OWNER) == socket.gethostname()
        cores = _wait_for_cores(Path(job["places"]), job["threads"]) if local else {}
        # Thread counts and the choice of card are fixed when a library is imported.
        status = _hand_over(job) if job["threads"] == 1 and not job["gpu"] else None
        if status is None:
            from outdomain.pipeline.runner import run_job

            status = run_job(job)
        cores.clear()
    except KeyboardInterrupt:
        status = 130
    except OSError as error:
        status = 1
        print(f"Error: {job['about']}: {error}", file=sys.stderr)
    sys.exit(status)
