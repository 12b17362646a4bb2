# Each study's tables, the report, and housekeeping.


rule evaluate:
    input:
        documents=all_documents,
        splits=expand(rules.split.output, task=CONFIG.tasks),
        predictions=all_predictions,
    output:
        metrics="<results>/metrics.parquet",
        leaderboard="<results>/leaderboard.parquet",
        groups="<results>/groups.parquet",
        predictions="<results>/predictions.parquet",
    log:
        "<results>/logs/evaluate.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(3000 + 5 * len(ALL_RUNS)),
        runtime=growing(20 + len(ALL_RUNS) / 50),
    params:
        **tracked("evaluate", lambda wildcards: {"study": classifier_study(wildcards)}),
    script:
        "../scripts/evaluate.py"


rule evaluate_stories:
    input:
        measures=expand(rules.measure_stories.output, collection=NAMES.collections),
        answers=expand(rules.answer_tuples.output, collection=NAMES.collections, answerer=ANSWERERS),
        judged=rules.judge.output if STORIES.judge else [],
    output:
        expand("<results>/stories/{table}.parquet", table=STORY_TABLES),
    log:
        "<results>/logs/evaluate_stories.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(3000),
        runtime=growing(20),
    params:
        **tracked("evaluate_stories", lambda wildcards: {"study": story_study(wildcards)}),
    script:
        "../scripts/evaluate_stories.py"


# It also writes tables/ and figures/, whose names depend on the results.
rule report:
    input:
        documents=all_documents,
        splits=expand(rules.split.output, task=CONFIG.tasks),
        predictions=all_predictions,
        final=final_models,
        audits=expand(rules.audit.output, task=CONFIG.tasks),
        optimism=expand(rules.optimism.output, task=CONFIG.tasks),
        probes=expand(rules.probe.output, task=CONFIG.tasks),
        stories=rules.evaluate_stories.output if CONFIG.stories else [],
        tuned=[at(rules.tune_stories, loss=loss, seed=seed) for loss, seed in TUNED],
    output:
        page=report("<results>/report.html", category="Results"),
        summary="<results>/summary.txt",
    log:
        "<results>/logs/report.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(3000 + 5 * len(ALL_RUNS)),
        runtime=growing(20 + len(ALL_RUNS) / 50),
    params:
        **tracked("report", report_settings),
    script:
        "../scripts/report.py"


# Ask for it by name, to free the space that earlier settings' artifacts take.
rule tidy:
    log:
        "<results>/logs/tidy.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        **tracked("tidy", lambda _: {"results": RESULTS}),
        unused=lambda _: RUN.unused(),
    script:
        "../scripts/tidy.py"
