from outdomain.pipeline.script import run

settings = snakemake.params.settings
run(
    snakemake,
    "outdomain.classifiers.external:import_predictions",
    output=snakemake.output[0],
    run=settings["run"],
    settings=settings["external"],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    fold=settings["fold"],
)
