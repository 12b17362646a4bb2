"""One run of the workflow: its config, the params of its rules, and how it starts."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from outdomain.config.loading import amended, validate_config
from outdomain.config.syntax import read_yaml
from outdomain.errors import OutdomainError
from outdomain.files import write_text
from outdomain.home import bundle
from outdomain.pipeline import format1, guards
from outdomain.pipeline.catalogue import Catalogue
from outdomain.pipeline.folds import fold_counts
from outdomain.pipeline.ledger import Ledger
from outdomain.pipeline.script import BRIEF, CALLER, OWNER, SERVER, Job
from outdomain.pipeline.tracking import Stage, Tracker, job_name
from outdomain.runtime import cpus, gpus

_SNAPSHOT = "OUTDOMAIN_SNAPSHOT"
_MOST_THREADS = 8  # small batches gain nothing from more
SCRIPTS = bundle() / "workflow" / "scripts"


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would wrap an ordinary exception in a traceback."""
    try:
        yield
    except (OutdomainError, OSError) as error:
        cause = f"cannot use {error.filename}: {error.strerror}." if isinstance(error, OSError) else error
        print(f"Error: {cause}", file=sys.stderr)
        raise SystemExit(1) from None


def _config(given: Mapping[str, Any], files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Snakemake's `config` forgets where its file lies, and reads `no` as false. So it is read again."""
    path, *more = [*files] or [Path("config.yaml")]
    if more:
        raise OutdomainError("give one config file. To amend a bundled study, name it under `study:`.")
    if "file" in given:
        path, overrides = Path(given["file"]), {key: value for key, value in given.items() if key != "file"}
    elif not files:
        overrides = given
        if not path.exists() and {"tasks", "stories", "study"}.isdisjoint(given):
            path = bundle() / "config.yaml"
    written = read_yaml(path.absolute()) if path.exists() or "file" in given else {}
    path = Path(os.environ.get(CALLER, path.parent), path.name).absolute()
    return {"path": str(path), "settings": amended(written, path, overrides)}


def _usable_path(results: Path) -> Path:
    """Relative where it can be. Snakemake reads braces and angle brackets as its own, so a link stands in."""
    results = results.absolute()
    path = results.relative_to(Path.cwd()) if Path.cwd() in results.parents else results
    if not (nearest := next(filter(os.path.exists, [path, *path.parents]))).is_dir():
        raise OutdomainError(f"cannot use {path} for `results`: {nearest} is a file. Name a folder.")
    if set("{}<>").isdisjoint(str(path)):
        return path
    link = Path(".snakemake", f"results-{sha256(os.fsencode(results)).hexdigest()[:8]}")
    results.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(results)
    return link


class Invocation:
    def __init__(
        self, config: Mapping[str, Any], files: Sequence[Path], overrides: Mapping[str, Any], cluster: bool
    ) -> None:
        """`config` is Snakemake's, which it has merged from the `files` and the `overrides` of --config."""
        # A job on a cluster reads the Snakefile again. It must decide as the submitting process did, though
        # the config may have been edited while it waited.
        snapshot = os.environ.get(_SNAPSHOT)
        self.remembered: dict[str, Any] = json.loads(Path(snapshot).read_bytes()) if snapshot else {}
        remembered = self.remembered
        if not snapshot:
            start = datetime.now().astimezone().isoformat()
            remembered |= {"start": start, "cluster": cluster, **_config(config, files, overrides)}
        self.config = validate_config(remembered["settings"], Path(remembered["path"]))
        self.results = _usable_path(self.config.results)
        self.ledger = Ledger(self.results)
        self.tracker = Tracker(self.ledger, remembered)
        self._server: subprocess.Popen[bytes] | None = None
        if not snapshot:
            format1.adopt(self.ledger)
            if BRIEF in os.environ and not cluster and not self.tracker.records:  # jobs are sure to follow
                self._start_server("early")
            self.tracker.note_sources(
                {key: value for key, value in self.config if key not in ("results", "local_copy")}
            )
            guards.check_results_apart(self.ledger, map(Path, self.tracker.sources))
            splits = (record for record in self.tracker.records.values() if record.rule == "split")
            remembered["corpora"] = [Path(name).parent.name for record in splits for name in record.inputs]
            remembered["folds"] = fold_counts(self.config, self.tracker, SCRIPTS / "split.py")
            remembered["gpu"] = cluster or bool(gpus())
            remembered["threads"] = _MOST_THREADS // 2 if cluster else min(cpus(), _MOST_THREADS)
        self.catalogue = Catalogue(self.config, remembered["corpora"], remembered["folds"])
        self.has_gpu: bool = remembered["gpu"]
        self.threads: int = self.config.threads or remembered["threads"]
        self.started, self.name = time.time(), remembered["start"]
        self.wanted: dict[str, tuple[str, dict[str, str]]] = {}  # the jobs that the targets depend on
        self._lock: IO[str] | None = None
        self._busy = self.interrupted = False
        if " " in sys.executable:  # Snakemake puts it in commands unquoted
            os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
            sys.executable = Path(sys.executable).name

    def tracked(
        self,
        rule: str,
        settings: Callable[[Any], Mapping[str, Any]] = lambda _: {},
        script: str | None = None,
        origin: Callable[[Any], Iterable[Any]] = lambda _: (),
    ) -> dict[str, Callable[..., Any]]:
        """A rule's params: the `settings` for its script, and the `digest` that decides when it reruns.

        The script has the rule's name, unless `script` gives another. A rule that saves a model names its
        data as `origin`, which keeps a run on other data from replacing it.
        """
        tracker = self.tracker
        tracker.stages[rule] = Stage(SCRIPTS / f"{script or rule}.py", settings, origin)

        def digest(wildcards: Any) -> str:
            values = dict(wildcards)
            self.wanted[job_name(rule, values)] = rule, values
            return f"{tracker.describe(rule, values).digest} since {tracker.since(rule, values)}"

        # Snakemake leaves a param out of its comparison if its function takes `input`. These hold paths.
        return {
            "digest": digest,
            "settings": lambda wildcards, input: tracker.describe(rule, dict(wildcards)).settings,
            "job": lambda wildcards, input: self.job(rule, dict(wildcards)),
        }

    def job(self, rule: str, wildcards: dict[str, str]) -> Job:
        tracker, described = self.tracker, self.tracker.describe(rule, wildcards)
        record = {"rule": rule, "wildcards": wildcards, "digest": described.digest}
        return {
            "about": f"{rule} {'/'.join(wildcards.values())}".strip(),
            "results": str(self.results),
            "places": str(self.ledger.folder / "places"),
            "sources": described.sources,
            "record": record
            | {"since": tracker.since(rule, wildcards), "origin": tracker.origin(rule, wildcards)},
        }

    def _locked(self, how: int) -> IO[str] | None:
        """The open lock file, or None if another run has it. A killed run's jobs hold it for a moment."""
        file = self.ledger.lock.open("r" if how == fcntl.LOCK_SH else "w")
        for _ in range(10):
            with suppress(BlockingIOError):
                fcntl.flock(file, how | fcntl.LOCK_NB)
                return file
            time.sleep(0.1)
        return None

    def check(self, outputs: Iterable[str], logs: Iterable[str]) -> None:
        """Call this once all rules are known, with the files that lie at their outputs and logs."""
        self._busy = self.ledger.lock.exists() and not self._locked(fcntl.LOCK_SH)
        if not self._busy:  # or else the files are in flux, and only a dry run can go on
            guards.check_inputs(self.tracker)
            guards.check_origins(self.tracker)
            guards.check_outputs(self.tracker, map(Path, outputs), map(Path, logs))
            self.tracker.restamp()

    def start(self) -> None:
        """Take the results folder. Snakemake's own lock outlives a crash; this one dies with the process."""
        self.ledger.folder.mkdir(parents=True, exist_ok=True)
        self._lock = None if self._busy else self._locked(fcntl.LOCK_EX)
        if not self._lock:
            raise OutdomainError(
                f"another run is writing to {self.results.resolve()}. Wait for it to end, or set "
                "`results` to another folder."
            )
        self.ledger.clear_scratch()
        guards.mark_outdated_models(self.tracker, self.config.tasks)
        for record in map(self.tracker.records.__getitem__, self.unused()):
            if record.rule == "evaluate_stories":  # the tables always describe the last config run
                self.ledger.forget(record)
        snapshot = self.ledger.scratch_for(self.name)
        write_text(snapshot, json.dumps(self.remembered))
        os.environ[_SNAPSHOT] = str(snapshot.absolute())
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)
        if not self.remembered["cluster"] and threading.current_thread() is threading.main_thread():
            # Snakemake's handler waits for running jobs, and can deadlock. Ours stop with this process.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not self._server:
            self._start_server()

    def _interrupt(self, *_: object) -> None:
        self.interrupted = True  # Snakemake ends the same way on Ctrl-C as on a failed job
        raise KeyboardInterrupt

    def _start_server(self, *options: str) -> None:
        """Without one, jobs start afresh, which is only slower."""
        os.environ[OWNER] = socket.gethostname()
        os.environ.pop(SERVER, None)
        if sys.platform != "linux":  # elsewhere, system libraries do not survive a fork
            return
        with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path := str(Path(tempfile.mkdtemp(prefix="outdomain-"), "socket")))
            listener.listen()
            command = [sys.executable, "-P", "-m", "outdomain.pipeline.forking", str(listener.fileno())]
            self._server = subprocess.Popen(
                [*command, *options], stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
            )
            os.environ[SERVER] = path

    def unused(self) -> list[str]:
        """The records of jobs that the config no longer has, but for saved models and its own inputs."""
        tracker, in_use = self.tracker, guards.inputs_among(self.tracker)
        return [
            name
            for name, record in tracker.records.items()
            if not (tracker.is_asked_for(record.rule, record.wildcards) or record.origin or name in in_use)
        ]
