# Raw corpora -> documents and splits -> features -> saved models -> predictions -> metrics and the report.
# docs/reference/workflow.md has the rule graph, and docs/methods/architecture.md says how to add a stage.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


pathvars:
    results=RESULTS,


wildcard_constraints:
    task=one_of(CONFIG.tasks),
    test=one_of(CONFIG.tasks),
    corpus=one_of(CONFIG.tasks),
    model=one_of(CONFIG.models),
    collection=one_of(NAMES.collections),
    run=r"seed-\d+(/fold-\d+)?",
    variant=r"[^/]+",
    shard=r"\d+",
    fold=r"\d+",
    seed=r"\d+",


include: "workflow/rules/corpora.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/stories.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        rules.evaluate.output,
        rules.report.input.stories,
        rules.report.input.tuned,
        saved_models,


protect_files()


onstart:
    with plain_errors():
        RUN.start()
    if workflow.nodes is None:  # on a cluster, the queue decides
        ESTIMATE.start(workflow.cores)


onsuccess:
    PROGRESS.stop()
    ending.succeed(RUN)


onerror:
    PROGRESS.stop()
    with plain_errors():
        ending.fail(RUN, log)
