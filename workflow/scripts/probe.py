from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.classifiers.evaluation.probe:write_probe",
    output=snakemake.output[0],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    settings=snakemake.params.settings["split"],
    **snakemake.params.settings["objective"],
)
