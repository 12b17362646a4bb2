import json
from types import SimpleNamespace

from outdomain.pipeline.catalogue import named

MOST_POOLED = 10  # folds; with no limit, an ensemble's inputs would grow with their square
ADAPTATIONS = named(filter(None, (model.adaptation() for model in CONFIG.models.values())))


def training_rule(model):
    """What a learner says that it needs decides its rule."""
    settings = CONFIG.models[model]
    if settings.given_predictions():
        return None
    return "combine" if settings.built_on() else "fine_tune" if settings.needs_gpu else "train"


def prediction_rule(model):
    parts = [CONFIG.models[name] for name in (model, *CONFIG.models[model].built_on())]
    on_gpu = any(part.needs_gpu for part in parts)
    return (
        "import_predictions" if not training_rule(model) else "predict_transformer" if on_gpu else "predict"
    )


def models_for(rule):
    return one_of(model for model in CONFIG.models if rule in (training_rule(model), prediction_rule(model)))


def card(task, model, run):
    return at(rules.train, task=task, model=model, run=run)


def predictions(task, model, run, test):
    return at(rules.predict, task=task, model=model, run=run, test=test)


def every_run(task, models):
    """The wildcards of some models' predictions."""
    return [
        {"task": task, "model": model, "run": run, "test": test}
        for model in models
        for run in NAMES.runs(task, model)
        for test in NAMES.tests(task, model)
    ]


def this_run(wildcards):
    """Its seed and fold, if the config has it."""
    if wildcards.run not in (runs := NAMES.runs(wildcards.task, wildcards.model)):
        raise LookupError(
            f"The config has no run {wildcards.run} of {wildcards.model}, only {', '.join(runs)}."
        )
    return seed_and_fold(wildcards.run)


def training_data(wildcards):
    return CONFIG.tasks[wildcards.task].sources()


def training_features(wildcards):
    return feature_files(wildcards.task, NAMES.learner(wildcards.task, wildcards.model).features())


def training_settings(wildcards):
    learner, (seed, fold) = NAMES.learner(wildcards.task, wildcards.model), this_run(wildcards)
    return {
        "learner": learner,
        "seed": seed,
        "fold": fold,
        "features": [feature.identity for feature in learner.features()],
        "built_on": ["adapted"] if learner.adaptation() else learner.built_on(),
        **asked_objective(wildcards.task),
        "other_folds": Untracked(other_folds(wildcards)),
    }


def other_folds(wildcards):
    """Each member's predictions in the folds that an ensemble is weighed on, besides its own."""
    task, (seed, own) = wildcards.task, this_run(wildcards)
    split = NAMES.splits[task]
    runs = [
        f"seed-{seed}/fold-{fold}" for fold in range(own if split.in_time else split.count) if fold != own
    ]
    return {
        name: [predictions(task, name, NAMES.like(run, task, name), task) for run in runs[-MOST_POOLED:]]
        for name in CONFIG.models[wildcards.model].built_on()
    }


def predictions_of_other_folds(wildcards):
    return [path for paths in other_folds(wildcards).values() for path in paths]


def members(wildcards):
    task, names = wildcards.task, CONFIG.models[wildcards.model].built_on()
    return [card(task, name, NAMES.like(wildcards.run, task, name)) for name in names]


def adapted_checkpoint(wildcards):
    wanted, fold = CONFIG.models[wildcards.model].adaptation(), seed_and_fold(wildcards.run)[1]
    names = [name for name, adaptation in ADAPTATIONS.items() if adaptation == wanted]
    return expand(rules.adapt.output, task=wildcards.task, variant=names, fold=fold)


def also_tested(wildcards):
    """The documents and split of each other test task, whose test rows must stay out of the unlabelled text."""
    others = CONFIG.tasks[wildcards.task].also_test_on if ADAPTATIONS[wildcards.variant].unlabelled else ()
    return [path for other in others for path in (documents(other), at(rules.split, task=other))]


def adaptation_settings(wildcards):
    fold = range(NAMES.splits[wildcards.task].count)[int(wildcards.fold)]
    return {
        "settings": ADAPTATIONS[wildcards.variant],
        "fold": fold,
        "also_tested": [RUN.ledger.name(path) for path in also_tested(wildcards)],
    }


def trained_together(wildcards):
    """The runs that share one GPU job with this one, itself among them: those of its fold that are due."""
    task, model, most = wildcards.task, wildcards.model, CONFIG.seeds_together or (5 if RUN.has_gpu else 1)
    runs = NAMES.runs_of_fold(task, model, seed_and_fold(wildcards.run)[1])
    due = [run for run in runs if RUN.tracker.is_outdated("fine_tune", {**wildcards, "run": run})]
    batches = (due[first : first + most] for first in range(0, len(due), most))
    return next((batch for batch in batches if wildcards.run in batch), [wildcards.run])


def is_first_together(wildcards):
    return trained_together(wildcards)[0] == wildcards.run


def before_fine_tuning(wildcards):
    if is_first_together(wildcards):
        return downloads(CONFIG.models[wildcards.model].checkpoints())
    return [ancient(card(wildcards.task, wildcards.model, trained_together(wildcards)[0]))]


def places_together(wildcards, input):
    names = {
        run: f"{RUN.name} {wildcards.task}/{wildcards.model}/{run}" for run in trained_together(wildcards)
    }
    return {seed_and_fold(run)[0]: str(RUN.ledger.scratch_for(name)) for run, name in names.items()}


def fine_tuning_minutes(wildcards, attempt):
    alone = 30 + 150 * data_megabytes(wildcards) ** 0.5
    return round(alone * len(trained_together(wildcards)) if is_first_together(wildcards) else 10) * 2 ** (
        attempt - 1
    )


