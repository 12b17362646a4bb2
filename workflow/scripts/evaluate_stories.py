from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.evaluation.export:write_tables",
    output=snakemake.output[0],
    **snakemake.params.settings,
)
