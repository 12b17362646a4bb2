from functools import cache

STORY_TABLES = ["scores", "tuples", "transfer", "summary", "comparisons", "controls", "bleu", "correlations"]
STORY_TABLES += ["ranking", "agreement"]


def all_documents(_):
    return expand(rules.read.output, corpus=NAMES.corpora)


def all_predictions(_):
    return [path for task in CONFIG.tasks for path in run_files(task)]


def task_files(task):
    made_by = {"split": rules.split, "audit": rules.audit, "optimism": rules.optimism, "probe": rules.probe}
    return {key: at(rule, task=task) for key, rule in made_by.items()} | {
        "documents": documents(task),
        "settings": NAMES.splits[task],
        "final": final_folder(task),
        **asked_objective(task),
    }


@cache
def run_files(task):
    """By the path of their predictions: a mapping, whose order is no reason to run again."""
    files = {}
    for run in every_run(task, NAMES.models_of(task)):
        (seed, fold), model, path = seed_and_fold(run["run"]), run["model"], predictions(**run)
        folder = training_rule(model) and str(Path(card(task, model, run["run"])).parent)
        names = {"task": task, "test": run["test"], "model": model, "seed": seed, "fold": fold}
        files[path] = names | {"folder": folder, "predictions": path}
    return files


def classifier_study(_):
    """The arguments of a `Study`."""

    def published(task):
        return {
            test: {model: percent / 100 for model, percent in figures.items()}
            for test, figures in task.published.items()
        }

    return {
        "tasks": {
            name: task_files(name) | {"published": published(task)} for name, task in CONFIG.tasks.items()
        },
        "runs": {path: run for task in CONFIG.tasks for path, run in run_files(task).items()},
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
