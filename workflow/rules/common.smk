# The path grammar, and the one rule that all others are copies of.
#
#   results/work/RULE/KEY.*          an intermediate artifact
#   results/models/NAME/.RULE-KEY    marks the saved model that lies beside it
#
# KEY is a hash of a job's settings, data, code and inputs. An output is therefore current if and only if it
# exists, and every input is `ancient`: no timestamp and nothing in .snakemake/ decides what runs.

import atexit

from outdomain.plan.run import Run, worth_showing
from outdomain.runtime import cpus, gpus

if workflow.is_main_process:
    limits = workflow.global_resources
    # The executor is not known yet, but only a cluster has --jobs without --cores (a dry run adds one core).
    cores = limits["_cores"].value or 1
    cluster = limits["_nodes"].value is not None and cores == 1
    RUN = Run.from_config(workflow.overwrite_configfiles, workflow.config_settings.config, cluster)
    # Jobs on a cluster read the plan's snapshot. They must not open a config that may be half edited.
    workflow.config_settings.configfiles = []
    if cores > cpus():
        limits["_cores"] = cpus()
    if "gpu" in limits and not cluster and not gpus():  # with no card, there is no reason to take turns
        limits["gpu"] = cpus()
    logger.addFilter(worth_showing)
    # Not `onsuccess`, which is skipped when there is nothing to do.
    atexit.register(lambda: workflow.scheduler and not workflow.dryrun and RUN.finish())
else:
    RUN = Run.from_snapshot()

RESULTS = RUN.results


def work(rule, suffix=".parquet"):
    return f"{RESULTS}/work/{rule}/{{key}}{suffix}"


def log_of(rule):
    return f"{RESULTS}/logs/{rule}/{{key}}.log"


def marker(rule):
    return f"{RESULTS}/models/{{name}}/.{rule}-{{key}}"


MODEL_LOG = log_of("models/{name}")


def needs(job_of):
    """Memory and time as planned from the size of the data, doubled at each retry; and where to queue."""
    slurm = RUN.plan.slurm
    return {
        "mem_mb": lambda wildcards, attempt: job_of(wildcards).mem_mb * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: job_of(wildcards).minutes * 2 ** (attempt - 1),
        "slurm_partition": lambda wildcards: slurm["gpu_partition" if job_of(wildcards).gpu else "partition"],
        "slurm_account": slurm["account"],
    }


NEEDS = needs(RUN.job)


wildcard_constraints:
    key="[0-9a-f]{16}",


rule fetch:
    input:
        lambda wildcards: ancient(RUN.job(wildcards).inputs),
    output:
        work("fetch", ""),
    log:
        log_of("fetch"),
    threads: lambda wildcards: RUN.job(wildcards).threads
    resources:
        **NEEDS,
    params:
        about=lambda wildcards: RUN.job(wildcards).about,
        command=lambda wildcards: RUN.shell(RUN.job(wildcards)),
    message:
        "{params.about}"
    shell:
        "{params.command} {threads}"


# Downloads run on the submit host, so compute nodes need no internet.
localrules:
    fetch,
