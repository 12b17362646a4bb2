# Names to ask for: one study, or one stage.


rule classifiers:
    input:
        rules.evaluate.output,
        rules.report.input.audits,
        rules.report.input.optimism,
        rules.report.input.probes,
        saved_models,


rule stories:
    input:
        rules.report.input.stories,
        rules.report.input.tuned,


rule documents:
    input:
        all_documents,


rule splits:
    input:
        rules.report.input.splits,


rule audits:
    input:
        rules.report.input.audits,
        rules.report.input.optimism,


rule parses:
    input:
        [shard_files(corpus, each) for corpus in NAMES.corpora for each in NAMES.features("parses").values()],


rule features:
    input:
        [feature_files(run["test"], NAMES.read_by(run["task"], run["model"])) for run in ALL_RUNS],


rule models:
    input:
        saved_models,


rule predictions:
    input:
        all_predictions,


rule metrics:
    input:
        [at(rules.score, **run) for run in ALL_RUNS],


rule tuples:
    input:
        expand(rules.extract_tuples.output, collection=NAMES.collections),
