# Features hold no labels and depend on one text each, so every task, split and seed shares them.


use rule fetch as parse with:
    output:
        work("parse"),
    log:
        log_of("parse"),


use rule fetch as bleach with:
    output:
        work("bleach"),
    log:
        log_of("bleach"),


use rule fetch as word_vectors with:
    output:
        work("word_vectors"),
    log:
        log_of("word_vectors"),


use rule fetch as tree_vectors with:
    output:
        work("tree_vectors"),
    log:
        log_of("tree_vectors"),


use rule fetch as embed with:
    output:
        work("embed"),
    log:
        log_of("embed"),
    resources:
        **NEEDS,
        gpu=1,


localrules:
    bleach,
    word_vectors,
