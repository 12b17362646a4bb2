from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.classifiers.evaluation.optimism:write_optimism",
    output=snakemake.output[0],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    settings=snakemake.params.settings["split"],
)
