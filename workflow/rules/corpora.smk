# A task's documents, its split, and what can be said of both before any model is trained.
# These jobs take seconds, which is less than a wait in a cluster's queue, so they are local.


# On the submit host, so that compute nodes need no internet. The output says where the download is cached.
rule fetch:
    input:
        after=pipeline_of_vectors,
    output:
        "<results>/downloads/{resource}.txt",
    log:
        "<results>/logs/fetch/{resource}.log",
    wildcard_constraints:
        resource=one_of(NAMES.resources),
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        **tracked("fetch", lambda wildcards: {"resource": NAMES.resources[wildcards.resource]}),
    script:
        "../scripts/fetch.py"


rule read:
    input:
        data=lambda wildcards: raw_data("read", wildcards, corpus_of(wildcards).sources()),
        after=lambda wildcards: downloads(corpus_of(wildcards)),
    output:
        "<results>/corpora/{corpus}/documents.parquet",
    log:
        "<results>/logs/read/{corpus}.log",
    priority: 1  # the estimate of the run's time waits for these
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1000, per_mb=20),
        runtime=growing(10, per_mb=0.1),
    params:
        **tracked("read", lambda wildcards: {"corpus": corpus_of(wildcards)}),
    script:
        "../scripts/read.py"


rule split:
    input:
        documents=task_documents,
    output:
        "<results>/tasks/{task}/split.parquet",
    log:
        "<results>/logs/split/{task}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("split", split_settings),
    script:
        "../scripts/split.py"


rule audit:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
    output:
        "<results>/tasks/{task}/audit.json",
    log:
        "<results>/logs/audit/{task}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("audit", lambda wildcards: CONFIG.tasks[wildcards.task] and {}),
    script:
        "../scripts/audit.py"


rule optimism:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
    output:
        "<results>/tasks/{task}/optimism.json",
    log:
        "<results>/logs/optimism/{task}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("optimism", split_settings),
    script:
        "../scripts/optimism.py"


rule probe:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
    output:
        "<results>/tasks/{task}/probe.json",
    log:
        "<results>/logs/probe/{task}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("probe", lambda w: split_settings(w) | {"objective": asked_objective(w.task)}),
    script:
        "../scripts/probe.py"
