from outdomain.pipeline.script import by_folder, run

settings = snakemake.params.settings
run(
    snakemake,
    "outdomain.pipeline.seeds:train",
    card=snakemake.output[0],
    settings=settings["learner"],
    seed=settings["seed"],
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    fold=settings["fold"],
    stored=by_folder(settings["features"], snakemake.input.get("features", [])),
    built_on=dict(zip(settings["built_on"], snakemake.input.get("built_on", []), strict=True)),
    metric=settings["metric"],
    positive=settings["positive"],
    other_folds=settings["other_folds"],
    together=snakemake.params.get("together"),
)
