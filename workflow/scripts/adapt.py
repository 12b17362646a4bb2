from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.classifiers.adaptation:adapt",
    output=snakemake.output[0],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    **snakemake.params.settings,
)
