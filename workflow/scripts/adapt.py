from outdomain.pipeline.script import run

settings, others = snakemake.params.settings, snakemake.input.also_tested
run(
    snakemake,
    "outdomain.classifiers.adaptation:adapt",
    output=snakemake.output[0],
    settings=settings["settings"],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    fold=settings["fold"],
    also_tested=list(zip(others[::2], others[1::2], strict=True)),
)
