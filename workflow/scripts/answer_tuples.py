from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.transfer.answers:write_answers",
    output=snakemake.output[0],
    tuples=snakemake.input.tuples,
    tuned=snakemake.input.get("tuned"),
    authored=snakemake.input.get("authored"),
    **snakemake.params.settings,
)
