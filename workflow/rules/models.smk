# A saved model for each task, model, seed and fold, then its predictions.


use rule fetch as train with:
    output:
        marker("train"),
    log:
        MODEL_LOG,


# `majority` and `ensemble`, which only count and weigh.
use rule fetch as tally with:
    output:
        marker("tally"),
    log:
        MODEL_LOG,


use rule fetch as adapt with:
    output:
        work("adapt", "/config.json"),
    log:
        log_of("adapt"),
    resources:
        **NEEDS,
        gpu=1,


use rule fetch as fine_tune with:
    output:
        marker("fine_tune"),
    log:
        MODEL_LOG,
    resources:
        **NEEDS,
        gpu=1,


# On a GPU, seeds that are still missing train side by side. A rule without wildcards outranks `fine_tune`.
for number, key in enumerate(RUN.plan.joint):
    joint = RUN.plan.jobs[key]

    rule:
        name:
            f"fine_tune_seeds_{number}"
        input:
            ancient(joint.inputs),
        output:
            joint.output,
            joint.also_writes,
        log:
            RUN.log(joint),
        threads: joint.threads
        resources:
            **needs(lambda _, joint=joint: joint),
            gpu=1,
        params:
            about=joint.about,
            command=lambda _, joint=joint: RUN.shell(joint),
        message:
            "{params.about}"
        shell:
            "{params.command} {threads}"


use rule fetch as predict with:
    output:
        work("predict"),
    log:
        log_of("predict"),


use rule fetch as predict_transformer with:
    output:
        work("predict_transformer"),
    log:
        log_of("predict_transformer"),
    resources:
        **NEEDS,
        gpu=1,


# Predictions made elsewhere.
use rule fetch as enter with:
    output:
        work("enter"),
    log:
        log_of("enter"),


use rule fetch as prune with:
    output:
        marker("prune"),
    log:
        MODEL_LOG,


localrules:
    tally,
    predict,
    enter,
    prune,
