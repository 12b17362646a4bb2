from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.collection:write_collection",
    output=snakemake.output[0],
    **snakemake.params.settings,
)
