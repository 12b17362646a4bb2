# Features hold no labels and depend on one text each, so every task, split and seed shares them.
# A variant is named for its settings. `update` keeps a shard's last version, from which known texts are copied.


rule parse:
    input:
        documents="<results>/corpora/{corpus}/documents.parquet",
        after=feature_downloads("parses"),
    output:
        update("<results>/features/{corpus}/parses/{variant}/part-{shard}.parquet"),
    log:
        "<results>/logs/parse/{corpus}/{variant}/part-{shard}.log",
    conda:
        "../../envs/conda.yaml"
    resources:
        **ON_CORES,
        mem_mb=growing(2500, per_mb=4),
        runtime=growing(15),
    params:
        **feature_params("parses"),
    script:
        "../scripts/feature.py"


rule parse_by_corenlp:
    input:
        documents="<results>/corpora/{corpus}/documents.parquet",
    output:
        update("<results>/features/{corpus}/corenlp/{variant}/part-{shard}.parquet"),
    log:
        "<results>/logs/parse_by_corenlp/{corpus}/{variant}/part-{shard}.log",
    conda:
        "../../envs/conda.yaml"
    resources:
        **ON_CORES,
        mem_mb=growing(2500, per_mb=4),
        runtime=growing(70),
    params:
        **feature_params("corenlp"),
    script:
        "../scripts/feature.py"


rule bleach:
    input:
        documents="<results>/corpora/{corpus}/documents.parquet",
    output:
        update("<results>/features/{corpus}/bleached/{variant}/part-{shard}.parquet"),
    log:
        "<results>/logs/bleach/{corpus}/{variant}/part-{shard}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(2500, per_mb=4),
        runtime=growing(20),
    params:
        **feature_params("bleached"),
    script:
        "../scripts/feature.py"


rule word_vectors:
    input:
        documents="<results>/corpora/{corpus}/documents.parquet",
        after=feature_downloads("vectors"),
    output:
        update("<results>/features/{corpus}/vectors/{variant}/part-{shard}.parquet"),
    log:
        "<results>/logs/word_vectors/{corpus}/{variant}/part-{shard}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(2500, per_mb=4),
        runtime=growing(20),
    params:
        **feature_params("vectors"),
    script:
        "../scripts/feature.py"


rule tree_vectors:
    input:
        documents="<results>/corpora/{corpus}/documents.parquet",
        built_on=parses_of_trees,
    output:
        update("<results>/features/{corpus}/trees/{variant}/part-{shard}.parquet"),
    log:
        "<results>/logs/tree_vectors/{corpus}/{variant}/part-{shard}.log",
    conda:
        "../../envs/conda.yaml"
    resources:
        **ON_CORES,
        mem_mb=growing(3000, per_mb=4),
        runtime=growing(15),
    params:
        **feature_params("trees"),
    script:
        "../scripts/feature.py"


rule embed:
    input:
        documents="<results>/corpora/{corpus}/documents.parquet",
        after=feature_downloads("embeddings"),
    output:
        update("<results>/features/{corpus}/embeddings/{variant}/part-{shard}.parquet"),
    log:
        "<results>/logs/embed/{corpus}/{variant}/part-{shard}.log",
    conda:
        "../../envs/conda.yaml"
    threads: RUN.threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(4000, per_mb=4),
        runtime=growing(75),
    params:
        **feature_params("embeddings"),
    script:
        "../scripts/feature.py"


# A whole feature in one file, for those who ask for it. The models read the shards.
rule gather:
    input:
        shards=lambda wildcards: shard_files(wildcards.corpus, feature_of(wildcards)),
    output:
        "<results>/features/{corpus}/{kind}/{variant}.parquet",
    log:
        "<results>/logs/gather/{corpus}/{kind}/{variant}.log",
    wildcard_constraints:
        kind=one_of(FEATURE_RULES),
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10, per_mb=1),
    params:
        **tracked(
            "gather", lambda wildcards: {"shards": NAMES.shards(wildcards.corpus, feature_of(wildcards))}
        ),
    script:
        "../scripts/gather.py"
