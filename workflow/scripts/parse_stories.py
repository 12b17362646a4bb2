from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.parse:write_parses",
    output=snakemake.output[0],
    stories=snakemake.input.stories,
    **snakemake.params.settings,
)
