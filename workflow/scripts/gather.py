from outdomain.pipeline.script import run

run(snakemake, "outdomain.features.store:gather", output=snakemake.output[0], shards=snakemake.input.shards)
