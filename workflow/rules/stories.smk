# Each collection is read or generated, parsed and measured. Models tuned on the authored stories then
# predict its tuples' objects. A saved model is marked by results/stories/models/LOSS/seed-N/.tune_stories-KEY.


use rule fetch as read_stories with:
    output:
        work("read_stories"),
    log:
        log_of("read_stories"),


use rule fetch as generate with:
    output:
        work("generate"),
    log:
        log_of("generate"),
    resources:
        **NEEDS,
        gpu=1,


use rule fetch as parse_stories with:
    output:
        work("parse_stories"),
    log:
        log_of("parse_stories"),


use rule fetch as measure_stories with:
    output:
        work("measure_stories"),
    log:
        log_of("measure_stories"),
    resources:
        **NEEDS,
        gpu=1,


use rule fetch as tune_stories with:
    output:
        f"{RESULTS}/stories/models/{{name}}/.tune_stories-{{key}}",
    log:
        log_of("stories/models/{name}"),
    resources:
        **NEEDS,
        gpu=1,


use rule fetch as answer_tuples with:
    output:
        work("answer_tuples"),
    log:
        log_of("answer_tuples"),
    resources:
        **NEEDS,
        gpu=1,


localrules:
    read_stories,
