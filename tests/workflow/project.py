"""A user's folder, and Snakemake run in it."""

import copy
import os
import re
import shutil
import subprocess
import sys

import polars as pl
import yaml

from outdomain.home import bundle


class Project:
    def __init__(self, folder, config):
        self.folder, self.config, self.results = folder, copy.deepcopy(config), folder / "results"
        self.environment, self.snakefile = dict(os.environ), bundle() / "Snakefile"
        folder.mkdir(exist_ok=True)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder, self.config)

    def outdomain(self, *arguments, fails=False):
        done = subprocess.run(
            [sys.executable, "-m", "outdomain.cli", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def start(self, *options, **popen):
        if self.config is not None:
            (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        command = [
            sys.executable,
            "-m",
            "snakemake",
            "-s",
            str(self.snakefile),
            *options,
            *([] if "--cores" in options else ["--cores", "2"]),
        ]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=self.environment, **output, **{"cwd": self.folder} | popen)

    def logs(self):
        return {(log, log.stat().st_mtime_ns) for log in self.results.glob("logs/**/*.log")}

    def jobs(self, *options, **how):
        """Run, and name the jobs that ended well. Their logs are read: on screen, lines can run together."""
        before = self.logs()
        self.run(*options, **how)
        written = "".join(log.read_text() for log, _ in self.logs() - before)
        return sorted(re.findall(r"^(.*): done in [\d.]+ s$", written, re.MULTILINE))

    def run(self, *options, fails=False, **popen):
        process = self.start(*options, **popen)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        return output

    def pending(self, *options):
        """What Snakemake itself says that it would run."""
        output, jobs = self.run("--dry-run", *options), []
        for rule, facts in re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", output, re.MULTILINE):
            if "    log: " in facts:  # the others only name targets
                wildcards = re.findall(r"\w+=([^,]+)", "".join(re.findall("    wildcards: (.*)", facts)))
                jobs.append(f"{rule} {'/'.join(wildcards)}".strip())
        return sorted(jobs)

    def metrics(self):
        return pl.read_parquet(self.results / "metrics.parquet").sort(pl.all())

    def accuracy(self):
        rows = self.metrics().filter(metric="accuracy")
        return {
            (row["task"], row["test"], row["model"], row["seed"]): row["value"] for row in rows.to_dicts()
        }
