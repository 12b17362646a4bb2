from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.transfer.tuned:write_tuned",
    output=snakemake.output[0],
    tuples=snakemake.input.tuples,
    **snakemake.params.settings,
)
