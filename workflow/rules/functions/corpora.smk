from outdomain.features.settings import Parses, Vectors


def pipeline_of_vectors(wildcards):
    resource = NAMES.resources[wildcards.resource]
    is_spacy = isinstance(resource, Vectors) and resource.origin == "spaCy"
    return downloads(Parses(spacy=resource.source)) if is_spacy else []


def corpus_of(wildcards):
    return CONFIG.tasks[wildcards.corpus].corpus


def documents(task):
    return at(rules.read, corpus=NAMES.corpus_of[task])


def task_documents(wildcards):
    return documents(wildcards.task)


def split_settings(wildcards):
    return {"split": NAMES.splits[wildcards.task], "corpus": NAMES.corpus_of[wildcards.task]}


def asked_objective(task):
    return {"metric": CONFIG.tasks[task].metric, "positive": CONFIG.tasks[task].positive}
