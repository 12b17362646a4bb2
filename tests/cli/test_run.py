"""The command line that `outdomain run` builds, as Snakemake's own parser reads it."""

from pathlib import Path

import pytest
from snakemake.cli import get_argument_parser, parse_config

from outdomain.cli import run
from outdomain.home import bundle
from outdomain.runtime import cpus


@pytest.fixture
def parsed(here, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
    for name in ("config.yaml", "other.yml"):
        (here / name).touch()
    return lambda *words: get_argument_parser().parse_args(
        run.snakemake_command(*run.split_config(list(words)))[1:]
    )


def test_defaults(parsed, here):
    arguments = parsed("results/report.html")
    assert (arguments.cores, arguments.resources["gpu"].value) == (cpus(), 2)
    assert parse_config(arguments.config) == {"file": str(here / "config.yaml")}
    assert list(arguments.targets) == ["results/report.html"]


def test_the_user_s_options_join_ours(parsed, here):
    arguments = parsed("-c1", "--resources", "mem_mb=900", "--config=results=out", "-n", "other.yml")
    assert (arguments.cores, arguments.dryrun) == (1, True)
    assert set(arguments.resources.keys()) == {"gpu", "mem_mb"}
    assert parse_config(arguments.config) == {"file": str(here / "other.yml"), "results": "out"}


def test_a_brief_run_has_the_default_profile_s_settings(parsed, monkeypatch):
    monkeypatch.setenv(run.BRIEF, "1")
    arguments = parsed("results/report.html")
    assert arguments.keep_going and arguments.nolock and len(arguments.rerun_triggers) == 2
    assert list(arguments.targets) == ["results/report.html"]


def test_a_cluster_gets_the_bundled_profile_and_no_local_limits(here):
    command = run.snakemake_command(here / "config.yaml", ["--profile", "slurm"])
    profile = Path(command[command.index("--profile") + 1])
    assert profile.is_relative_to(bundle())
    assert (profile / "config.yaml").is_file()
    assert not {"--cores", "--resources"} & set(command)


def test_mistakes_are_reported_before_snakemake_starts(outdomain, here):
    assert "outdomain init" in outdomain("run").error
    (here / "a.csv").touch()
    assert "outdomain init a.csv" in outdomain("run", "a.csv").error
    (here / "config.yaml").write_text("tasks: {a: {data: a.csv, lable: x}}")
    assert "Did you mean 'label'?" in outdomain("run").error
    assert "--config seeds=" in outdomain("run", "--seeds", "0").error
    (here / "config.yaml").write_text("tasks: {a: {data: a.csv, test_share: 20}}")
    assert "For 20%, write 0.2" in outdomain("run").error
