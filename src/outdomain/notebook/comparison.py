"""`compare`, and what it returns."""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import yaml

from outdomain.classifiers.saved import Model, load_model
from outdomain.config import Config
from outdomain.config.loading import validate_config
from outdomain.errors import OutdomainError
from outdomain.files import digest
from outdomain.notebook import display, folders, process
from outdomain.notebook.tasks import saved_task, split_settings
from outdomain.report.settings import DETAILS
from outdomain.tables import parquet


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The results of `compare`."""

    verdict: str
    """What the terminal shows at the end of a run."""
    leaderboard: pl.DataFrame
    """Each model's figures with their intervals, the best model first."""
    groups: pl.DataFrame
    """Each model's figures on each source."""
    model: Model | None
    """The recommended model, trained on every row. None if all models were trained by other tools."""
    folder: Path
    """It holds all that `outdomain run` writes."""
    _verdict_html: str

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def predictions(self) -> pl.DataFrame:
        """Every held-out prediction."""
        return parquet.read(self.folder / "predictions.parquet")

    def __repr__(self) -> str:
        return f"{self.verdict}\n\nReport: {self.report}"

    def _repr_html_(self) -> str:
        return display.html(self._verdict_html, self.leaderboard, str(self.report))


def _validated(settings: dict[str, Any], name: str) -> Config:
    path = Path.cwd() / "compare"
    try:
        return validate_config(settings, path)
    except OutdomainError as error:  # the places in a config are keywords here
        message = re.sub(rf"tasks\.{re.escape(name)}(\.|: )", "", str(error).removeprefix(f"{path}:"))
        raise OutdomainError(message.replace("the config file", "the working directory").strip()) from None


def _about_frames(message: str, scratch: str) -> str:
    """The caller gave frames, and knows nothing of the files in which they were handed over."""
    for file in Path(scratch).glob("*.parquet"):
        message = message.replace(str(file), file.name).replace(file.name, file.stem.replace("-", " "))
    return message


def _read(folder: Path, final: Path | None) -> Comparison:
    leaderboard, groups = (parquet.read(folder / f"{table}.parquet") for table in ("leaderboard", "groups"))
    verdict = (folder / "summary.txt").read_text(encoding="utf-8").partition(DETAILS)[0].rstrip()
    html = (folder / "verdict.html").read_text(encoding="utf-8")
    # The caller has just trained it, so any code that it runs is code that they chose to trust.
    model = load_model(final, trust_remote_code=True) if final else None
    return Comparison(verdict, leaderboard, groups, model, folder, html)


def compare(
    data: Any,
    *,
    name: str = "task",
    also_test_on: Mapping[str, Any] | None = None,
    replace: bool = False,
    cores: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Train models on a table, test them on text that they have not seen, and train the best on every row.

    data: a pandas or polars DataFrame, a Hugging Face Dataset or DatasetDict, a dict of columns, a dict of
        tables called train, validation and test, or a path.
    name: what the task is called in the verdict and in the results.
    also_test_on: further tables with the same columns, by name.
    replace: whether a folder that is given as `results` may lose the results of another call.
    cores: how many to use; by default, all.
    progress: whether to print each stage as it ends.
    settings: the keys of a config's task, such as text, label, group, time, metric and positive; and its
        top-level keys, such as effort, models, seeds and results.
    """
    task, run = split_settings(settings)
    others = {} if also_test_on is None else also_test_on
    if not isinstance(others, Mapping) or name in others:
        raise OutdomainError(
            f'Give each further table a name other than "{name}": also_test_on={{"chats": frame}}.'
        )
    tell = print if progress else lambda _: None
    try:
        with TemporaryDirectory(prefix="outdomain-") as scratch:
            notes: list[str] = []
            tasks = {
                each: saved_task(table, task, Path(scratch, "table" + f"-{number + 1}" * bool(number)), notes)
                for number, (each, table) in enumerate({name: data, **others}.items())
            }
            tasks[name]["also_test_on"] = list(others)
            config = _validated(run | {"tasks": tasks}, name)
            for note in notes:
                tell(note)
            sources = {
                each: [digest(source) if isinstance(source, Path) else source for source in own.sources()]
                for each, own in config.tasks.items()
            }
            asked = config.model_dump(exclude={"results": True, "tasks": {"__all__": {"data"}}})
            call = folders.key([sources, asked])
            chosen = config.results if "results" in run else None
            folder = chosen or folders.own_folder(folders.key(sources), call)
            path = Path(scratch, "config.yaml")
            path.write_text(yaml.safe_dump(run | {"tasks": tasks, "results": str(folder)}, sort_keys=False))
            with folders.claimed(folder, call, replace) if chosen else nullcontext():
                try:
                    process.run(path, config, cores, tell)
                except OutdomainError as error:
                    raise OutdomainError(_about_frames(str(error), scratch)) from None
    except OSError as error:
        raise OutdomainError(
            f"Cannot use {error.filename or 'the disk'}: {error.strerror}. "
            "Set `results` to a folder that you can write to."
        ) from error
    trains = not all(model.given_predictions() for model in config.models.values())
    return _read(folder, folder / "final" / name if trains else None)
