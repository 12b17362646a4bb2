"""Names for a new config's task and results folder that belong to nothing else."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from outdomain.config import load_config
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.files import LEDGER, shown

RESULTS = "results"
_TRAIN = re.compile(r"(?<![a-z])train(?![a-z])(?:-\d+-of-\d+\S*)?", re.IGNORECASE)


def _first(names: list[str], free: Callable[[str], bool]) -> str:
    return next(filter(free, chain(names, (f"{names[-1]}_{number}" for number in count(2)))))


def results_name(data: Path, folder: Path) -> str:
    """Where the config lies among its class folders, one of them may be called `results`."""

    def free(name: str) -> bool:
        path = folder / name
        return not (path.is_relative_to(data) and path.exists()) or (path / LEDGER).exists()

    return _first([RESULTS, "outdomain_results"], free)


def _tasks(results: Path) -> Iterator[tuple[Path, str, Corpus]]:
    """Those of the configs beside a results folder that write to it."""
    for path in sorted(results.parent.glob("*.y*ml")):
        with suppress(OutdomainError):  # not every such file is a config
            config = load_config(path)
            if path.parent / config.results == results:
                yield from ((path, name.casefold(), task) for name, task in config.tasks.items())


def task_name(file: Path, corpus: Corpus, results: Path, config: Path) -> str:
    """The file's name, with its folder's in front if a task that reads other data has that name."""
    taken = {path.name.casefold() for path in results.glob("models/*")}
    sources = set(corpus.sources())
    tasks = [(path, name, set(task.sources()) == sources) for path, name, task in _tasks(results)]
    taken -= {name for _, name, same in tasks if same}
    taken |= {name for path, name, same in tasks if not same and path != config}

    def tidy(name: str) -> str:
        return re.sub(r"[^\w-]+", "_", shown(name)).strip("_-")[:60] or "task"

    stem = _TRAIN.sub("", file.name.partition(".")[0]).strip(" _-")
    stem, above = (stem, file.parent) if stem else (file.parent.name, file.parent.parent)
    return _first([tidy(stem), tidy(f"{above.name}_{stem}")], lambda name: name.casefold() not in taken)
