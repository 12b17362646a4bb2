from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.classifiers.final:train_final",
    output=snakemake.output[0],
    **snakemake.params.settings,
)
