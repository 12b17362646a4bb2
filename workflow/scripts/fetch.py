from outdomain.pipeline.script import run

run(snakemake, "outdomain.pipeline.fetching:fetch", output=snakemake.output[0], **snakemake.params.settings)
