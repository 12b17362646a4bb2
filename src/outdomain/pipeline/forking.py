"""Starts local jobs as forks of one process that has already imported their libraries.

Importing polars, torch and the like takes longer than most jobs. The server imports the usual libraries
before the first job, other light ones once any job has needed them, and the heavy ones when a second job is
sure to. It only imports, and never computes: no thread pool exists in it, which makes it safe to fork.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from outdomain.files import remove, write_text
from outdomain.pipeline.runner import limit_threads, run_job
from outdomain.pipeline.script import Job

# Known to start no pool on import. A user's learner might, so it is never preloaded.
_HEAVY = {"gensim", "spacy", "torch", "transformers"}
_SAFE = {"outdomain", "numpy", "scipy", "polars", "pyarrow", "pydantic", "sklearn", *_HEAVY}
# Several jobs of nearly every run need these. Left to the first such job, they would be imported twice.
_USUAL = ("polars", "outdomain.config", "sklearn.feature_extraction.text", "sklearn.svm")


def _sort(job: Job) -> str:
    settings = job["arguments"].get("settings")
    return f"{job['record']['rule']}-{settings.get('kind') if isinstance(settings, dict) else None}"


def _preload(listing: Path) -> None:
    if listing.exists():
        for name in json.loads(listing.read_text()):
            with suppress(Exception):  # some entries of sys.modules are aliases that cannot be imported
                import_module(name)
        listing.unlink()


def _child(job: Job, client: socket.socket, streams: list[int], listing: Path) -> NoReturn:
    def stop_with_client() -> None:
        with suppress(OSError):
            client.recv(1)
        os._exit(1)

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gc.enable()
        for number, stream in enumerate(streams, 1):
            os.dup2(stream, number)
        threading.Thread(target=stop_with_client, daemon=True).start()
        before = set(sys.modules)
        status = run_job(job)
        sys.stdout.flush()
        imported = [name for name in list(sys.modules) if name not in before and name.split(".")[0] in _SAFE]
        listing = listing.with_suffix(".light" if _HEAVY.isdisjoint(imported) else ".heavy")
        with suppress(OSError):
            write_text(listing, json.dumps(imported))
        client.send(bytes([status]))
    finally:
        os._exit(1)


def _import_usual() -> None:
    for name in _USUAL:
        import_module(name)


def serve(listener: socket.socket, is_early: bool) -> NoReturn:
    """Serve until standard input closes, as it does when the workflow's process ends in any way.

    A server that `is_early` imports while Snakemake is still planning.
    """
    limit_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # imports leave next to no garbage
    if is_early:
        _import_usual()
    folder = Path(listener.getsockname()).parent
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as client, client.makefile("rb") as request:
            streams = socket.recv_fds(client, 1, 2)[1]
            if (line := request.readline()).endswith(b"\n"):  # or else the client was killed
                job = json.loads(line)
                listing = folder / _sort(job)
                if job["record"]["rule"] != "report":  # which may be all that a run has to do
                    _import_usual()
                heavy = folder.glob("[!.]*.heavy") if job["is_neural"] else [listing.with_suffix(".heavy")]
                for due in [*folder.glob("[!.]*.light"), *heavy]:
                    _preload(due)
                gc.freeze()  # or a job's collector would walk through every preloaded library
                if not os.fork():
                    listener.close()
                    _child(job, client, streams, listing)
            for stream in streams:
                os.close(stream)
        with suppress(ChildProcessError):  # a job reports to its client, so this only clears those that ended
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    remove(folder)
    os._exit(0)  # whoever reads the workflow's output would wait while the libraries are torn down


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), "early" in sys.argv)
