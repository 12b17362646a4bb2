from glob import escape

from outdomain.features.settings import built_on

FEATURE_RULES = {
    "parses": "parse",
    "corenlp": "parse_by_corenlp",
    "bleached": "bleach",
    "vectors": "word_vectors",
    "trees": "tree_vectors",
    "embeddings": "embed",
}


def shard_files(corpus, feature):
    maker, shards = getattr(rules, FEATURE_RULES[feature.kind]), range(NAMES.shards(corpus, feature))
    return expand(maker.output, corpus=corpus, variant=NAMES.variant(feature), shard=shards)


def feature_files(task, features):
    return [path for feature in features for path in shard_files(NAMES.corpus_of[task], feature)]


def feature_downloads(kind):
    return lambda wildcards: downloads(NAMES.feature(kind, wildcards.variant))


def parses_of_trees(wildcards):
    parser = built_on(NAMES.feature("trees", wildcards.variant))
    return [shard_files(wildcards.corpus, parser)[int(wildcards.shard)]] if parser else []


def feature_params(kind):
    """A shard copies the texts that another file of the same `recipe` holds: its own last version, for one."""
    name = FEATURE_RULES[kind]

    def settings(wildcards):
        feature = NAMES.feature(kind, wildcards.variant)
        count, base = NAMES.shards(wildcards.corpus, feature), built_on(feature)
        return {
            "feature": feature,
            "shard": (range(count)[int(wildcards.shard)], count),
            "built_on": [base.identity] if base else [],
            "recipe": RUN.tracker.described(
                SCRIPTS / "feature.py", {"feature": feature, "base": base}
            ).digest,
        }

    def reusable(wildcards, input):
        if not RUN.tracker.is_outdated(name, dict(wildcards)):
            return None  # the job was forced
        return f"{escape(RESULTS)}/features/*/{kind}/{wildcards.variant}/part-*.parquet"

    return tracked(name, settings, script="feature") | {"reusable": reusable}


def feature_of(wildcards):
    return NAMES.feature(wildcards.kind, wildcards.variant)
