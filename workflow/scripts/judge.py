from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.stories.judge.judge:write_judged",
    output=snakemake.output[0],
    **snakemake.params.settings,
)
