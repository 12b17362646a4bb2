from outdomain.pipeline.script import run

run(
    snakemake,
    "outdomain.corpora.audit:write_audit",
    output=snakemake.output[0],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
)
