from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.classifiers.evaluation.exports:write_run_metrics",
    path=snakemake.output[0],
    **snakemake.input,
    **snakemake.params.settings["objective"],
)
