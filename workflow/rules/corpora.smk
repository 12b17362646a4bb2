# A task's documents, its split, and what can be said of both before any model is trained.


use rule fetch as read with:
    output:
        work("read"),
    log:
        log_of("read"),


use rule fetch as split with:
    output:
        work("split"),
    log:
        log_of("split"),


use rule fetch as audit with:
    output:
        work("audit", ".json"),
    log:
        log_of("audit"),


use rule fetch as optimism with:
    output:
        work("optimism", ".json"),
    log:
        log_of("optimism"),


# These take seconds: less than a wait in a queue.
localrules:
    read,
    split,
    audit,
    optimism,
