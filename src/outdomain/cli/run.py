"""`outdomain run`: Snakemake on the bundled workflow."""

import json
import os
import re
import runpy
import sys
from pathlib import Path

import yaml

from outdomain.cli.options import existing
from outdomain.errors import OutdomainError
from outdomain.files import LEDGER
from outdomain.home import bundle
from outdomain.pipeline.script import BRIEF, CALLER
from outdomain.runtime import cpus, gpus

# With these, the user has asked for what Snakemake prints. Short ones may be run together, as in -np.
_OWN_OUTPUT = re.compile(r"--(quiet|verbose|dry-?run|printshellcmds|debug.*|logger)|-[Ffk]*[npq][Ffknpq]*")


def _options(arguments: list[str]) -> list[str]:
    """The arguments with each `--option=value` as two."""
    return [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]


def _is_target(path: Path) -> bool:
    """A rule's name or a result, and not a project's folder or a user's file."""
    if path.is_dir():
        return not (path / "config.yaml").is_file()
    return not path.exists() or any((folder / LEDGER).is_dir() for folder in path.parents)


def split_config(arguments: list[str]) -> tuple[Path, list[str]]:
    """The config, wherever among the arguments it is, and the rest."""
    arguments = _options(arguments)
    for index, word in enumerate(arguments):
        before = arguments[index - 1] if index else ""
        if before in ("--configfile", "--configfiles"):
            return existing(Path(word)), arguments[: index - 1] + arguments[index + 1 :]
        taken = before.startswith("--") and before.endswith(("-config", "profile"))
        if word.lower().endswith((".yaml", ".yml")) and not taken:
            return existing(Path(word)), arguments[:index] + arguments[index + 1 :]
    if arguments and not _is_target(path := Path(arguments[0])):
        if path.is_dir():
            return path / "config.yaml", arguments[1:]
        if path.suffix.lower() == ".json":
            return path, arguments[1:]
        raise OutdomainError(f"{path} is not a config. Write one for it with: outdomain init {path}")
    for name in ("config.yaml", "config.yml"):
        if Path(name).is_file():
            return Path(name), arguments
    raise OutdomainError(
        "There is no config.yaml here. Name a config, or write one with `outdomain init FILE`."
    )


def _add(arguments: list[str], spellings: tuple[str, ...], value: str) -> list[str]:
    """Add a value to an option that takes a list: a second use of the option would replace the first."""
    at = max((index for index, word in enumerate(arguments) if word in spellings), default=None)
    if at is None:
        return [spellings[0], value, *arguments]
    return [*arguments[: at + 1], value, *arguments[at + 1 :]]


def _default_profile(arguments: list[str]) -> list[str]:
    """The workflow's profile as options, since Snakemake cannot be kept from announcing a profile."""
    ours, theirs = bundle() / "profiles" / "default", Path("profiles", "default")
    if "--workflow-profile" in arguments or (theirs.exists() and not theirs.samefile(ours)):
        return []
    options = ["--workflow-profile", "none"]
    for key, value in yaml.safe_load((ours / "config.yaml").read_bytes()).items():
        options += [f"--{key}", *([] if value is True else value if isinstance(value, list) else [value])]
    return options


def snakemake_command(config: Path, arguments: list[str]) -> list[str]:
    # Our lists go before --snakefile, so that none of them swallows a target.
    arguments = ["--snakefile", str(bundle() / "Snakefile"), *arguments]
    if "--profile" in arguments[:-1]:
        at = arguments.index("--profile") + 1
        if arguments[at] == "slurm" and not Path("slurm", "config.yaml").is_file():
            arguments[at] = str(bundle() / "workflow" / "profiles" / "slurm")
    # A cluster has its own cores and cards, and a limit on `gpu` would make its jobs wait for each other.
    if not {"--profile", "--executor", "-e"} & set(arguments) and "SNAKEMAKE_PROFILE" not in os.environ:
        if not any(word in ("--cores", "--jobs") or word.startswith(("-c", "-j")) for word in arguments):
            arguments = ["--cores", str(cpus()), *arguments]
        # The default rate. Snakemake polls once a span for each job that has ever run, so the span is long.
        arguments = ["--max-jobs-per-timespan", "1000/10s", *arguments]
        if not any(word.startswith("gpu=") for word in arguments):
            arguments = _add(arguments, ("--resources", "--res"), f"gpu={max(1, len(gpus()))}")
    if BRIEF in os.environ:
        arguments = [*_default_profile(arguments), "--quiet", "host", *arguments]
    # Snakemake strips a value's outer quotes and then reads it as YAML: the spaces keep ours on.
    quoted = f" {json.dumps(str(config.absolute()), ensure_ascii=False)} "
    return ["snakemake", *_add(arguments, ("--config", "-C"), f"file={quoted}")]


def run_workflow(arguments: list[str]) -> None:
    from outdomain.config import load_config

    config, rest = split_config(arguments)
    for key in (word[2:] for word in rest if word in ("--seeds", "--models", "--threads", "--results")):
        raise OutdomainError(
            f"--{key} is no option. Set `{key}` in the config, or pass --config {key}=VALUE."
        )
    if not {"--config", "-C"} & set(rest) and CALLER not in os.environ:
        load_config(config)  # a fault in it is reported in our words, before Snakemake parses it
    if not any(map(_OWN_OUTPUT.fullmatch, rest)):
        os.environ[BRIEF] = "1"
    sys.argv = snakemake_command(config, rest)
    runpy.run_module("snakemake", run_name="__main__")  # in this process, which has our libraries already
