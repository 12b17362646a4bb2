from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.pipeline.housekeeping:tidy",
    unused=snakemake.params.unused,
    **snakemake.params.settings,
)
