# A saved model for each task, model and run, then its predictions. A run is seed-0, or seed-0/fold-0.
# A model's output is its card, not its folder, which Snakemake would delete with any file that a user keeps
# there. `update` keeps the last model whole until the next is ready.


rule train:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
        features=training_features,
    output:
        update("<results>/models/{task}/{model}/{run}/model.json"),
    log:
        "<results>/logs/train/{task}/{model}/{run}.log",
    wildcard_constraints:
        model=models_for("train"),
    conda:
        "../../envs/conda.yaml"
    resources:
        **ON_CORES,
        mem_mb=growing(2000, per_mb=250),
        runtime=growing(15, per_mb=10),
    params:
        **tracked("train", training_settings, origin=training_data),
    script:
        "../scripts/train.py"


rule adapt:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
        also_tested=also_tested,
        after=lambda wildcards: downloads(ADAPTATIONS[wildcards.variant]),
    output:
        "<results>/adapted/{task}/{variant}/fold-{fold}/config.json",
    log:
        "<results>/logs/adapt/{task}/{variant}/fold-{fold}.log",
    conda:
        "../../envs/conda.yaml"
    threads: RUN.threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(6000, per_mb=20),
        runtime=growing(120, per_mb=30),
    params:
        **tracked("adapt", adaptation_settings),
    script:
        "../scripts/adapt.py"


# On a GPU, the first seed that is due trains the next ones beside it, and their jobs only collect them.
rule fine_tune:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
        built_on=adapted_checkpoint,
        after=before_fine_tuning,
    output:
        update("<results>/models/{task}/{model}/{run}/model.json"),
    log:
        "<results>/logs/fine_tune/{task}/{model}/{run}.log",
    wildcard_constraints:
        model=models_for("fine_tune"),
    conda:
        "../../envs/conda.yaml"
    threads: RUN.threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(6000, per_mb=20),
        runtime=fine_tuning_minutes,
    params:
        **tracked("fine_tune", training_settings, script="train", origin=training_data),
        together=places_together,
    script:
        "../scripts/train.py"


rule combine:
    input:
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
        built_on=members,
        other_folds=predictions_of_other_folds,
    output:
        update("<results>/models/{task}/{model}/{run}/model.json"),
    log:
        "<results>/logs/combine/{task}/{model}/{run}.log",
    wildcard_constraints:
        model=models_for("combine"),
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("combine", training_settings, script="train", origin=training_data),
    script:
        "../scripts/train.py"


rule predict:
    input:
        model="<results>/models/{task}/{model}/{run}/model.json",
        documents=test_documents,
        split="<results>/tasks/{test}/split.parquet",
        features=test_features,
    output:
        "<results>/predictions/{task}/{model}/{run}/{test}.parquet",
    log:
        "<results>/logs/predict/{task}/{model}/{run}/{test}.log",
    wildcard_constraints:
        model=models_for("predict"),
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("predict", prediction_settings),
    script:
        "../scripts/predict.py"


rule predict_transformer:
    input:
        model="<results>/models/{task}/{model}/{run}/model.json",
        documents=test_documents,
        split="<results>/tasks/{test}/split.parquet",
        features=test_features,
    output:
        "<results>/predictions/{task}/{model}/{run}/{test}.parquet",
    log:
        "<results>/logs/predict_transformer/{task}/{model}/{run}/{test}.log",
    wildcard_constraints:
        model=models_for("predict_transformer"),
    conda:
        "../../envs/conda.yaml"
    threads: RUN.threads
    resources:
        **ON_A_GPU,
        mem_mb=growing(6000, per_mb=20),
        runtime=growing(35, per_mb=5),
    params:
        **tracked("predict_transformer", prediction_settings, script="predict"),
    script:
        "../scripts/predict.py"


# Predictions that another tool made.
rule import_predictions:
    input:
        documents=test_documents,
        split="<results>/tasks/{test}/split.parquet",
    output:
        "<results>/predictions/{task}/{model}/{run}/{test}.parquet",
    log:
        "<results>/logs/import_predictions/{task}/{model}/{run}/{test}.log",
    wildcard_constraints:
        model=models_for("import_predictions"),
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("import_predictions", imported_settings),
    script:
        "../scripts/import_predictions.py"


# One run's metrics, for those who ask for them. `evaluate` has those of all runs.
rule score:
    input:
        predictions="<results>/predictions/{task}/{model}/{run}/{test}.parquet",
        trained_on=lambda wildcards: [task_documents(wildcards), at(rules.split, task=wildcards.task)],
        documents=test_documents,
        split="<results>/tasks/{test}/split.parquet",
    output:
        "<results>/metrics/{task}/{model}/{run}/{test}.parquet",
    log:
        "<results>/logs/score/{task}/{model}/{run}/{test}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("score", lambda w: prediction_settings(w) | {"objective": asked_objective(w.task)}),
    script:
        "../scripts/score.py"


# The recommended model, trained again on every row.
rule train_final:
    input:
        unpack(final_inputs),
        documents=task_documents,
        split="<results>/tasks/{task}/split.parquet",
    output:
        update("<results>/final/{task}/model.json"),
    log:
        "<results>/logs/train_final/{task}.log",
    conda:
        "../../envs/conda.yaml"
    threads: RUN.threads if MAY_FINE_TUNE else 1
    resources:
        **(ON_A_GPU if MAY_FINE_TUNE else ON_CORES),
        mem_mb=growing(6000 if MAY_FINE_TUNE else 3000, per_mb=250),
        runtime=final_minutes,
    params:
        **tracked("train_final", final_settings, origin=training_data),
    script:
        "../scripts/train_final.py"


rule keep_best:
    input:
        documents=task_documents,
        predictions=lambda w: [predictions(w.task, w.model, run, w.task) for run in rivals(w)],
        readers=readers,
        after=before_keeping,
    output:
        "<results>/kept/{task}/{model}/fold-{fold}.json",
    log:
        "<results>/logs/keep_best/{task}/{model}/fold-{fold}.log",
    localrule: True
    conda:
        "../../envs/conda.yaml"
    resources:
        mem_mb=growing(1500, per_mb=100),
        runtime=growing(10, per_mb=1),
    params:
        **tracked("keep_best", keeping_settings),
    script:
        "../scripts/keep_best.py"
