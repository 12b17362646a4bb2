# The config, and what all rules share. The functions of each stage's rules are under functions/.

import os
import re
from pathlib import Path

from outdomain.pipeline import ending
from outdomain.pipeline.catalogue import megabytes, seed_and_fold
from outdomain.pipeline.estimate import TimeEstimate
from outdomain.pipeline.progress import Progress
from outdomain.pipeline.run import SCRIPTS, Invocation, plain_errors
from outdomain.pipeline.script import BRIEF
from outdomain.pipeline.tracking import Untracked

with plain_errors():
    # The executor is not known yet, but only a cluster has a limit on nodes.
    RUN = Invocation(
        config, workflow.overwrite_configfiles, workflow.config_settings.config, workflow.nodes is not None
    )

ESTIMATE = TimeEstimate(RUN)
PROGRESS = Progress(ESTIMATE, lambda name: workflow.get_rule(name).snakefile)
logger.addFilter(ESTIMATE.follow)
if BRIEF in os.environ and workflow.is_main_process:
    logger.addFilter(lambda record: ending.succeed_if_idle(RUN, record))
    PROGRESS.take_over(logger)

CONFIG, NAMES, RESULTS, tracked = RUN.config, RUN.catalogue, str(RUN.results), RUN.tracked

ON_CORES = {"slurm_partition": CONFIG.slurm.partition, "slurm_account": CONFIG.slurm.account}
# With no card, --resources gpu=1 would make these jobs take turns for nothing.
ON_A_GPU = ON_CORES | {
    "slurm_partition": CONFIG.slurm.gpu_partition or CONFIG.slurm.partition,
    "gpu": int(RUN.has_gpu),
}


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def at(rule, **wildcards):
    """A rule's first output, for some values of its wildcards."""
    return expand(rule.output[0], **wildcards)[0]


def data_megabytes(wildcards):
    if name := wildcards.get("test") or wildcards.get("task") or wildcards.get("corpus"):
        return megabytes(*CONFIG.tasks[name].sources())
    return NAMES.story_megabytes(wildcards.get("collection", "authored"))


def growing(least, per_mb=0):
    """A request for memory or minutes that grows with the job's data, and doubles at each retry."""
    return lambda wildcards, attempt: round(
        (least + (per_mb and per_mb * data_megabytes(wildcards))) * 2 ** (attempt - 1)
    )


def downloads(*settings):
    """The fetches that some settings need. They only have to come first, so they are `ancient`."""
    wanted = list(NAMES.resources_in(*settings))
    return ancient(
        [at(rules.fetch, resource=name) for name, each in NAMES.resources.items() if each in wanted]
    )


def raw_data(rule, wildcards, sources):
    """A user's files count by their contents, which the rule's digest holds, and so they are `ancient`.

    Snakemake cannot take a path with braces, or a file from the future. And an outdated output has to be
    older than some input, so the rule's script stands in for them all.
    """
    files = [str(path) for path in sources if isinstance(path, Path) and path.stat().st_mtime < RUN.started]
    script, outdated = str(SCRIPTS / f"{rule}.py"), RUN.tracker.is_outdated(rule, dict(wildcards))
    return [
        *ancient([file for file in files if set("{}<>").isdisjoint(file)]),
        script if outdated else ancient(script),
    ]


def protect_files():
    """Stop if a file that outdomain did not write lies where a job of this config would write."""

    def present(kind):
        for name in RUN.tracker.stages:
            imported = getattr(rules, name, None)  # a module may import only some rules
            for pattern in getattr(imported, kind, ()):
                found = glob_wildcards(pattern, followlinks=True)._asdict()
                matches = [dict(zip(found, values)) for values in zip(*found.values())] if found else [{}]
                for wildcards in matches:
                    (path,) = expand(pattern, **wildcards)
                    if os.path.lexists(path) and RUN.tracker.is_asked_for(name, wildcards):
                        yield path

    if workflow.is_main_process:
        with plain_errors():
            RUN.check(present("output"), present("log"))


include: "functions/corpora.smk"
include: "functions/features.smk"
include: "functions/models.smk"
include: "functions/stories.smk"
include: "functions/report.smk"
