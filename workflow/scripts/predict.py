from pathlib import Path

from outdomain.pipeline.script import by_folder, run

settings = snakemake.params.settings
run(
    snakemake,
    "outdomain.classifiers.prediction:predict",
    output=snakemake.output[0],
    run=settings["run"],
    model=Path(snakemake.input.model).parent,
    documents=snakemake.input.documents,
    split=snakemake.input.split,
    fold=settings["fold"],
    stored=by_folder(settings["features"], snakemake.input.features),
)
