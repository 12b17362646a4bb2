STORY_TABLES = ["scores", "tuples", "transfer", "summary", "comparisons", "controls", "bleu", "correlations"]
STORY_TABLES += ["ranking", "agreement"]


def all_documents(_):
    return expand(rules.read.output, corpus=NAMES.corpora)


def all_predictions(_):
    return [predictions(**run) for run in ALL_RUNS]


def classifier_study(_):
    """The arguments of a `Study`. Its runs are a mapping, whose order is no reason to run again."""

    def task_files(name, task):
        made_by = {
            "split": rules.split,
            "audit": rules.audit,
            "optimism": rules.optimism,
            "probe": rules.probe,
        }
        return {key: at(rule, task=name) for key, rule in made_by.items()} | {
            "documents": documents(name),
            "settings": NAMES.splits[name],
            "final": final_folder(name),
            **asked_objective(name),
            "published": {
                test: {model: percent / 100 for model, percent in figures.items()}
                for test, figures in task.published.items()
            },
        }

    def run_files(task, model, run, test):
        (seed, fold), folder = seed_and_fold(run), training_rule(model) and str(
            Path(card(task, model, run)).parent
        )
        names = {"task": task, "test": test, "model": model, "seed": seed, "fold": fold}
        return names | {"folder": folder, "predictions": predictions(task, model, run, test)}

    return {
        "tasks": {name: task_files(name, task) for name, task in CONFIG.tasks.items()},
        "runs": {predictions(**run): run_files(**run) for run in ALL_RUNS},
    }


def report_settings(wildcards):
    provenance = {"config": CONFIG.model_dump(mode="json", exclude_none=True), "data": RUN.tracker.sources}
    return {
        "study": classifier_study(wildcards),
        "stories": story_study(wildcards) if CONFIG.stories else None,
        "settings": CONFIG.report,
        "provenance": Untracked(provenance),
        "results": Untracked(RESULTS),
    }
