"""`outdomain run` in a process of its own: a notebook's kernel cannot host Snakemake's event loop."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from outdomain.config import Config
from outdomain.errors import OutdomainError
from outdomain.pipeline.runner import ERROR
from outdomain.pipeline.script import CALLER


def _import_roots(config: Config) -> Iterator[str]:
    """Where this process finds the user's own learners."""
    yield from filter(None, [os.environ.get("PYTHONPATH")])
    for top in {model.module.partition(".")[0] for model in config.models.values()} - {"outdomain"}:
        spec = find_spec(top)
        found = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        yield str(Path(found).absolute().parent if found else Path.cwd())


def run(path: Path, config: Config, cores: int | None, tell: Callable[[str], object]) -> None:
    """Run the config at `path`, in its folder. Its paths are relative to this process's."""
    roots = (root for paths in _import_roots(config) for root in paths.split(os.pathsep))
    given = {CALLER: str(Path.cwd()), "PYTHONPATH": os.pathsep.join(map(os.path.abspath, roots))}
    inherited = dict(os.environ)
    inherited.pop(
        "SNAKEMAKE_PROFILE", None
    )  # a cluster's nodes could not read this machine's temporary files
    options = ["--cores", str(cores)] if cores else []
    causes, last = list[str](), deque[str](maxlen=10)
    with subprocess.Popen(
        [sys.executable, "-m", "outdomain.cli", "run", path.name, *options],
        cwd=path.parent,
        env=inherited | given | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in map(str.rstrip, process.stderr or ()):
                if causes or line.startswith(ERROR):
                    causes.append(line.removeprefix(ERROR))
                elif line:
                    last.append(line)
                    tell(line)
        except BaseException:
            process.kill()  # its jobs stop with it, and the next call goes on from what has finished
            raise
    if process.returncode:
        raise OutdomainError("\n".join(causes or ["The run was stopped. Call again to go on.", *last]))