def test_documents(wildcards):
    return documents(wildcards.test)


def test_features(wildcards):
    return feature_files(wildcards.test, NAMES.read_by(wildcards.task, wildcards.model))


def prediction_settings(wildcards):
    task, model, test, (seed, fold) = wildcards.task, wildcards.model, wildcards.test, this_run(wildcards)
    if test not in NAMES.tests(task, model) or model not in NAMES.models_of(task):
        raise LookupError(f"{model} is not tested on {test}")
    paired = NAMES.splits[test].count == NAMES.splits[task].count
    return {
        "run": {"task": task, "test": test, "model": model, "seed": seed, "fold": fold},
        "fold": fold if paired else None,
        "features": [feature.identity for feature in NAMES.read_by(task, model)],
    }


def imported_settings(wildcards):
    """Another task's table is no reason to run again."""
    settings = CONFIG.models[wildcards.model]
    own = {"predictions": {wildcards.task: settings.given_predictions()[wildcards.task]}}
    return {**prediction_settings(wildcards), "external": settings.model_copy(update=own)}


def rivals(wildcards):
    runs = NAMES.runs_of_fold(wildcards.task, wildcards.model, int(wildcards.fold))
    if CONFIG.keep != "best" or len(runs) < 2:
        raise LookupError(f"no seed of {wildcards.model} is to be deleted")
    return runs


def rival_cards(wildcards):
    return [card(wildcards.task, wildcards.model, run) for run in rivals(wildcards)]


def last_kept(task, model, fold):
    """What `keep_best` last decided, as paths, if the seed that it kept is still in the running."""
    record = Path(at(rules.keep_best, task=task, model=model, fold=fold))
    if RUN.ledger.name(record) not in RUN.tracker.records or not record.exists():
        return [], []
    decided = json.loads(record.read_bytes())
    best, *deleted = (f"{RESULTS}/{name}" for name in (decided["best"], *decided["deleted"]))
    cards = [card(task, model, run) for run in NAMES.runs_of_fold(task, model, int(fold))]
    return ([best], deleted) if best in cards else ([], [])


def before_keeping(wildcards):
    """The seeds that have not lost yet."""
    deleted = last_kept(wildcards.task, wildcards.model, wildcards.fold)[1]
    return ancient([path for path in rival_cards(wildcards) if path not in deleted])


def readers(wildcards):
    """All predictions that need these seeds, those of ensembles too."""
    users = [name for name, model in CONFIG.models.items() if wildcards.model in (name, *model.built_on())]
    runs = every_run(wildcards.task, sorted(users))
    return [predictions(**run) for run in runs if seed_and_fold(run["run"])[1] == int(wildcards.fold)]


def keeping_settings(wildcards):
    names = [list(map(RUN.ledger.name, paths)) for paths in (rival_cards(wildcards), readers(wildcards))]
    return {"results": Untracked(RESULTS), "models": names[0], "readers": names[1]}


def final_folder(task):
    """None if every model was trained by another tool."""
    return str(Path(at(rules.train_final, task=task)).parent) if TRAINED else None


def final_models(_=None):
    return expand(rules.train_final.output, task=CONFIG.tasks if TRAINED else [])


def final_settings(wildcards):
    """Which model is recommended is known only once all are tested, so it is given what any would need."""
    task = wildcards.task
    if not TRAINED:
        raise LookupError("No model is trained here.")
    files = task_files(task) | {"published": {}}
    runs = {path: run for path, run in run_files(task).items() if run["test"] == task}
    learners = {model: NAMES.learner(task, model) for model in TRAINED}
    features = {each.identity: each for learner in learners.values() for each in learner.features()}
    last = f"seed-0/fold-{NAMES.splits[task].count - 1}"
    adapted = {
        model: adapted_checkpoint(SimpleNamespace(task=task, model=model, run=last)) for model in TRAINED
    }
    return {
        "study": {"tasks": {task: files}, "runs": runs},
        "learners": learners,
        "text": CONFIG.report.text,
        "stored": Untracked({name: feature_files(task, [each]) for name, each in features.items()}),
        "adapted": Untracked({model: paths[0] for model, paths in adapted.items() if paths}),
    }


def final_minutes(wildcards, attempt):
    size = data_megabytes(wildcards)
    each = [30 + 200 * size**0.5 if CONFIG.models[model].needs_gpu else 5 + 10 * size for model in TRAINED]
    return round(10 + sum(each)) * 2 ** (attempt - 1)


def final_inputs(wildcards):
    settings = final_settings(wildcards)
    return {
        "predictions": list(settings["study"]["runs"]),
        "features": [path for paths in settings["stored"].value.values() for path in paths],
        "adapted": list(settings["adapted"].value.values()),
    }


def saved_models(_):
    """Each task's final model; and every seed's, or with `keep: best` the best of each fold."""
    wanted = []
    for task, split in NAMES.splits.items():
        for model in TRAINED:
            for fold in range(split.count):
                runs = NAMES.runs_of_fold(task, model, fold)
                if CONFIG.keep == "best" and len(runs) > 1:
                    wanted += [
                        at(rules.keep_best, task=task, model=model, fold=fold),
                        *last_kept(task, model, fold)[0],
                    ]
                else:
                    wanted += [card(task, model, run) for run in runs]
    return wanted + final_models()


TRAINED = list(filter(training_rule, CONFIG.models))
MAY_FINE_TUNE = any(CONFIG.models[model].needs_gpu for model in TRAINED)
ALL_RUNS = [run for task in CONFIG.tasks for run in every_run(task, NAMES.models_of(task))]
