# Each collection is read or generated, parsed and measured. Models that are tuned on the authored stories
# then predict the objects of its tuples.


rule read_stories:
    input:
        data=lambda wildcards: raw_data("read_stories", wildcards, [collection_of(wildcards).data]),
        after=lambda wildcards: downloads(collection_of(wildcards)),
    output:
        "<results>/stories/collections/{collection}/stories.parquet",
    log:
        "<results>/logs/read_stories/{collection}.log",
    wildcard_constraints:
        collection=collections_that(are_generated=False),
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1000, per_mb=20),
        runtime=growing(10),
    params:
        **tracked("read_stories", lambda wildcards: {"collection": collection_of(wildcards)}),
    script:
        "../scripts/read_stories.py"


rule generate:
    input:
        data=lambda wildcards: raw_data("generate", wildcards, [collection_of(wildcards).data]),
        after=lambda wildcards: downloads(collection_of(wildcards)),
    output:
        "<results>/stories/collections/{collection}/stories.parquet",
    log:
        "<results>/logs/generate/{collection}.log",
    wildcard_constraints:
        collection=collections_that(are_generated=True),
    conda:
        "../../envs/conda.yaml"
    threads: story_threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(4000, per_mb=100),
        runtime=growing(15, per_mb=200),
    params:
        **tracked("generate", lambda wildcards: {"collection": collection_of(wildcards)}),
    script:
        "../scripts/generate.py"


rule parse_stories:
    input:
        stories="<results>/stories/collections/{collection}/stories.parquet",
        after=lambda _: downloads(Parses(spacy=CONFIG.spacy)),
    output:
        "<results>/stories/collections/{collection}/parses.parquet",
    log:
        "<results>/logs/parse_stories/{collection}.log",
    conda:
        "../../envs/conda.yaml"
    resources:
        **ON_CORES,
        mem_mb=growing(2500, per_mb=50),
        runtime=growing(10, per_mb=2),
    params:
        **tracked("parse_stories", of_a_collection(spacy=CONFIG.spacy, tuples=STORIES.tuples)),
    script:
        "../scripts/parse_stories.py"


rule extract_tuples:
    input:
        parses="<results>/stories/collections/{collection}/parses.parquet",
    output:
        "<results>/stories/collections/{collection}/tuples.parquet",
    log:
        "<results>/logs/extract_tuples/{collection}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1000, per_mb=20),
        runtime=growing(10),
    params:
        **tracked("extract_tuples", of_a_collection()),
    script:
        "../scripts/extract_tuples.py"


rule measure_stories:
    input:
        stories="<results>/stories/collections/{collection}/stories.parquet",
        parses="<results>/stories/collections/{collection}/parses.parquet",
        after=measuring_models,
    output:
        "<results>/stories/collections/{collection}/measures.parquet",
    log:
        "<results>/logs/measure_stories/{collection}.log",
    conda:
        "../../envs/conda.yaml"
    threads: story_threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(4000, per_mb=100),
        runtime=growing(15, per_mb=60),
    params:
        **tracked(
            "measure_stories",
            of_a_collection(
                language_model=STORIES.language_model, encoder=STORIES.encoder, precision=CONFIG.precision
            ),
        ),
    script:
        "../scripts/measure_stories.py"


# One job for all collections, since pairs span them. Its cache makes the stories that it has seen free.
rule judge:
    input:
        stories=expand(rules.read_stories.output, collection=NAMES.collections),
        after=lambda _: downloads(STORIES.judge),
    output:
        "<results>/stories/judged.parquet",
    log:
        "<results>/logs/judge.log",
    localrule: JUDGE_IS_SERVED  # a cluster's nodes may have no way to the server
    conda:
        "../../envs/conda.yaml"
    threads: 1 if JUDGE_IS_SERVED else RUN.threads
    resources:
        **(ON_CORES if JUDGE_IS_SERVED else ON_A_GPU),
        mem_mb=growing(2000 if JUDGE_IS_SERVED else 16000),
        runtime=growing(30 + 300 * judged_megabytes()),
    params:
        **tracked("judge", judge_settings),
    script:
        "../scripts/judge.py"


rule tune_stories:
    input:
        tuples="<results>/stories/collections/authored/tuples.parquet",
        after=lambda _: downloads(STORIES.language_model),
    output:
        update("<results>/stories/models/{loss}/seed-{seed}/tuned.json"),
    log:
        "<results>/logs/tune_stories/{loss}/seed-{seed}.log",
    wildcard_constraints:
        loss=one_of(NAMES.tuned),
    conda:
        "../../envs/conda.yaml"
    threads: story_threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(4000, per_mb=100),
        runtime=growing(15, per_mb=STORIES.tuning.epochs * (20 + 200 / STORIES.tuning.batch_size)),
    params:
        **tracked("tune_stories", tuning_settings, origin=lambda _: [STORIES.authored.data]),
    script:
        "../scripts/tune_stories.py"


# An answerer is `untuned`, or a tuned model such as kl/seed-0.
rule answer_tuples:
    input:
        unpack(answerer_of),
        tuples="<results>/stories/collections/{collection}/tuples.parquet",
        after=story_models,
    output:
        "<results>/stories/collections/{collection}/answers/{answerer}.parquet",
    log:
        "<results>/logs/answer_tuples/{collection}/{answerer}.log",
    wildcard_constraints:
        answerer=one_of(ANSWERERS),
    conda:
        "../../envs/conda.yaml"
    threads: story_threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(4000, per_mb=100),
        runtime=growing(15, per_mb=20),
    params:
        **tracked("answer_tuples", answering_settings),
    script:
        "../scripts/answer_tuples.py"
