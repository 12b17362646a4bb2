# Raw corpora -> documents and splits -> features -> saved models -> predictions -> metrics and the report.
# outdomain.plan turns the config into jobs; docs/architecture.md says how.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/stories.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        ancient(RUN.plan.targets),


onstart:
    RUN.start(workflow.local_exec)
    if (
        workflow.local_exec
    ):  # the limiter adds a timer for each finished job, until polling rivals the work
        workflow.scheduler.job_rate_limiter = None


onerror:
    RUN.fail()
