# metrics.parquet, the tables and report.html; and housekeeping.

REPORT = RUN.plan.report


use rule fetch as report with:
    input:
        ancient(REPORT.inputs),
    output:
        REPORT.output,
        REPORT.also_writes,
    log:
        RUN.log(REPORT),
    threads: REPORT.threads
    resources:
        **needs(lambda _: REPORT),
    params:
        about=REPORT.about,
        command=lambda _: RUN.shell(REPORT),


# Run it by name to free the space that earlier settings' artifacts take.
rule tidy:
    log:
        f"{RESULTS}/logs/tidy.txt",
    params:
        command=lambda _: RUN.tidy_command(),
    shell:
        "{params.command} > {log:q}"


localrules:
    report,
    tidy,
