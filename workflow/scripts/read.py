from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.corpora.documents:write_documents",
    path=snakemake.output[0],
    **snakemake.params.settings,
)
