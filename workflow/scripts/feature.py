from outdomain.pipeline.script import by_folder, run

settings = snakemake.params.settings
run(
    snakemake,
    "outdomain.features.store:write_shard",
    settings=settings["feature"],
    documents=snakemake.input.documents,
    path=snakemake.output[0],
    shard=settings["shard"],
    stored=by_folder(settings["built_on"], snakemake.input.get("built_on", [])),
    recipe=settings["recipe"],
    reusable=snakemake.params.reusable,
)
