from outdomain.pipeline.script import run

settings = snakemake.params.settings
run(
    snakemake,
    "outdomain.pipeline.housekeeping:keep_best",
    output=snakemake.output[0],
    results=settings["results"],
    models=settings["models"],
    predictions=snakemake.input.predictions,
    documents=snakemake.input.documents,
)
