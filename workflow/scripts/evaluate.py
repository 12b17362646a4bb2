from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.classifiers.evaluation.exports:write_tables",
    output=snakemake.output.metrics,
    **snakemake.params.settings,
)
