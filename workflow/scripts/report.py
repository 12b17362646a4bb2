from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.pipeline.report:write_report",
    output=snakemake.output.page,
    **snakemake.params.settings,
)
