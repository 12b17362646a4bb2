from outdomain.stories.judge.settings import ServerJudge
from outdomain.stories.settings import AUTHORED, QUALITY_MODELS, UNTUNED, Stories

STORIES = CONFIG.stories or Stories.model_construct()
TUNED = [(loss, seed) for loss, seeds in NAMES.tuned.items() for seed in seeds]
ANSWERERS = [UNTUNED, *(f"{loss}/seed-{seed}" for loss, seed in TUNED)] if TUNED else []
JUDGE_IS_SERVED = isinstance(STORIES.judge, ServerJudge)
SMALL_MB = 0.03  # less is scored in the time that the libraries take to load, so one thread is enough


def collection_of(wildcards):
    return NAMES.collections[wildcards.collection]


def collections_that(are_generated):
    return one_of(name for name, each in NAMES.collections.items() if bool(each.generate) == are_generated)


def story_threads(wildcards):
    return 1 if data_megabytes(wildcards) < SMALL_MB else RUN.threads


def story_models(_):
    return downloads(STORIES.language_model, STORIES.encoder)


def measuring_models(_):
    return downloads(STORIES.language_model, STORIES.encoder, QUALITY_MODELS)


def of_a_collection(**settings):
    """The same settings for each collection that the config has."""
    return lambda wildcards: collection_of(wildcards) and settings


def tuning_settings(wildcards):
    loss, seed = dict(zip(TUNED, TUNED))[wildcards.loss, int(wildcards.seed)]
    recipe = {
        "base": STORIES.language_model,
        "spacy": CONFIG.spacy,
        "tuples": STORIES.tuples,
        "held_out": STORIES.held_out,
        "loss": loss,
        "tuning": STORIES.tuning.model_dump(exclude=None if loss == "r3f" else {"r3f_weight", "r3f_noise"}),
        "seed": seed,
        "precision": CONFIG.precision,
    }
    return {"recipe": recipe}


def answerer_of(wildcards):
    """The tuned model; or, for the untuned one, the tuples that tell which stories the others have seen."""
    if wildcards.answerer == UNTUNED:
        return {"authored": at(rules.extract_tuples, collection=AUTHORED)}
    loss, seed = TUNED[ANSWERERS.index(wildcards.answerer) - 1]
    return {"tuned": at(rules.tune_stories, loss=loss, seed=seed)}


def answering_settings(wildcards):
    if wildcards.answerer not in ANSWERERS or wildcards.collection not in NAMES.collections:
        raise LookupError(f"{wildcards.answerer} is not asked about {wildcards.collection}")
    untuned = {"untuned": STORIES.language_model, "held_out": STORIES.held_out}
    return {"encoder": STORIES.encoder, "tokens": STORIES.object_tokens, "precision": CONFIG.precision} | (
        untuned if wildcards.answerer == UNTUNED else {}
    )


def judge_settings(_):
    if not STORIES.judge:
        raise LookupError("the config has no judge")
    stories = {name: at(rules.read_stories, collection=name) for name in NAMES.collections}
    return {"stories": stories, "settings": STORIES.judge, "precision": CONFIG.precision}


def judged_megabytes():
    """How much text the judge reads. In pairs, a story is taken to meet four rivals."""
    if not STORIES.judge:
        return 0
    readings = len(STORIES.judge.criteria) * (16 if STORIES.judge.mode == "pairs" else 1) + 1
    return readings * sum(map(NAMES.story_megabytes, NAMES.collections))


def story_study(_):
    """The arguments of a `StoryStudy`."""
    if not CONFIG.stories:
        raise LookupError("the config has no stories")

    def files(name):
        answers = {}
        for answerer in ANSWERERS:
            path = at(rules.answer_tuples, collection=name, answerer=answerer)
            answers.setdefault(answerer.partition("/")[0], []).append(path)
        made_by = {
            "stories": rules.read_stories,
            "parses": rules.parse_stories,
            "measures": rules.measure_stories,
        }
        return {key: at(maker, collection=name) for key, maker in made_by.items()} | {"answers": answers}

    return {
        "collections": {name: files(name) for name in NAMES.collections},
        "reference": STORIES.baseline,
        "losses": list(NAMES.tuned),
        "seeds": sorted(STORIES.seeds or CONFIG.seeds),
        "models": {
            loss: expand(rules.tune_stories.output, loss=loss, seed=seeds)
            for loss, seeds in NAMES.tuned.items()
        },
        "language_model": str(STORIES.language_model.name),
        "encoder": str(STORIES.encoder.name),
        "published": STORIES.published,
        "judge": STORIES.judge and STORIES.judge.name,
        "judged": STORIES.judge and at(rules.judge),
    }
