from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.measures.measure:write_measures",
    output=snakemake.output[0],
    stories=snakemake.input.stories,
    parses=snakemake.input.parses,
    **snakemake.params.settings,
)
