from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.corpora.split:write_split",
    output=snakemake.output[0],
    documents=snakemake.input.documents,
    settings=snakemake.params.settings["split"],
)
