from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.tuples:write_tuples",
    output=snakemake.output[0],
    parses=snakemake.input.parses,
)
