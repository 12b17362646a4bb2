from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.generate:write_generated",
    output=snakemake.output[0],
    **snakemake.params.settings,
)
